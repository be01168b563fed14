"""Conversions between the arrays that kernels use and Arrow columns."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.embedding.embed import Embedding
from indexer.graph.batch import Batch, Ragged, find_graphs_with_loops
from indexer.graph.table import build_list_array, flatten_list_array
from indexer.kernels import Array, compute_offsets
from indexer.matching.assignment import NODE_RECORD

_UPPER_TRIANGLE = np.triu_indices(5)
_BYTE = np.dtype(np.uint8)


def get_batch_list(batch: Batch, column: str) -> tuple[Array, Array]:
    """Return the offsets and items of one of the list columns that store canonical graphs."""
    nodes = batch.node_offsets
    slots = batch.slot_offsets[nodes]
    match column:
        case "_positions" | "_node_labels":
            return nodes, getattr(batch, column[1:])
        case "_degrees":
            return nodes, np.diff(batch.slot_offsets).astype(np.int32)
        case "_features":
            return nodes * batch.features.shape[1], batch.features.reshape(-1)
        case "_in_labels" if not batch.directed:
            return np.zeros_like(slots), batch.in_labels
        case "_weights" if not len(batch.weights):
            return np.zeros_like(slots), batch.weights
        case "_loop_labels":  # a graph without a loop has an empty list
            has_loop = find_graphs_with_loops(batch)
            sizes = np.diff(nodes)
            items = batch.loop_labels[has_loop.repeat(sizes)] if has_loop.any() else batch.loop_labels[:0]
            return compute_offsets(sizes * has_loop), items
        case _:
            return slots, getattr(batch, column[1:])


def decode_batch(table: pa.Table, directed: bool) -> Batch:
    def get_items(name: str) -> Array:
        return flatten_list_array(table[name])[1]

    node_offsets, positions = flatten_list_array(table["_positions"])
    out_labels, features = get_items("_out_labels"), get_items("_features")
    return Batch(
        node_offsets=node_offsets,
        slot_offsets=compute_offsets(get_items("_degrees")),
        neighbours=get_items("_neighbours"),
        out_labels=out_labels,
        in_labels=get_items("_in_labels") if directed else out_labels,
        weights=get_items("_weights"),
        node_labels=get_items("_node_labels"),
        features=features.reshape(len(positions), len(features) // max(len(positions), 1)),
        positions=positions,
        directed=directed,
        loop_labels=_decode_loop_labels(table["_loop_labels"], node_offsets),
    )


def _decode_loop_labels(column: pa.ChunkedArray, node_offsets: Array) -> Array:
    offsets, items = flatten_list_array(column)
    loop_labels = np.zeros(node_offsets[-1] if len(items) else 0, np.int64)
    if len(items):
        loop_labels[(np.diff(offsets) > 0).repeat(np.diff(node_offsets))] = items
    return loop_labels


def encode_matrix(matrix: Array) -> pa.Array:
    return build_list_array(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.reshape(-1))


def decode_matrix(column: pa.ChunkedArray) -> Array:
    return flatten_list_array(column)[1].reshape(len(column), -1)


def decode_ragged(column: pa.ChunkedArray) -> Ragged:
    return Ragged(*flatten_list_array(column))


def encode_spectra(embedding: Embedding) -> pa.Array:
    """A graph that is too large to have a spectrum gets null."""
    offsets, values = embedding.spectra
    is_null = pa.array(np.diff(offsets) != np.diff(embedding.batch.node_offsets))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values, mask=is_null)


def encode_tensors(embedding: Embedding) -> pa.Array:
    means, tensors, index = embedding.coverages
    return _encode_coverage_rows(embedding, np.hstack([means, tensors[:, *_UPPER_TRIANGLE]]), index)


def encode_tangents(embedding: Embedding) -> pa.Array:
    return _encode_coverage_rows(embedding, embedding.sources.tangents, embedding.sources.tangent_index)


def decode_tensors(column: pa.ChunkedArray) -> tuple[Array, Array, Array]:
    """Return the distinct means and tensors, and the index among them of each node's coverages."""
    items = pc.list_flatten(column).dictionary_encode().combine_chunks()
    return *unpack_tensors(items.dictionary), items.indices.to_numpy().copy()


def unpack_floats(items: pa.Array, width: int) -> Array:
    """Return items of `_tensors` or `_tangents` as rows of `width` numbers."""
    return concatenate_binary([items.cast(pa.binary())]).view("<f4").reshape(-1, width)


def unpack_tensors(items: pa.Array) -> tuple[Array, Array]:
    """Return the means, shape (n, 5), and tensors, shape (n, 5, 5), in items of `_tensors`."""
    numbers = unpack_floats(items, 20)
    tensors = np.empty((len(numbers), 5, 5))
    tensors[:, *_UPPER_TRIANGLE] = tensors[:, *_UPPER_TRIANGLE[::-1]] = numbers[:, 5:]
    return numbers[:, :5].astype(np.float64), tensors


def encode_binary(rows: Ragged) -> pa.Array:
    """Return each graph's values as one item of bytes."""
    values = np.ascontiguousarray(rows.values)
    offsets = (rows.offsets * (values.itemsize * math.prod(values.shape[1:]))).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values.reshape(-1).view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def decode_binary(column: pa.ChunkedArray, dtype: np.dtype = _BYTE) -> Ragged:
    """Invert `encode_binary`. A column of text gives its UTF-8 bytes."""
    sizes = pc.binary_length(column).to_numpy()
    return Ragged(compute_offsets(sizes // dtype.itemsize), concatenate_binary(column.chunks).view(dtype))


def decode_vectors(column: pa.ChunkedArray) -> Ragged:
    return decode_binary(column, NODE_RECORD)


def concatenate_binary(arrays: list[pa.Array]) -> Array:
    """Return the bytes of all items of binary or text arrays."""
    chunks = [np.empty(0, np.uint8)]
    for array in filter(len, arrays):
        _, offsets, content = array.buffers()
        start, stop = np.frombuffer(offsets, np.int32)[[array.offset, array.offset + len(array)]]
        chunks.append(np.frombuffer(content, np.uint8)[start:stop])
    return np.concatenate(chunks)


def _encode_coverage_rows(embedding: Embedding, rows: Array, index: Array) -> pa.Array:
    """Return `rows[index]` with one binary item for each coverage, so that Parquet stores repeats once."""
    # Parquet keeps a dictionary only if it has no repeated values.
    distinct = encode_binary(Ragged(np.arange(len(rows) + 1), rows.astype("<f4"))).dictionary_encode()
    items = pa.DictionaryArray.from_arrays(
        distinct.indices.to_numpy()[index.reshape(-1)], distinct.dictionary
    )
    return build_list_array(embedding.batch.node_offsets * index.shape[1], items)
