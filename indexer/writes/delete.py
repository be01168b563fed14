"""`delete`."""

import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.graph import values
from indexer.shard.selection import Selection
from indexer.shard.snapshot_reader import SnapshotReader
from indexer.sql.filters import compile_filter
from indexer.store.fields import get_column_name, has_content
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.stripes import delete_rows


class DeleteOperation(Operation):
    """Deletes the graphs with `ids` or, if that is None, those that pass `where`."""

    name = "delete"
    shares_commit = True

    def __init__(self, job: Job, ids: pa.Array | None, where: str | None) -> None:
        self._job, self._ids, self._where = job, None if ids is None else ids.unique(), where
        self._reader: SnapshotReader | None = None

    def build_change(self, base: Snapshot) -> Change:
        reader = self._reader = SnapshotReader(base, self._reader)
        if self._ids is None:
            selections = list(reader.select(self._where))
            for selection in selections if self._where else ():
                _check_null_fields(selection, compile_filter(str(self._where), base.fields).columns)
            rows = {selection.view.layout: selection.rows for selection in selections}
        else:
            rows = {view.layout: rows for view, _, rows in reader.find_ids(self._ids)}
        return Change(delete_rows(self._job, base, rows), removed=sum(map(len, rows.values())))


def _check_null_fields(selection: Selection, columns: tuple[str, ...]) -> None:
    """Refuse to delete a graph for which the filter read null in place of a value that has no SQL type."""
    table = selection.read_columns(columns)
    for name in columns:
        rows = selection.rows[table[name].is_null().to_numpy()]
        for row, text in zip(rows, selection.get_metadata(rows), strict=True):
            for field, value in values.loads(text).items():
                if isinstance(field, str) and get_column_name(field) == name and has_content(value):
                    [id] = selection.get_ids(row[None])
                    raise InvalidInput(
                        f"graph {id!r} matches the filter, but its metadata {field!r} is {value!r:.80}, "
                        f"which its {table[name].type} column reads as null; no graph was deleted. "
                        "Upsert the graph with a value that has a SQL type, or delete it by id"
                    )
