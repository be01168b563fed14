"""One declaration for each search structure: named arrays that are built from a segment's columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from indexer.identity.digests import compute_invariant_hashes
from indexer.kernels import Array
from indexer.progress import raise_if_cancelled
from indexer.shard.pattern_index import (
    LABELLED_COLUMNS,
    PATTERN_COLUMNS,
    build_labelled_index,
    build_pattern_index,
)
from indexer.shard.rarity_index import build_rarity_index
from indexer.shard.signature_index import build_signature_index
from indexer.store.blocks import read_block
from indexer.store.codecs import decode_batch, decode_binary
from indexer.store.columns import BATCH_COLUMNS, METADATA, decode_column
from indexer.store.files import StoredFile
from indexer.store.ids import hash_ids
from indexer.store.location import Location
from indexer.store.manifest import Manifest
from indexer.store.segment import Block

PUBLIC_STRUCTURE_NAME = "public"
"""A copy of the stripes' metadata, for hits and filters. Unlike other structures, it can become outdated."""


@dataclass(frozen=True, slots=True)
class Structure:
    name: str
    """Lower-case letters and underscores. Change it when the arrays' meaning changes."""
    columns: Sequence[str]
    build: Callable[[pa.Table, Manifest], Mapping[str, Array]]
    persisted: bool = True
    """Whether it is written with a segment. Otherwise it is built in memory on first use."""
    min_fill_ratio: float = 0
    """It is not written with a segment that is smaller than this fraction of a full one."""

    def build_arrays(
        self,
        location: Location,
        blocks: Sequence[Block],
        manifest: Manifest,
        loaded_tables: Mapping[StoredFile, pa.Table] | None = None,
    ) -> Mapping[str, Array]:
        """Read the columns from each block's file, unless it is in `loaded_tables`."""
        tables, dictionary = [], [name for name in self.columns if name == "_tensors"]
        for block in blocks:
            raise_if_cancelled()
            if loaded_tables and block.file in loaded_tables:
                tables.append(loaded_tables[block.file].select(self.columns))
            else:
                tables.append(read_block(location, block.file, self.columns, manifest, dictionary))
        return self.build(pa.concat_tables(tables), manifest)


def _build_ids(table: pa.Table, _: Manifest) -> dict[str, Array]:
    hashes = hash_ids(table["id"].combine_chunks())
    rows = np.argsort(hashes, kind="stable").astype(np.int32)
    return {**decode_binary(table["id"])._asdict(), "sorted_hashes": hashes[rows], "rows_by_hash": rows}


def _build_summary(table: pa.Table, _: Manifest) -> dict[str, Array]:
    return {"node_counts": np.array(table["nodes"]), "canonical_hashes": decode_column(table, "_form")}


def _build_graphs(table: pa.Table, manifest: Manifest) -> dict[str, Array]:
    arrays = decode_batch(table, manifest.settings.directed)._asdict()
    return {name: array for name, array in arrays.items() if name != "directed"}


def _build_invariant_hashes(table: pa.Table, manifest: Manifest) -> dict[str, Array]:
    return {"values": compute_invariant_hashes(decode_batch(table, manifest.settings.directed))}


def _build_coverages(table: pa.Table, manifest: Manifest) -> dict[str, Array]:
    means, tensors, index = decode_column(table, "_tensors")
    return {"means": means, "tensors": tensors, "index": index.reshape(-1, len(manifest.settings.radii))}


def _build_rarity_index(table: pa.Table, manifest: Manifest) -> dict[str, Array]:
    assert manifest.frame is not None
    return build_rarity_index(decode_column(table, "_vectors"), manifest.frame.colour_weights)


def build_public_arrays(table: pa.Table) -> dict[str, Array]:
    """Return the JSON metadata, which is read by row, and each other column as an Arrow stream."""
    arrays: dict[str, Array] = decode_binary(table[METADATA])._asdict()
    for name in table.drop_columns(METADATA).column_names:
        column, sink = table.select([name]).combine_chunks(), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, column.schema) as stream:
            stream.write_table(column)
        arrays[f"column:{name}"] = np.frombuffer(sink.getvalue(), np.uint8)
    return arrays


IDS = Structure("ids", ["id"], _build_ids)
SUMMARY = Structure("summary", ["nodes", "_form"], _build_summary)
VECTORS = Structure("vectors", ["_vectors"], lambda table, _: decode_column(table, "_vectors")._asdict())
SIGNATURES = Structure(
    "signatures", ["signature"], lambda table, _: {"values": decode_column(table, "signature")}
)
SIGNATURE_INDEX = Structure(
    "signature_index",
    ["signature", "_form"],
    lambda table, _: build_signature_index(decode_column(table, "signature"), decode_column(table, "_form")),
)
RARITY_INDEX = Structure("rarity_index", ["_vectors"], _build_rarity_index)
SPECTRA = Structure("spectra", ["spectrum"], lambda table, _: decode_column(table, "spectrum")._asdict())
GRAPHS = Structure("graphs", BATCH_COLUMNS, _build_graphs, persisted=False)
INVARIANT_HASHES = Structure("invariant_hashes", BATCH_COLUMNS, _build_invariant_hashes, persisted=False)
COVERAGES = Structure("coverages", ["_tensors"], _build_coverages, persisted=False)
# A small collection that is never searched by pattern should not wait for its kernels to compile.
PATTERNS = Structure("patterns", PATTERN_COLUMNS, build_pattern_index, min_fill_ratio=1 / 64)
LABELLED_PATTERNS = Structure("labelled_patterns", LABELLED_COLUMNS, build_labelled_index, persisted=False)
NODE_IDS = Structure("node_ids", ["_node_ids"], lambda table, _: decode_binary(table["_node_ids"])._asdict())

STRUCTURES = {
    structure.name: structure
    for structure in (
        IDS,
        SUMMARY,
        VECTORS,
        SIGNATURES,
        SIGNATURE_INDEX,
        RARITY_INDEX,
        SPECTRA,
        GRAPHS,
        INVARIANT_HASHES,
        COVERAGES,
        PATTERNS,
        LABELLED_PATTERNS,
        NODE_IDS,
    )
}
