"""The snapshots that this process has open, and the entry point of a query on a shard."""

import threading
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from indexer.kernels import Array
from indexer.shard.placement import SegmentRange
from indexer.shard.segment_reader import close_segments
from indexer.shard.selection import SegmentView, Selection
from indexer.sql.filters import compile_filter
from indexer.store.columns import build_schema
from indexer.store.ids import hash_ids
from indexer.store.location import Location
from indexer.store.snapshot import Snapshot


class SnapshotReader:
    def __init__(self, snapshot: Snapshot, previous: SnapshotReader | None = None) -> None:
        """Views of `previous`, with their cached filters, are kept where nothing changed."""
        is_compatible = previous and previous.snapshot.fields == snapshot.fields
        reusable = (
            {view.layout: view for view in previous.views.values()} if previous and is_compatible else {}
        )
        self.snapshot: Snapshot = snapshot
        self.views: dict[str, SegmentView] = {
            s.name: reusable.get(s) or SegmentView(snapshot, s) for s in snapshot.segments
        }

    def select(self, where: str | None) -> Iterator[Selection]:
        """Yield the matching rows of each segment that has some."""
        if where is not None and not self.views:  # an invalid filter is an error in an empty collection too
            row_filter = compile_filter(where, self.snapshot.fields)
            row_filter.evaluate(build_schema(row_filter.columns, self.snapshot.fields).empty_table())
        return (selection for view in self.views.values() if (selection := view.select(where)).row_count)

    def find_ids(self, ids: pa.Array) -> Iterator[tuple[SegmentView, Array, Array]]:
        """Yield each segment that holds some of the ids, with their positions in `ids` and sorted rows."""
        hashes = hash_ids(ids)
        for view in self.views.values() if len(ids) else ():
            positions, rows = view.segment.find_ids(ids, hashes)
            if len(rows) and (is_live := view.layout.live_mask[rows]).any():
                order = rows[is_live].argsort(kind="stable")
                yield view, positions[is_live][order], rows[is_live][order]


_lock = threading.Lock()
_newest: dict[Location, SnapshotReader] = {}
_earlier: dict[Location, SnapshotReader] = {}


def open_snapshot(snapshot: Snapshot) -> SnapshotReader:
    """Return a reader of a committed snapshot.

    The newest of each collection stays open, and one earlier one, for a long job that outlasts writes.
    """
    location = snapshot.location
    with _lock:
        newest = _newest.get(location)
        for reader in (newest, _earlier.get(location)):
            if reader and reader.snapshot.key == snapshot.key:
                return reader
        reader = SnapshotReader(snapshot, newest)
        is_same_collection = newest and newest.snapshot.collection_id == snapshot.collection_id
        if newest and is_same_collection and snapshot.version < newest.snapshot.version:
            _earlier[location] = reader
        else:
            _newest[location] = reader
            _earlier.pop(location, None)
        return reader


def evict_collection(location: Location) -> None:
    """Free the memory that this process holds for a collection."""
    with _lock:
        _newest.pop(location, None)
        _earlier.pop(location, None)
        close_segments(location)


def execute_on_shard[Request, Response](
    execute: Callable[[Request, list[Selection]], Response],
    request: Request,
    snapshot: Snapshot,
    ranges: Sequence[SegmentRange],
    where: str | None,
) -> Response:
    views = open_snapshot(snapshot).views
    selections = [views[name].select(where, start, stop) for name, start, stop in ranges]
    return execute(request, [selection for selection in selections if selection.row_count])
