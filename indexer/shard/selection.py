"""A segment as one version sees it: which rows are live, their metadata, and those that pass a filter."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from indexer.graph.graph import Graph
from indexer.graph.table import GRAPH_SCHEMA, table_to_graphs
from indexer.kernels import Array
from indexer.lazy import lazy_property
from indexer.progress import raise_if_cancelled
from indexer.shard.segment_reader import decode_texts, open_segment
from indexer.sql.filters import compile_filter
from indexer.store.blocks import conform_table, read_block
from indexer.store.columns import METADATA, build_schema
from indexer.store.segment import Segment, group_rows
from indexer.store.snapshot import Snapshot

_MAX_CACHED_MASKS = 16
_GRAPH_COLUMNS = [name for name in GRAPH_SCHEMA.names if name != METADATA]


class SegmentView:
    def __init__(self, snapshot: Snapshot, layout: Segment) -> None:
        self.layout, self.fields = layout, snapshot.fields
        self.segment = open_segment(snapshot.location, layout, snapshot.manifest_key)
        self._masks: dict[tuple[str | None, int, int | None], SelectedRows] = {}

    def select(self, where: str | None, start: int = 0, stop: int | None = None) -> Selection:
        """Return the live rows from `start` to `stop` that pass the filter."""
        if (selected := self._masks.get(key := (where, start, stop))) is None:
            mask, is_cacheable = self.layout.live_mask.copy(), True
            if where is not None:
                row_filter = compile_filter(where, self.fields)
                mask[self.layout.live_mask] = row_filter.evaluate(self.read_columns(row_filter.columns))
                is_cacheable = not row_filter.depends_on_time
            mask[:start] = mask[len(mask) if stop is None else stop :] = False
            selected = SelectedRows(mask)
            if is_cacheable:  # the dictionary is replaced, not changed, as other threads read it
                self._masks = dict([*self._masks.items(), (key, selected)][-_MAX_CACHED_MASKS:])
        return Selection(self, selected, (stop or self.layout.row_count) - start)

    def read_columns(self, names: Sequence[str]) -> pa.Table:
        """Return `id`, `nodes`, `edges` or metadata columns of the live rows."""
        layout, schema, tables = self.layout, build_schema(names, self.fields), []
        copy = self._read_public_copy(schema)
        offsets, stripes = layout.stripe_offsets, layout.stripes
        for is_copied, run in groupby(
            range(len(stripes)), lambda i: copy is not None and not stripes[i].is_updated
        ):
            indices = list(run)
            if copy is not None and is_copied:
                start, stop = offsets[indices[0]], offsets[indices[-1] + 1]
                rows, is_live = copy.slice(start, stop - start), layout.live_mask[start:stop]
                tables.append(rows if is_live.all() else rows.filter(is_live))
            else:
                files = filter(None, (stripes[i].file for i in indices))
                tables += (conform_table(self.segment.read_stripe(f, tuple(names)), schema) for f in files)
        return pa.concat_tables(tables)

    def get_metadata(self, rows: Array) -> list[str]:
        """Return the JSON metadata of live rows, in any order."""
        layout, arrays = self.layout, self.segment.get_public_arrays()
        texts = decode_texts(arrays, rows) if arrays else [""] * len(rows)
        if not arrays or layout.stale_since is not None:
            stripe_indices = layout.stripe_offsets.searchsorted(rows, "right") - 1
            bit_indices = rows - layout.stripe_offsets[stripe_indices]
            for i, (index, bit) in enumerate(zip(stripe_indices.tolist(), bit_indices.tolist(), strict=True)):
                if (stripe := layout.stripes[index]).is_updated or not arrays:
                    position = bit - (stripe.deleted_bits & ((1 << bit) - 1)).bit_count()
                    texts[i] = self.segment.read_stripe(stripe.file, (METADATA,))[METADATA][position].as_py()
        return texts

    def read_graphs(self, rows: Array) -> list[Graph]:
        """Return the graphs of live rows, which must be sorted."""
        layout, segment, graphs = self.layout, self.segment, []
        for index, span in group_rows(layout.block_offsets, rows):
            raise_if_cancelled()
            table = read_block(segment.location, layout.blocks[index].file, _GRAPH_COLUMNS, segment.manifest)
            table = table.take(rows[span] - layout.block_offsets[index])
            graphs += table_to_graphs(table.append_column(METADATA, pa.array(self.get_metadata(rows[span]))))
        return graphs

    def _read_public_copy(self, schema: pa.Schema) -> pa.Table | None:
        if (arrays := self.segment.get_public_arrays()) is None:
            return None
        columns = {"id": self.segment.ids}
        for name in schema.names:
            if f"column:{name}" in arrays:
                columns[name] = pa.ipc.open_stream(pa.py_buffer(arrays[f"column:{name}"])).read_all()[0]
        return conform_table(pa.table(columns), schema)


class SelectedRows:
    """The cached part of a `Selection`. It does not refer to its view, which is thus freed at once."""

    def __init__(self, mask: Array) -> None:
        self.mask, self.row_count = mask, int(np.count_nonzero(mask))

    @lazy_property
    def rows(self) -> Array:
        return np.flatnonzero(self.mask)


class Selection:
    """The rows of a segment that a query may return."""

    def __init__(self, view: SegmentView, selected: SelectedRows, range_size: int) -> None:
        self.view, self.segment, self._selected = view, view.segment, selected
        self.mask, self.row_count = selected.mask, selected.row_count
        self.range_size = range_size
        """How many of the segment's rows this shard serves, selected or not."""

    @property
    def rows(self) -> Array:
        return self._selected.rows

    def get_ids(self, rows: Array) -> list[str]:
        return self.segment.get_ids(rows)

    def get_metadata(self, rows: Array) -> list[str]:
        """Return each row's metadata as JSON, for `values.loads`."""
        return self.view.get_metadata(rows)

    def read_columns(self, names: Sequence[str]) -> pa.Table:
        """Return `id`, `nodes`, `edges` or metadata columns of `rows`."""
        return self.view.read_columns(names).filter(self.mask[self.view.layout.live_mask])
