"""Finding the staged ids that are repeated or already stored. Workers read the ids, never the driver."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.cluster.executor import Executor
from indexer.kernels import Array, compute_offsets
from indexer.shard.segment_reader import open_segment
from indexer.store.ids import hash_ids
from indexer.store.location import Location
from indexer.store.segment import Segment, group_rows
from indexer.store.snapshot import Snapshot
from indexer.writes.staging import StagedPart

_IDS_PER_PARTITION = 4_000_000
_PARTS_PER_LOOKUP = 128


class StagedIds:
    """An input's ids. A *position* counts through all of its parts."""

    def __init__(self, parts: Sequence[StagedPart], executor: Executor) -> None:
        self._parts, self._executor = parts, executor
        self.offsets = compute_offsets([part.row_count for part in parts])
        self._matches: dict[str, tuple[Array, Array]] = {}

    def find_repeated(self) -> Array:
        """Return the sorted positions of the ids that also occur earlier."""
        count = math.ceil(self.offsets[-1] / _IDS_PER_PARTITION) if self.offsets[-1] > 1 else 0
        results = self._run_tasks(
            _find_repeats_in_partition, ((self._parts, number, count) for number in range(count))
        )
        return np.sort(np.concatenate([np.empty(0, np.int64), *results]))

    def find_stored(self, snapshot: Snapshot) -> Iterator[tuple[Segment, Array, Array]]:
        """Yield each segment in which some of the ids are live, with their positions and rows."""
        if segments := [segment for segment in snapshot.segments if segment.name not in self._matches]:
            starts = range(0, len(self._parts), _PARTS_PER_LOOKUP)
            groups = zip(batched(self._parts, _PARTS_PER_LOOKUP, strict=False), starts, strict=True)
            tasks = (
                (snapshot.location, snapshot.manifest_key, segments, parts, self.offsets[i])
                for parts, i in groups
            )
            matches: dict[str, list[Array]] = defaultdict(lambda: [np.empty((2, 0), np.int64)])
            for result in self._run_tasks(_find_in_segments, tasks):
                for name, pairs in result.items():
                    matches[name].append(pairs)
            self._matches |= {segment.name: tuple(np.hstack(matches[segment.name])) for segment in segments}
        for segment in snapshot.segments:
            positions, rows = self._matches[segment.name]
            if len(rows) and (is_live := segment.live_mask[rows]).any():
                yield segment, positions[is_live], rows[is_live]

    def read_ids(self, positions: Array) -> list[str]:
        """Return the ids at sorted positions."""
        return [
            id
            for index, span in group_rows(self.offsets, positions)
            for id in _read_ids(self._parts[index]).take(positions[span] - self.offsets[index]).to_pylist()
        ]

    def _run_tasks[Result](
        self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """A single part is in this process's memory, and so is the id index after the first write."""
        return starmap(function, tasks) if len(self._parts) == 1 else self._executor.map(function, tasks)


def _find_repeats_in_partition(parts: Sequence[StagedPart], partition: int, partition_count: int) -> Array:
    """Check the ids whose hash is `partition` modulo `partition_count`, which bounds a task's memory."""
    chunks, positions, offset = [], [], 0
    for part in parts:
        ids = _read_ids(part)
        selected = np.flatnonzero(hash_ids(ids) % partition_count == partition)
        chunks.append(ids.take(selected).cast(pa.large_string()))
        positions.append(offset + selected)
        offset += len(ids)
    ids = pa.concat_arrays(chunks)
    return np.concatenate(positions)[pc.index_in(ids, ids).to_numpy() != np.arange(len(ids))]  # type: ignore[no-any-return]


def _find_in_segments(
    location: Location,
    manifest_key: int,
    segments: Sequence[Segment],
    parts: Sequence[StagedPart],
    offset: int,
) -> dict[str, Array]:
    """Return the positions and rows of the matches in each segment that has some, shape (2, matches)."""
    ids = pa.concat_arrays([_read_ids(part) for part in parts])
    hashes, matches = hash_ids(ids), {}
    for segment in segments:
        positions, rows = open_segment(location, segment, manifest_key).find_ids(ids, hashes)
        if len(rows):
            matches[segment.name] = np.stack([offset + positions, rows])
    return matches


def _read_ids(part: StagedPart) -> pa.Array:
    return part.read(["id"])["id"].combine_chunks()
