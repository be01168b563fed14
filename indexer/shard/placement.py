"""Which shard serves which rows."""

import math
from itertools import pairwise
from typing import NamedTuple

from indexer.store.snapshot import Snapshot

_MIN_RANGE_BYTES = 1 << 19  # below this, calling another shard takes longer than the work


class SegmentRange(NamedTuple):
    segment_name: str
    start: int
    stop: int


class Placement:
    """Balances rows among shards, and keeps each range on its shard from one version to the next."""

    def __init__(self, shard_count: int) -> None:
        self._shard_count = shard_count
        self._latest: tuple[Snapshot | None, dict[int, list[SegmentRange]]] = (None, {})

    def assign_ranges(self, snapshot: Snapshot) -> dict[int, list[SegmentRange]]:
        """Return the ranges of each shard that has some."""
        latest, previous = self._latest
        if snapshot is latest:
            return previous
        unassigned = set(self._split_segments(snapshot))
        ranges = [
            [item for item in previous.get(shard, ()) if item in unassigned]
            for shard in range(self._shard_count)
        ]
        unassigned.difference_update(*ranges)
        loads = [sum(item.stop - item.start for item in items) for items in ranges]
        for item in sorted(unassigned, key=lambda item: (item.start - item.stop, item)):
            shard = loads.index(min(loads))
            ranges[shard].append(item)
            loads[shard] += item.stop - item.start
        assigned = {shard: items for shard, items in enumerate(ranges) if items}
        if latest is None or snapshot.version >= latest.version:
            self._latest = snapshot, assigned
        return assigned

    def _split_segments(self, snapshot: Snapshot) -> list[SegmentRange]:
        """Split the segments that are larger than a shard's fair share."""
        fair_share = sum(segment.row_count for segment in snapshot.segments) / self._shard_count
        ranges: list[SegmentRange] = []
        for segment in snapshot.segments:
            useful_count = min(round(segment.row_count / fair_share), segment.block_bytes // _MIN_RANGE_BYTES)
            count = max(1, min(useful_count, segment.row_count))
            bounds = (math.ceil(segment.row_count * i / count) for i in range(count + 1))
            ranges += (SegmentRange(segment.name, start, stop) for start, stop in pairwise(bounds))
        return ranges
