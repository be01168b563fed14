"""`add` and `upsert`."""

from collections.abc import Sequence

import numpy as np

from indexer.errors import AlreadyExists, InvalidInput
from indexer.formats.source import Reject
from indexer.kernels import Array
from indexer.store.fields import merge_fields
from indexer.store.manifest import check_feature_count
from indexer.store.snapshot import Snapshot
from indexer.writes.id_conflicts import StagedIds
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.refit import Refitter, is_refit_due
from indexer.writes.segments import append_rows
from indexer.writes.sources import StagedRows
from indexer.writes.staging import StagedPart
from indexer.writes.statistics import infer_settings
from indexer.writes.stripes import change_fields, delete_rows


class InsertOperation(Operation):
    shares_commit = True

    def __init__(self, job: Job, parts: Sequence[StagedPart], *, upsert: bool, skip_bad: bool) -> None:
        self.name = "upsert" if upsert else "add"
        self._job, self._parts, self._upsert, self._skip_bad = job, parts, upsert, skip_bad
        self._ids, self._refitter = StagedIds(parts, job.executor), Refitter(job)
        self._repeated, self._existing = self._ids.find_repeated(), np.empty(0, np.int64)
        if len(self._repeated) and not skip_bad:
            raise InvalidInput(
                f"graph id {self._ids.read_ids(self._repeated[:1])[0]!r} occurs twice in the input"
            )

    def build_change(self, base: Snapshot) -> Change:
        manifest, fields, feature_count = base.manifest, base.fields, base.manifest.feature_count
        matches = list(self._ids.find_stored(base))
        replaced = {segment: np.unique(rows) for segment, _, rows in matches} if self._upsert else {}
        if not self._upsert:
            self._check_existing([positions for _, positions, _ in matches])
        if not (sources := self._list_sources()):
            return Change(base)
        for part, _ in sources:
            feature_count = check_feature_count(part.first_graph_name, part.feature_count, feature_count)
            fields = merge_fields(fields, part.fields, f"{part.first_graph_name} or one soon after it")
        snapshot = change_fields(self._job, delete_rows(self._job, base, replaced), fields)
        added_count = sum(source.row_count for source in sources)
        if is_refit_due(snapshot, base.graph_count, added_count, feature_count):
            statistics = [part.statistics for part in self._parts]
            settings = infer_settings(manifest.settings, manifest.pending_settings, statistics)
            snapshot = self._refitter.refit(snapshot, sources, settings, is_automatic=True)
        removed_count, [(first_part, _), *others] = sum(map(len, replaced.values())), sources
        if (
            not others
            and first_part.small_id_set is not None
            and first_part.settings == snapshot.manifest.settings
            and first_part.fields.items() <= fields.items()  # a cast can fail, and must fail only this write
        ):
            return Change(snapshot, added_count, removed_count, deferred_rows=sources)
        sample = self._refitter.samples.get(snapshot.manifest_key)
        return Change(append_rows(self._job, snapshot, sources, sample), added_count, removed_count)

    def is_independent_of(self, deferred_rows: Sequence[StagedRows], base: Snapshot) -> bool:
        if len(self._parts) != 1 or not self._parts[0].fields.items() <= base.fields.items():
            return False
        ids = self._parts[0].small_id_set
        return ids is not None and all(ids.isdisjoint(rows.part.small_id_set or ()) for rows in deferred_rows)

    def list_rejects(self) -> list[Reject]:
        """Return the records that `skip_bad` left out, as of the last `build_change`."""
        rejects = [reject for part in self._parts for reject in part.rejects]
        if not self._skip_bad:
            return rejects
        for positions, reason in (
            (np.setdiff1d(self._repeated, self._existing), "its id occurs twice in the input"),
            (self._existing, "its id already exists"),
        ):
            rejects += (Reject(f"graph {id!r}", reason) for id in self._ids.read_ids(positions))
        return rejects

    def _check_existing(self, positions: list[Array]) -> None:
        self._existing = np.sort(np.concatenate([np.empty(0, np.int64), *positions]))
        if len(self._existing) and not self._skip_bad:
            [id], other_count = self._ids.read_ids(self._existing[:1]), len(self._existing) - 1
            others = f", and so do {other_count:,} more" if other_count else ""
            raise AlreadyExists(f"graph id {id!r} already exists{others}; use upsert() to replace it")

    def _list_sources(self) -> list[StagedRows]:
        if not len(self._repeated) and not len(self._existing):
            return [StagedRows(part) for part in self._parts if part.row_count]
        skipped, offsets = np.union1d(self._repeated, self._existing), self._ids.offsets
        skipped_by_part = np.split(skipped, skipped.searchsorted(offsets[1:]))
        sources = (
            StagedRows(part, tuple((skipped_by_part[i] - offsets[i]).tolist()))
            for i, part in enumerate(self._parts)
        )
        return [source for source in sources if source.row_count]
