"""Labelled graphs as libraries and as patterns.

A node type is a label and a self-loop's label; an arc type is the label in each direction, or 0 for no edge.
Parallel edges count once for each distinct label.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any, Self

import numpy as np

from indexer.errors import InvalidInput
from indexer.graph import attributes
from indexer.graph.batch import Batch
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.graph.values import ABSENT
from indexer.kernels import Array
from indexer.matching.subgraph.graphs import Costs, TypedGraphs, build_typed_graphs, encode_types
from indexer.matching.subgraph.library import (
    DeletionCosts,
    LabelSets,
    Library,
    Pattern,
    allocate_costs,
    check_pattern_size,
)
from indexer.matching.subgraph.screening import Keys, hash_keys
from indexer.progress import raise_if_cancelled

type Labels = frozenset[int] | None
"""The hashes of the labels that a pattern's node or edge matches. None matches any."""
type Bundle = frozenset[Labels]
"""A pattern's parallel edges in one direction."""

_MAX_BUNDLE_COST = 100  # a type's two costs must sum to a uint8


def build_labelled_library(batch: Batch, label_sets: LabelSets) -> Library:
    loop_labels = batch.loop_labels if len(batch.loop_labels) else np.zeros_like(batch.node_labels)
    node_types, node_table = encode_types(batch.node_labels, loop_labels)
    arc_types, arc_table = encode_types(batch.out_labels, batch.in_labels)
    topology = TypedGraphs(batch.node_offsets, batch.slot_offsets, batch.neighbours, node_types, arc_types)
    # Keys ignore direction, because an arc of a pattern also matches a pair of opposite arcs.
    out_labels, in_labels = arc_table.T
    arc_keys = hash_keys(np.where(out_labels == in_labels, out_labels, out_labels ^ in_labels))
    keys = [Keys(hash_keys(node_table[:, 0]), arc_keys)]
    if len(np.unique(arc_keys)) > 1:
        keys.append(Keys(keys[0].nodes, hash_keys(np.zeros_like(arc_keys))))
    return Library(topology, node_table, arc_table, tuple(keys), label_sets, batch.positions)


def build_graph_library(graph: Graph, settings: Settings) -> Library:
    """Return a library of one graph, in its own node order."""
    batch = simplify_graphs([graph], settings)
    return build_labelled_library(batch, find_label_sets([graph], batch, settings)[0])


def find_label_sets(graphs: Sequence[Graph], batch: Batch, settings: Settings) -> list[LabelSets]:
    """Return for each graph of `batch` the labels of its parallel edges, where they differ."""
    label_sets: list[LabelSets] = [{} for _ in graphs]
    if settings.edge_label is not None:
        pair_counts = np.diff(batch.slot_offsets[batch.node_offsets]) // 2
        for index in np.flatnonzero(pair_counts < [len(graph.edges) for graph in graphs]).tolist():
            label_sets[index] = _find_graph_label_sets(graphs[index], settings, settings.edge_label)
    return label_sets


def _find_graph_label_sets(graph: Graph, settings: Settings, name: str) -> LabelSets:
    hashes, values = attributes.hash_labels([graph], "edge", name), graph.edge_attributes[name]
    edges = np.flatnonzero(_find_present_edges(graph, settings))
    endpoints = graph.edges[edges] if graph.directed and settings.directed else np.sort(graph.edges[edges])
    pairs = endpoints[:, 0] * np.int64(graph.node_count) + endpoints[:, 1]
    _, first_edges, pair_codes = np.unique(pairs, return_index=True, return_inverse=True)
    is_mixed = np.isin(pair_codes, pair_codes[hashes[edges] != hashes[edges[first_edges]][pair_codes]])
    bundles: dict[int, dict[int, Any]] = defaultdict(dict)
    for pair, edge in zip(pair_codes[is_mixed].tolist(), edges[is_mixed].tolist(), strict=True):
        bundles[pair][int(hashes[edge])] = values[edge]
    distinct = {frozenset(bundle): list(bundle.values()) for bundle in bundles.values()}
    # One node with a bundle of self-loops for each set gets the hash that `Batch` has for that set.
    nodes = np.repeat(np.arange(len(distinct), dtype=np.int32), [len(labels) for labels in distinct])
    labels = {name: list(chain.from_iterable(distinct.values()))}
    loops = Graph(graph.id, len(distinct), np.column_stack([nodes, nodes]), edge_attributes=labels)
    merged_hashes = simplify_graphs([loops], Settings(edge_label=name)).loop_labels
    return dict(zip(merged_hashes.tolist(), distinct, strict=True))


def _find_present_edges(graph: Graph, settings: Settings) -> Array:
    """Return a mask of the edges that exist: those of weight 0 do not."""
    weights = graph.edge_attributes.get(settings.edge_weight or "")
    if weights is None:
        return np.ones(len(graph.edges), np.bool_)
    given = replace(graph, edge_attributes={"weight": [1 if value is ABSENT else value for value in weights]})
    return attributes.extract_weights([given], "weight") > 0


def compare_labelled_types(patterns: Library, target: Library) -> Costs:
    """Return the costs of one library's graphs as patterns in another's: 0 for a match, and otherwise 1."""

    def compare_columns(pattern_table: Array, target_table: Array) -> Array:
        costs = allocate_costs(len(pattern_table), len(target_table))
        for required, present in zip(pattern_table.T, target_table.T, strict=True):
            is_subset = (required[:, None] == present) | (required[:, None] == 0)
            for merged_hash, labels in target.label_sets.items():
                subsets = [other for other, members in patterns.label_sets.items() if members <= labels]
                is_subset[np.ix_(np.isin(required, [*labels, *subsets]), present == merged_hash)] = True
            costs |= ~is_subset
        return costs

    return Costs(
        compare_columns(patterns.node_table, target.node_table),
        compare_columns(patterns.arc_table, target.arc_table),
    )


@dataclass(frozen=True, eq=False)
class LabelledPattern(Pattern):
    """A graph in which a missing label matches any, and a set of labels matches each of its members."""

    node_types: tuple[tuple[Labels, Bundle], ...]
    arc_types: tuple[tuple[Bundle, Bundle], ...]
    """The edges to and from the neighbour. An undirected pattern has only the first."""
    directed: bool

    @classmethod
    def from_graph(cls, graph: Graph, settings: Settings) -> Self:
        check_pattern_size(graph.name, graph.node_count, len(graph.edges))
        if len(graph.edges) and not 0 <= graph.edges.min() <= graph.edges.max() < graph.node_count:
            raise InvalidInput(f"{graph.name} has an edge to a node index outside range({graph.node_count})")
        bundles = collect_bundles(graph, read_labels(graph, "edge", settings.edge_label), settings)

        def get_arc_type(source: int, target: int) -> tuple[Bundle, Bundle]:
            reverse = bundles.get((target, source), ()) if settings.directed else ()
            return frozenset(bundles.get((source, target), ())), frozenset(reverse)

        node_codes, node_types = encode_values(
            (labels, frozenset(bundles.get((node, node), ())))
            for node, labels in enumerate(read_labels(graph, "node", settings.node_label))
        )
        pairs = sorted({(min(pair), max(pair)) for pair in bundles if pair[0] != pair[1]})
        arc_codes, arc_types = encode_values(
            get_arc_type(*arc) for pair in pairs for arc in (pair, pair[::-1])
        )
        typed = build_typed_graphs(np.array([0, graph.node_count]), node_codes, np.array(pairs), arc_codes)
        return cls(typed, node_types, arc_types, settings.directed)

    def compute_costs(self, library: Library, induced: bool) -> Costs:
        def count_edits(bundle: Bundle, present: Array) -> Array:
            raise_if_cancelled()
            return _count_bundle_edits(bundle, present, library.label_sets, induced)

        nodes = allocate_costs(len(self.node_types), len(library.node_table))
        node_labels, loop_labels = library.node_table.T
        loop_costs = {
            loops: count_edits(loops, loop_labels) for loops in {loops for _, loops in self.node_types}
        }
        for row, (labels, loops) in zip(nodes, self.node_types, strict=True):
            row[:] = loop_costs[loops] + ~_match_labels(labels, node_labels, {})
        arcs = allocate_costs(len(self.arc_types), len(library.arc_table))
        for row, (outgoing, incoming) in zip(arcs, self.arc_types, strict=True):
            row[:] = count_edits(outgoing, library.arc_table[:, 0])
            if self.directed:
                row += count_edits(incoming, library.arc_table[:, 1])
        return Costs(nodes, arcs)

    def get_deletion_costs(self) -> DeletionCosts:
        return DeletionCosts(
            np.array([1 + len(loops) for _, loops in self.node_types], np.int64),
            np.array([len(outgoing) + len(incoming) for outgoing, incoming in self.arc_types], np.int64),
        )


def collect_bundles[Label](
    graph: Graph, labels: Sequence[Label], settings: Settings
) -> dict[tuple[int, int], set[Label]]:
    """Return the distinct `labels` of the edges between each ordered pair. Undirected edges go both ways."""
    bundles: dict[tuple[int, int], set[Label]] = defaultdict(set)
    edges = zip(graph.edges.tolist(), labels, strict=True)
    for (source, target), label in compress(edges, _find_present_edges(graph, settings).tolist()):
        bundles[source, target].add(label)
        if not (graph.directed and settings.directed):
            bundles[target, source].add(label)
    return bundles


def check_pattern_attributes(graph: Graph, settings: Settings) -> None:
    """Refuse attributes that the collection does not compare, since matching would silently ignore them."""
    for kind, columns, label, compared in (
        ("node", graph.node_attributes, settings.node_label, settings.node_features),
        ("edge", graph.edge_attributes, settings.edge_label, settings.edge_weight),
    ):
        if unknown := columns.keys() - {label, compared}:
            raise InvalidInput(
                f"the pattern has the {kind} attribute {min(unknown)!r}, which the collection does not "
                f"compare ({kind}_label={label!r}); remove it from the pattern"
            )


def encode_values[Value: Hashable](values: Iterable[Value]) -> tuple[Array, tuple[Value, ...]]:
    """Return a code for each value, and the distinct values in order of code."""
    codes: dict[Value, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], np.int32), tuple(codes)


def read_labels(graph: Graph, kind: attributes.ElementKind, name: str | None) -> list[Labels]:
    columns = graph.node_attributes if kind == "node" else graph.edge_attributes
    if name is None or name not in columns:
        return [None] * (graph.node_count if kind == "node" else len(graph.edges))
    alternatives = [_list_alternatives(value) for value in columns[name]]
    try:
        hashes = iter(attributes.hash_label_values(list(chain.from_iterable(alternatives))).tolist())
    except ValueError as error:
        raise InvalidInput(f"the pattern's {kind} attribute {name!r} is invalid: {error}") from None
    return [frozenset(next(hashes) for _ in values) or None for values in alternatives]


def _list_alternatives(label: Any) -> list[Any]:
    if label is ABSENT or label is None:
        return []
    return [label, *label] if isinstance(label, set | frozenset) else [label]  # a stored label may be a set


def _match_labels(labels: Labels, present: Array, label_sets: LabelSets) -> Array:
    if labels is None:
        return present != 0  # type: ignore[no-any-return]
    accepted = [*labels, *(merged_hash for merged_hash, members in label_sets.items() if members & labels)]
    return present == accepted[0] if len(accepted) == 1 else np.isin(present, accepted)


def _count_bundle_edits(bundle: Bundle, present: Array, label_sets: LabelSets, induced: bool) -> Array:
    """Count the edges of `bundle` that each hash in `present` lacks. If `induced`, extra edges add 1."""
    counts = np.zeros(len(present), np.uint8)
    for labels in bundle:
        counts = np.minimum(counts + ~_match_labels(labels, present, label_sets), _MAX_BUNDLE_COST)
    if induced and None not in bundle:
        accepted = frozenset(chain.from_iterable(filter(None, bundle)))
        covered = [merged_hash for merged_hash, members in label_sets.items() if members <= accepted]
        counts += ~np.isin(present, [0, *accepted, *covered])
    return counts
