"""Replacing segments by new ones with the same graphs, while other writes go on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from indexer.graph import values
from indexer.kernels import Array, compute_offsets
from indexer.shard.selection import SegmentView
from indexer.store.fields import Fields
from indexer.store.segment import Segment, group_rows
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.segments import SegmentTarget, write_segments
from indexer.writes.sources import list_stored_rows
from indexer.writes.stripes import delete_rows, update_rows

type RewritePlan = Callable[[list[Segment]], list[list[Segment]]]
"""Chooses, among some segments, the groups to merge."""


class _FinishedRewrite(NamedTuple):
    sources: list[Segment]
    outputs: list[Segment]
    fields: Fields
    manifest_key: int


class SegmentRewriter:
    """On a newer base, it repeats concurrent deletes and updates on its outputs instead of starting again."""

    def __init__(self, job: Job, *, embed: bool = False) -> None:
        self._job, self._embed = job, embed
        self._finished: list[_FinishedRewrite] = []

    def rewrite(self, base: Snapshot, manifest_key: int, plan: RewritePlan | None = None) -> Snapshot:
        """Return `base` under `manifest_key` with the planned segments rewritten; by default, all."""
        remaining = {segment.name: segment for segment in base.segments}
        outputs: list[Segment] = []
        self._finished = [item for item in self._finished if _is_valid(item, base, remaining, manifest_key)]
        for item in self._finished:
            outputs += self._apply_later_changes(
                item, base, [remaining.pop(source.name) for source in item.sources]
            )
        for group in plan(list(remaining.values())) if plan else filter(None, [list(remaining.values())]):
            target = SegmentTarget.create(manifest_key, base.fields)
            segments = write_segments(self._job, list_stored_rows(base, group), target, embed=self._embed)
            self._finished.append(_FinishedRewrite(group, segments, base.fields, manifest_key))
            outputs += segments
            for segment in group:
                del remaining[segment.name]
        if not self._finished and manifest_key == base.manifest_key:
            return base
        return replace(base, segments=(*remaining.values(), *outputs), manifest_key=manifest_key)

    def _apply_later_changes(
        self, item: _FinishedRewrite, base: Snapshot, segments: list[Segment]
    ) -> Sequence[Segment]:
        if all(source is current for source, current in zip(item.sources, segments, strict=True)):
            return item.outputs
        deleted, updated, offset = [], [], 0
        metadata: list[dict[str, object]] = []
        for source, current in zip(item.sources, segments, strict=True):
            new_rows = offset + source.live_mask.cumsum() - 1
            deleted.append(new_rows[source.live_mask & ~current.live_mask])
            is_updated = [
                a != b and (a.is_updated or b.is_updated)
                for a, b in zip(source.stripes, current.stripes, strict=True)
            ]
            rows = np.flatnonzero(np.repeat(is_updated, np.diff(current.stripe_offsets)) & current.live_mask)
            updated.append(new_rows[rows])
            metadata += map(values.loads, SegmentView(base, current).get_metadata(rows))
            offset += source.live_count
        snapshot = replace(base, segments=tuple(item.outputs))
        updates = {
            s: (rows, metadata[span])
            for s, rows, span in _split_by_segment(snapshot, np.concatenate(updated))
        }
        snapshot = update_rows(self._job, snapshot, updates, replace_all=True)
        deletions = {
            segment: rows for segment, rows, _ in _split_by_segment(snapshot, np.concatenate(deleted))
        }
        return delete_rows(self._job, snapshot, deletions).segments


def _is_valid(
    item: _FinishedRewrite, base: Snapshot, segments: dict[str, Segment], manifest_key: int
) -> bool:
    """Tell whether the sources still exist, with no row restored and no field changed."""
    if item.manifest_key != manifest_key or not item.fields.items() <= base.fields.items():
        return False
    pairs = [(source, segments.get(source.name)) for source in item.sources]
    return all(
        current and (current is source or not (current.live_mask & ~source.live_mask).any())
        for source, current in pairs
    )


def _split_by_segment(snapshot: Snapshot, rows: Array) -> list[tuple[Segment, Array, slice]]:
    """`rows` are counted through all of the snapshot's segments."""
    offsets = compute_offsets([segment.row_count for segment in snapshot.segments])
    return [(snapshot.segments[i], rows[span] - offsets[i], span) for i, span in group_rows(offsets, rows)]
