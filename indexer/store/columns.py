"""One declaration for each stored column: its type, how it is computed, and how it is encoded."""

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.embedding.embed import Embedding
from indexer.geometry.coverages import Coverages
from indexer.graph.batch import Batch
from indexer.graph.canonical import canonicalise, compute_canonical_hashes
from indexer.graph.graph import Graph
from indexer.graph.simplify import simplify_graphs
from indexer.graph.table import GRAPH_SCHEMA, build_list_array, flatten_list_array, table_to_graphs
from indexer.lazy import lazy_property
from indexer.matching.subgraph.labels import find_label_sets
from indexer.matching.subgraph.serialization import flatten_label_sets
from indexer.store import codecs
from indexer.store.fields import Fields
from indexer.store.manifest import Manifest
from indexer.store.molecules import MOLECULE_COLUMN_TYPES, encode_molecules

METADATA = "_metadata"


class Stage(enum.IntEnum):
    """What a column's values depend on. Each stage also depends on those before it."""

    INPUT = enum.auto()
    """The graph as given, in `GRAPH_SCHEMA`. It is never computed."""
    GRAPH = enum.auto()
    CANONICAL = enum.auto()
    """The collection's settings."""
    EMBEDDING = enum.auto()
    """The collection's frame."""


class Rows:
    """What columns are computed from. Each attribute is decoded from `table` or computed, on first use."""

    def __init__(self, table: pa.Table, manifest: Manifest) -> None:
        self.table, self.manifest, self.settings = table, manifest, manifest.settings

    @lazy_property
    def graphs(self) -> list[Graph]:
        if METADATA in self.table.column_names:
            return table_to_graphs(self.table)
        return table_to_graphs(self.table.append_column(METADATA, pa.repeat("{}", len(self.table))))

    @lazy_property
    def batch(self) -> Batch:
        if "_positions" in self.table.column_names:
            return codecs.decode_batch(self.compute_missing_columns(BATCH_COLUMNS), self.settings.directed)
        return canonicalise(simplify_graphs(self.graphs, self.settings))

    @lazy_property
    def molecule_columns(self) -> dict[str, pa.Array]:
        return encode_molecules(self.graphs)

    @lazy_property
    def embedding(self) -> Embedding:
        assert self.manifest.frame is not None
        embedding = Embedding(self.batch, self.manifest.frame, self.settings)
        if "_tensors" in self.table.column_names:
            means, tensors, index = codecs.decode_tensors(self.table["_tensors"])
            embedding.coverages = Coverages(means, tensors, index.reshape(-1, len(self.settings.radii)))
        return embedding

    def compute_missing_columns(self, names: Iterable[str]) -> pa.Table:
        """Return `table` with those of the named columns that it lacks."""
        columns = dict(zip(self.table.column_names, self.table.columns, strict=True))
        for name in names:
            if name not in columns and (compute := COLUMNS[name].compute):
                columns[name] = compute(self)
        return pa.table(columns)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: pa.DataType
    stage: Stage
    compute: Callable[[Rows], Any] | None = None
    decode: Callable[[pa.ChunkedArray], Any] | None = None
    """From the stored values to the arrays that kernels read."""
    format_version: int = 1
    """The first format that stores it. For a file of an earlier one, it is computed on reading."""
    is_compressible: bool = True
    is_repetitive: bool = False
    """Whether Parquet's dictionary encoding pays."""


def _declare_batch_column(name: str, item_type: pa.DataType, *, is_repetitive: bool = True) -> Column:
    def compute(rows: Rows) -> pa.Array:
        return build_list_array(*codecs.get_batch_list(rows.batch, name))

    return Column(name, pa.list_(item_type), Stage.CANONICAL, compute, is_repetitive=is_repetitive)


def _compute_loop_labels(rows: Rows) -> pa.Array:
    """In a format 1 file the labels follow the stored `_positions`, which were chosen regardless of loops."""
    if "_positions" not in rows.table.column_names:
        batch = rows.batch
    else:
        empty_lists = pa.repeat(pa.scalar([], pa.list_(pa.int64())), len(rows.table))
        batch = codecs.decode_batch(
            rows.table.append_column("_loop_labels", empty_lists), rows.settings.directed
        )
        sources, targets = (flatten_list_array(rows.table[name])[1] for name in ("_sources", "_targets"))
        if (sources == targets).any() and len(
            labels := simplify_graphs(rows.graphs, rows.settings).loop_labels
        ):
            first_nodes = batch.node_offsets[:-1].repeat(np.diff(batch.node_offsets))
            batch = batch._replace(loop_labels=labels[first_nodes + batch.positions])
    return build_list_array(*codecs.get_batch_list(batch, "_loop_labels"))


def _declare_molecule_column(name: str, item_type: pa.DataType) -> Column:
    def compute(rows: Rows) -> pa.Array:
        return rows.molecule_columns[name]

    return Column(name, pa.list_(item_type), Stage.GRAPH, compute, format_version=2, is_repetitive=True)


def _compute_label_sets(rows: Rows) -> pa.Array:
    label_sets = find_label_sets(rows.graphs, rows.batch, rows.settings)
    return pa.array(map(flatten_label_sets, label_sets), pa.list_(pa.int64()))


_BATCH_DECLARATIONS = (
    _declare_batch_column("_positions", pa.int32()),
    _declare_batch_column("_degrees", pa.int32()),
    _declare_batch_column("_neighbours", pa.int32()),
    _declare_batch_column("_out_labels", pa.int64()),
    _declare_batch_column("_in_labels", pa.int64()),
    _declare_batch_column("_weights", pa.float64(), is_repetitive=False),
    _declare_batch_column("_node_labels", pa.int64()),
    _declare_batch_column("_features", pa.float64(), is_repetitive=False),
    Column(
        "_loop_labels",
        pa.list_(pa.int64()),
        Stage.CANONICAL,
        _compute_loop_labels,
        format_version=2,
        is_repetitive=True,
    ),
)
_DECLARATIONS = (
    *(Column(f.name, f.type, Stage.INPUT, is_repetitive=pa.types.is_list(f.type)) for f in GRAPH_SCHEMA),
    Column(
        "edges",
        pa.int32(),
        Stage.GRAPH,
        lambda rows: np.array([len(graph.edges) for graph in rows.graphs], np.int32),
    ),
    *(_declare_molecule_column(*item) for item in MOLECULE_COLUMN_TYPES.items()),
    *_BATCH_DECLARATIONS,
    Column("_label_sets", pa.list_(pa.int64()), Stage.CANONICAL, _compute_label_sets, format_version=2),
    Column("_form", pa.int64(), Stage.CANONICAL, lambda rows: compute_canonical_hashes(rows.batch), np.array),
    Column(
        "signature",
        pa.list_(pa.float32()),
        Stage.EMBEDDING,
        lambda rows: codecs.encode_matrix(rows.embedding.signatures),
        codecs.decode_matrix,
        is_compressible=False,
    ),
    Column(
        "spectrum",
        pa.list_(pa.float64()),
        Stage.EMBEDDING,
        lambda rows: codecs.encode_spectra(rows.embedding),
        codecs.decode_ragged,
        is_compressible=False,
    ),
    Column(
        "_tensors",
        pa.list_(pa.binary()),
        Stage.EMBEDDING,
        lambda rows: codecs.encode_tensors(rows.embedding),
        codecs.decode_tensors,
        is_compressible=False,
        is_repetitive=True,
    ),
    Column(
        "_tangents",
        pa.list_(pa.binary()),
        Stage.EMBEDDING,
        lambda rows: codecs.encode_tangents(rows.embedding),
        is_compressible=False,
        is_repetitive=True,
    ),
    Column(
        "_vectors",
        pa.binary(),
        Stage.EMBEDDING,
        lambda rows: codecs.encode_binary(rows.embedding.vectors),
        codecs.decode_vectors,
        is_compressible=False,
    ),
)

COLUMNS = {column.name: column for column in _DECLARATIONS}
BATCH_COLUMNS = tuple(column.name for column in _BATCH_DECLARATIONS)
MOLECULE_COLUMNS = tuple(MOLECULE_COLUMN_TYPES)
BLOCK_COLUMNS = tuple(name for name in COLUMNS if name != METADATA)
STRIPE_COLUMNS = ("id", "nodes", "edges", "signature", "spectrum", METADATA)
"""A stripe also has a column for each metadata field that one of its rows has."""


def list_columns(last_stage: Stage) -> list[str]:
    """Return the columns that depend on nothing after `last_stage`."""
    return [name for name, column in COLUMNS.items() if column.stage <= last_stage]


def decode_column(table: pa.Table, name: str) -> Any:
    decode = COLUMNS[name].decode
    assert decode is not None
    return decode(table[name])


def build_schema(names: Sequence[str], fields: Fields) -> pa.Schema:
    return pa.schema([(name, fields[name] if name in fields else COLUMNS[name].type) for name in names])
