"""The views of one snapshot."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from indexer.graph.table import build_list_array, flatten_list_array
from indexer.kernels import compute_offsets
from indexer.lazy import lazy_property
from indexer.progress import raise_if_cancelled
from indexer.sql.attributes import build_attribute_lists, infer_attribute_types, parse_documents
from indexer.sql.namespace import Namespace, quote_identifier
from indexer.store.codecs import encode_matrix, unpack_floats, unpack_tensors
from indexer.store.columns import build_schema
from indexer.store.files import StoredFile, read_parquet, verify_once
from indexer.store.snapshot import Snapshot

VIEW_NAMES = ("graphs", "nodes", "edges", "tensors", "embeddings")

_BLOCK_COLUMNS = (
    *("id", "nodes", "_node_ids", "_node_attributes", "_sources", "_targets", "_edge_attributes"),
    *("_positions", "_tensors", "_tangents"),
)
_NODE_NAMES = "if(_node_ids = 'null', range(nodes)::VARCHAR[], json_extract_string(_node_ids, '$[*]'))"
_COVERAGE_VIEW = """
SELECT graph_id, node, radius, {outputs} FROM (
    SELECT id AS graph_id,
        unnest(flatten([list_resize([name], {radius_count}, name) FOR name IN names])) AS node,
        unnest(flatten([{radii} FOR name IN names])) AS radius,
        unnest({column}) AS item
    FROM (SELECT id, {column}, list_select({names}, [p + 1 FOR p IN _positions]) AS names FROM {blocks})
)
"""
# Only the index `i` is unnested, so DuckDB does not compute the lists of columns that a query does not use.
_ELEMENT_VIEW = """
SELECT id AS graph_id, {outputs} FROM (
    SELECT *, unnest(generate_series(1, {count})) AS i
    FROM (SELECT id, nodes, _sources, _targets, {names} AS names, {lists} FROM {blocks})
)
"""


class SnapshotViews:
    def __init__(self, snapshot: Snapshot, namespace: Namespace) -> None:
        self._snapshot, self._namespace = snapshot, namespace
        self._files: list[StoredFile] = []

    def define_views(self, names: Collection[str]) -> None:
        """Define the views among `names`, and verify the files that they read."""
        if "graphs" in names:
            self._define_graphs_view()
        if "nodes" in names:
            self._define_nodes_view()
        if "edges" in names:
            endpoints = {"source": "names[_sources[i] + 1]", "target": "names[_targets[i] + 1]"}
            self._define_element_view("edges", "_edge_attributes", "len(_sources)", endpoints, [])
        if "tensors" in names:
            self._define_coverage_view("tensors", "_tensors", mean=_unpack_mean, tensor=_unpack_tensor)
        if "embeddings" in names:
            self._define_coverage_view("embeddings", "_tangents", tangent=_unpack_tangent)
        self.verify_files()

    def verify_files(self) -> None:
        for file in self._files:
            raise_if_cancelled()
            verify_once(self._snapshot.location, file)

    @lazy_property
    def _live_blocks(self) -> str:
        """A FROM clause. Blocks still hold their deleted rows, which (file, id) identifies."""
        snapshot, file_field = self._snapshot, pa.field("_file", pa.int64())
        blocks = [block for segment in snapshot.segments for block in segment.blocks]
        deleted = [pa.schema([("id", pa.string()), file_field]).empty_table()]
        for number, block in enumerate(blocks):
            if block.live_count < block.row_count:
                ids = read_parquet(snapshot.location, block.file, ["id"]).filter(~block.live_mask)
                deleted.append(ids.append_column(file_field, pa.repeat(number, len(ids))))
        schema = build_schema(_BLOCK_COLUMNS, {}).append(file_field)
        register = self._namespace.register_internal_table
        blocks_name = register("blocks", self._open_dataset([block.file for block in blocks], schema))
        return f"{blocks_name} ANTI JOIN {register('deleted', pa.concat_tables(deleted))} USING (_file, id)"

    def _define_graphs_view(self) -> None:
        segments, fields = self._snapshot.segments, self._snapshot.fields
        files = [stripe.file for segment in segments for stripe in segment.stripes if stripe.file]
        schema = build_schema(["id", "nodes", "edges", *fields, "signature", "spectrum"], fields)
        self._namespace.register_view("graphs", self._open_dataset(files, schema))

    def _define_nodes_view(self) -> None:
        function_name = self._namespace.register_internal_function(
            "degrees", _compute_degrees, ["INTEGER", "INTEGER[]", "INTEGER[]"], pa.list_(pa.int32())
        )
        degrees = f"{function_name}(nodes, _sources, _targets) AS degrees"
        outputs = {"node": "names[i]", "degree": "degrees[i]"}
        self._define_element_view("nodes", "_node_attributes", "nodes", outputs, [degrees])

    def _define_element_view(
        self, view: str, column: str, count: str, outputs: dict[str, str], lists: list[str]
    ) -> None:
        """Define a view with `count` rows per graph: `outputs`, then the attributes that `column` holds.

        `outputs` are expressions of the row's index `i` in its graph, and of the per-graph `lists`.
        """
        parse_chunk = lru_cache(maxsize=4)(parse_documents)  # shared by the attributes of one chunk of rows

        def register_decoder(list_name: str, attribute: str, arrow_type: pa.DataType) -> str:
            def decode_attribute(documents: pa.ChunkedArray) -> pa.Array:
                graphs = parse_chunk(tuple(documents.cast(pa.binary()).to_pylist()))
                return build_attribute_lists(graphs, attribute, arrow_type)

            return self._namespace.register_internal_function(
                list_name, decode_attribute, ["VARCHAR"], pa.list_(arrow_type)
            )

        types = infer_attribute_types(self._snapshot, column)
        column_names = _name_attribute_columns(types, ["graph_id", *outputs])
        for index, (attribute, arrow_type) in enumerate(types.items()):
            list_name = f"{view}_attribute_{index}"
            lists.append(f"{register_decoder(list_name, attribute, arrow_type)}({column}) AS {list_name}")
            outputs[column_names[index]] = f"{list_name}[i]"
        query = _ELEMENT_VIEW.format(
            outputs=", ".join(f"{value} AS {quote_identifier(name)}" for name, value in outputs.items()),
            count=count,
            names=_NODE_NAMES,
            lists=", ".join(lists),
            blocks=self._live_blocks,
        )
        self._namespace.define_view(view, query)

    def _define_coverage_view(self, view: str, column: str, **decoders: Any) -> None:
        register, radii = self._namespace.register_internal_function, self._snapshot.manifest.settings.radii
        outputs = [
            f"{register(name, decoder, ['BLOB'], pa.list_(pa.float32()))}(item) AS {name}"
            for name, decoder in decoders.items()
        ]
        query = _COVERAGE_VIEW.format(
            outputs=", ".join(outputs),
            column=column,
            radii=list(radii),
            radius_count=len(radii),
            names=_NODE_NAMES,
            blocks=self._live_blocks,
        )
        self._namespace.define_view(view, query)

    def _open_dataset(self, files: Sequence[StoredFile], schema: pa.Schema) -> Any:
        """If `schema` has the column `_file`, it holds each row's index in `files`."""
        if not files:
            return schema.empty_table()
        self._files += files
        location, is_numbered = self._snapshot.location, "_file" in schema.names
        options = ds.ParquetFragmentScanOptions(
            page_checksum_verification=True, pre_buffer=not location.is_local
        )
        return ds.FileSystemDataset.from_paths(
            [location.get_path(file.name) for file in files],
            schema,
            ds.ParquetFileFormat(default_fragment_scan_options=options),
            location.filesystem,
            [ds.field("_file") == number for number in range(len(files))] if is_numbered else None,
        )


def _name_attribute_columns(attributes: Collection[str], built_in_names: Iterable[str]) -> list[str]:
    """Prefix each name that is empty or that equals an earlier one, ignoring case as DuckDB does."""
    used_names, all_names = {"", *built_in_names}, {attribute.lower() for attribute in attributes}
    column_names = []
    for attribute in attributes:
        name = attribute.replace("\0", "\ufffd")
        while name.lower() in used_names or (name != attribute and name.lower() in all_names):
            name = f"attribute_{name}"
        used_names.add(name.lower())
        column_names.append(name)
    return column_names


def _compute_degrees(
    node_counts: pa.ChunkedArray, sources: pa.ChunkedArray, targets: pa.ChunkedArray
) -> pa.Array:
    node_offsets = compute_offsets(node_counts.to_numpy())
    degrees = np.zeros(node_offsets[-1], np.int32)
    for edge_offsets, endpoints in map(flatten_list_array, (sources, targets)):
        nodes = endpoints + node_offsets[:-1].repeat(np.diff(edge_offsets))
        degrees += np.bincount(nodes, minlength=len(degrees))
    return build_list_array(node_offsets, degrees)


def _unpack_mean(items: pa.ChunkedArray) -> pa.Array:
    return encode_matrix(unpack_tensors(items.combine_chunks())[0].astype(np.float32))


def _unpack_tensor(items: pa.ChunkedArray) -> pa.Array:
    return encode_matrix(unpack_tensors(items.combine_chunks())[1].reshape(-1, 25).astype(np.float32))


def _unpack_tangent(items: pa.ChunkedArray) -> pa.Array:
    return encode_matrix(unpack_floats(items.combine_chunks(), 21))
