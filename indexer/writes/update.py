"""`update_metadata`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from indexer.errors import InvalidInput, NotFound
from indexer.kernels import Array
from indexer.shard.selection import SegmentView
from indexer.shard.snapshot_reader import SnapshotReader
from indexer.store.fields import infer_all_fields, merge_fields
from indexer.store.ids import build_id_array
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.stripes import change_fields, update_rows

type MetadataUpdates = Mapping[str, dict[Any, Any]]
"""The fields to set in each graph, by its id. None clears a field."""

_STRUCTURE_FIELD = "smiles"


class UpdateMetadataOperation(Operation):
    name = "update metadata"
    shares_commit = True

    def __init__(self, job: Job, updates: MetadataUpdates) -> None:
        self._job, self._ids, self._updates = job, build_id_array(updates), list(updates.values())
        self._fields = infer_all_fields(self._updates, {}, lambda i: f"graph {self._ids[i].as_py()!r}")

    def build_change(self, base: Snapshot) -> Change:
        snapshot = change_fields(self._job, base, merge_fields(base.fields, self._fields, "the update"))
        updates, is_found = {}, np.zeros(len(self._ids), np.bool_)
        for view, positions, rows in SnapshotReader(snapshot).find_ids(self._ids):
            is_found[positions] = True
            updates[view.layout] = rows, [self._updates[position] for position in positions.tolist()]
            _check_structures_unchanged(view, *updates[view.layout])
        if not is_found.all():
            raise NotFound(
                f"there is no graph with id {self._ids[is_found.argmin()].as_py()!r}; no metadata was changed"
            )
        return Change(update_rows(self._job, snapshot, updates))


def _check_structures_unchanged(view: SegmentView, rows: Array, updates: list[dict[Any, Any]]) -> None:
    """A molecule's stereochemistry, isotopes and hydrogens are stored only in its SMILES."""
    indices = [i for i, update in enumerate(updates) if _STRUCTURE_FIELD in update]
    for i, graph in zip(indices, view.read_graphs(rows[indices]) if indices else (), strict=True):
        if graph.categorical and updates[i][_STRUCTURE_FIELD] != graph.metadata.get(_STRUCTURE_FIELD):
            raise InvalidInput(
                f"{graph.name}: {_STRUCTURE_FIELD!r} is a molecule's structure; use upsert() to change it"
            )
