"""nauty's graph6, digraph6 and sparse6: one graph per line, six bits per character.

networkx's readers lack digraph6, and allocate the declared nodes before a limit can be checked.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from indexer.formats.build import has_repeated_edges
from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart
from indexer.formats.text import batch_text_records, split_records
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size
from indexer.kernels import Array

_HEADER = re.compile(r">>(graph6|digraph6|sparse6)<<")
_RECORD = re.compile(r"([:&]?)(~~[?-~]{6}|~[?-}][?-~]{2}|[?-}])([?-~]*)")
_BITS_BY_BYTE = np.unpackbits(np.arange(-63, 65).astype(np.uint8)[:, None], axis=1)[:, 2:].copy()
_POPCOUNT_BY_BYTE = bytes(_BITS_BY_BYTE.sum(axis=1).tolist()) + bytes(128)


def read_parts(file: File, options: ReadOptions) -> Iterator[DeferredPart]:
    records = (record for record in split_records(file) if not _HEADER.fullmatch(record[1]))
    return batch_text_records(file, records, _parse_graph, characters_per_element=0.4)


def _parse_graph(line: str, id: str) -> Graph:
    if not (match := _RECORD.fullmatch(_HEADER.sub("", line.strip(), count=1))):
        raise ValueError(f"{line!r:.40} is not graph6, digraph6 or sparse6")
    is_sparse, directed = match[1] == ":", match[1] == "&"
    digits, body = match[2][len(match[2]) // 4 :], match[3].encode()
    node_count = sum(ord(digit) - 63 << 6 * index for index, digit in enumerate(reversed(digits)))
    check_size("the graph", node_count)
    edges = _decode_sparse(body, node_count) if is_sparse else _decode_dense(body, node_count, directed)
    multigraph = is_sparse and has_repeated_edges(edges, False)
    return Graph(id, node_count, edges, directed=directed, multigraph=multigraph, named=False)


def _unpack_bits(body: bytes) -> Array:
    return _BITS_BY_BYTE.take(np.frombuffer(body, np.uint8), axis=0).reshape(-1)


def _decode_dense(body: bytes, node_count: int, directed: bool) -> Array:
    """Decode the adjacency matrix by rows if `directed`, and otherwise its upper triangle by columns."""
    bit_count = node_count * node_count if directed else node_count * (node_count - 1) // 2
    if len(body) != (expected := (bit_count + 5) // 6):
        raise ValueError(f"expected {expected:,} characters for {node_count:,} nodes, found {len(body):,}")
    check_size("the graph", node_count, sum(body.translate(_POPCOUNT_BY_BYTE)))
    (set_bits,) = _unpack_bits(body)[:bit_count].nonzero()
    edges = np.empty((len(set_bits), 2), np.int32)
    if directed:
        edges[:, 0], edges[:, 1] = np.divmod(set_bits, max(node_count, 1))
    else:
        offsets = _compute_column_offsets(node_count)
        edges[:, 1] = columns = offsets.searchsorted(set_bits, "right") - 1
        edges[:, 0] = set_bits - offsets[columns]
    return edges


@lru_cache(64)
def _compute_column_offsets(node_count: int) -> Array:
    return np.arange(node_count) * np.arange(-1, node_count - 1) // 2


def _decode_sparse(body: bytes, node_count: int) -> Array:
    """Decode pairs (b, x): add b to the current node v; then set v = x if x > v, or else emit edge (x, v)."""
    width = max(node_count - 1, 0).bit_length() + 1
    pair_count = 6 * len(body) // width
    check_size("the graph", node_count, pair_count - node_count)
    pairs = _unpack_bits(body)[: pair_count * width].reshape(pair_count, width)
    increments, x = pairs[:, 0].cumsum(dtype=np.int64), pairs[:, 1:] @ (1 << np.arange(width - 1)[::-1])
    v = increments + np.maximum.accumulate(np.concatenate([[0], x - increments]))[:-1]
    is_edge = (x <= v) & (v < node_count)
    return np.column_stack([x[is_edge], v[is_edge]]).astype(np.int32)
