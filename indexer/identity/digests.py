"""Hashes that are independent of node numbering."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from indexer.graph.attributes import hash_label_values
from indexer.graph.batch import Batch
from indexer.graph.canonical import canonicalise, serialise_canonical_graph
from indexer.graph.graph import AttributeColumns, Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.graph.values import ABSENT
from indexer.kernels import Array, kernel, mix_hash
from indexer.matching.edit.distance import UNLIMITED

_REFINEMENT_ROUNDS = 3
_MAX_BALL_SLOTS = 128
_MAX_SMALL_NODES = 64


class Projection(NamedTuple):
    """The parts of a graph that count, besides what the labels and direction in `settings` compare."""

    settings: Settings
    ignored_attributes: Collection[str] = ()
    has_direction: bool = True
    has_multiplicity: bool = True


def compute_graph_digests(graphs: Sequence[Graph], projection: Projection) -> list[bytes]:
    """Return digests that are equal exactly if the graphs' projections are isomorphic."""
    directed = projection.has_direction or projection.settings.directed
    settings = Settings(node_label="colour", edge_label="colour", directed=directed)
    coloured = [_colour_graph(graph, projection) for graph in graphs]
    return digest_canonical_graphs(canonicalise_completely(simplify_graphs(coloured, settings)))


def canonicalise_completely(batch: Batch) -> Batch:
    """Return a canonical form of the edges and labels, without features, weights or a search budget."""
    features = np.zeros((len(batch.node_labels), 1))
    if len(large_graphs := np.flatnonzero(np.diff(batch.node_offsets) > _MAX_SMALL_NODES)):
        features[:, 0] = _hash_ball_sizes(batch, large_graphs)
    return canonicalise(batch._replace(features=features, weights=np.empty(0)), UNLIMITED)


@kernel
def _hash_ball_sizes(batch: Batch, graphs: Array) -> Array:
    """For each node of `graphs`, hash the number of nodes at each small distance from it.

    This finds short cycles, which colour refinement cannot, and so spares most regular graphs the search.
    """
    hashes, queue = np.zeros(len(batch.node_labels), np.int64), np.empty(_MAX_BALL_SLOTS + 1, np.int64)
    visited_from = np.zeros(len(hashes), np.int64)
    for graph in graphs:
        first = batch.node_offsets[graph]
        for root in range(first, batch.node_offsets[graph + 1]):
            queue[0], visited_from[root], head, tail, slot_count = root, root + 1, 0, 1, 0
            while head < tail:
                layer, head = queue[head:tail], tail
                for v in layer:
                    slot_count += batch.slot_offsets[v + 1] - batch.slot_offsets[v]
                for v in layer[: len(layer) if slot_count <= _MAX_BALL_SLOTS else 0]:
                    for slot in range(batch.slot_offsets[v], batch.slot_offsets[v + 1]):
                        w = first + batch.neighbours[slot]
                        if visited_from[w] != root + 1:
                            queue[tail], visited_from[w], tail = w, root + 1, tail + 1
                hashes[root] = mix_hash(hashes[root], tail)
    return hashes


def digest_canonical_graphs(batch: Batch) -> list[bytes]:
    """Return a 128-bit digest of each graph's arrays, self-loops included."""
    offsets, digests = batch.node_offsets.tolist(), []
    for graph in range(len(offsets) - 1):
        digest = hashlib.blake2b(serialise_canonical_graph(batch, graph), digest_size=16)
        if len(batch.loop_labels) and (loops := batch.loop_labels[offsets[graph] : offsets[graph + 1]]).any():
            digest.update(loops.tobytes())
        digests.append(digest.digest())
    return digests


@kernel
def compute_invariant_hashes(batch: Batch) -> Array:
    """Return a Weisfeiler-Lehman hash of each graph's edges and labels, in whatever order its nodes are.

    Unlike a canonical hash it needs no search, so isomorphic graphs have equal ones however regular they are.
    """
    hashes = np.zeros(len(batch.node_offsets) - 1, np.int64)
    colours, next_colours = batch.node_labels.copy(), batch.node_labels.copy()
    for graph in range(len(hashes)):
        first, last = batch.node_offsets[graph], batch.node_offsets[graph + 1]
        for _ in range(_REFINEMENT_ROUNDS):
            for v in range(first, last):
                next_colours[v] = mix_hash(0, colours[v])
                for slot in range(batch.slot_offsets[v], batch.slot_offsets[v + 1]):
                    next_colours[v] += mix_hash(
                        batch.out_labels[slot], colours[first + batch.neighbours[slot]]
                    )
            for v in range(first, last):
                colours[v] = next_colours[v]
        for v in range(first, last):
            hashes[graph] += mix_hash(0, colours[v])
    return hashes


def _colour_graph(graph: Graph, projection: Projection) -> Graph:
    """Return the graph with one attribute, `colour`, that encodes all that `projection` keeps."""
    settings, ignored = projection.settings, projection.ignored_attributes
    node_colours = _format_rows(graph.node_attributes, graph.node_count, settings.node_label, ignored)
    edge_colours = _format_rows(graph.edge_attributes, len(graph.edges), settings.edge_label, ignored)
    endpoints = graph.edges if graph.directed else np.sort(graph.edges)
    edges = list(zip(*endpoints.T.tolist(), edge_colours, strict=True))
    if settings.edge_weight in ignored:  # without its weight, an edge of weight 0 would become an edge
        weights = graph.edge_attributes.get(settings.edge_weight or "", ())
        edges = [edge for edge, weight in zip(edges, weights, strict=True) if weight != 0]
    counts, is_directed = Counter(edges), graph.directed and projection.has_direction
    edge_colours = [
        f"{is_directed:d} {count if projection.has_multiplicity else 1} {colour}"
        for (*_, colour), count in counts.items()
    ]
    endpoints = np.array([edge[:2] for edge in counts], np.int32).reshape(-1, 2)
    columns = {"colour": node_colours}, {"colour": edge_colours}
    return Graph(graph.id, graph.node_count, endpoints, None, *columns, directed=graph.directed)


def _format_rows(
    columns: AttributeColumns, row_count: int, label_name: str | None, ignored: Collection[str]
) -> list[str]:
    """Return each node's or edge's attributes as text. Labels are compared as the methods compare them."""
    texts = [""] * row_count
    for name in sorted(columns.keys() - ignored, key=str):
        values = hash_label_values(columns[name]).tolist() if name == label_name else columns[name]
        texts = [
            text if value is ABSENT else f"{text}{name!r}:{_format_value(value)},"
            for text, value in zip(texts, values, strict=True)
        ]
    return texts


def _format_value(value: Any) -> str:
    """Return text that is equal where values are. Numbers and sequences of any type compare by value."""
    match value:
        case int():
            return hex(value)
        case str():
            return repr(str(value))
        case float():
            return hex(int(value)) if value.is_integer() else repr(float(value))
        case np.ndarray() | np.generic():
            return _format_value(value.tolist())
        case list() | tuple():
            return f"[{','.join(map(_format_value, value))}]"
        case set() | frozenset():
            return f"{{{','.join(sorted(map(_format_value, value)))}}}"
        case Mapping():
            return f"<{','.join(sorted(map(_format_value, value.items())))}>"
        case Decimal():
            return _format_value(float(value)) if value == float(value) else str(value.normalize())
    return repr(value)
