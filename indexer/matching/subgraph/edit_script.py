"""The edits to a pattern that a mapping into a target stands for."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from indexer.graph import attributes
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.matching.subgraph.graphs import TypedGraphs
from indexer.matching.subgraph.labels import collect_bundles, read_labels
from indexer.matching.subgraph.library import Library, Pattern

_KIND_ORDER = ("delete_edge", "delete_node", "relabel_node", "relabel_edge")


class PatternEdit(NamedTuple):
    kind: Literal["delete_edge", "delete_node", "relabel_node", "relabel_edge"]
    nodes: tuple[int, ...]


def sort_edits(edits: Iterator[PatternEdit]) -> list[PatternEdit]:
    """Return the edits in an order in which they can be applied."""
    return sorted(edits, key=lambda edit: (_KIND_ORDER.index(edit.kind), edit.nodes))


def list_labelled_edits(
    pattern: Graph, target: Graph, settings: Settings, images: list[int]
) -> Iterator[PatternEdit]:
    def hash_target_labels(kind: attributes.ElementKind, name: str | None, count: int) -> list[int]:
        return (
            [attributes.UNLABELLED] * count
            if name is None
            else attributes.hash_labels([target], kind, name).tolist()
        )

    node_labels = hash_target_labels("node", settings.node_label, target.node_count)
    for node, labels in enumerate(read_labels(pattern, "node", settings.node_label)):
        if images[node] < 0:
            yield PatternEdit("delete_node", (node,))
        elif labels and node_labels[images[node]] not in labels:
            yield PatternEdit("relabel_node", (node,))
    target_bundles = collect_bundles(
        target, hash_target_labels("edge", settings.edge_label, len(target.edges)), settings
    )
    bundles = collect_bundles(pattern, read_labels(pattern, "edge", settings.edge_label), settings)
    for (tail, head), bundle in bundles.items():
        present = target_bundles.get((images[tail], images[head]))
        for labels in bundle if settings.directed or tail <= head else ():
            if not present:
                yield PatternEdit("delete_edge", (tail, head))
            elif labels and labels.isdisjoint(present):
                yield PatternEdit("relabel_edge", (tail, head))


def list_typed_edits(pattern: Pattern, target: Library, images: list[int]) -> Iterator[PatternEdit]:
    """For a pattern without self-loops, parallel edges or direction, such as a molecule."""
    costs, target_arcs = pattern.compute_costs(target, False), _collect_arcs(target.topology)
    for node, image in enumerate(images):
        if image < 0:
            yield PatternEdit("delete_node", (node,))
        elif costs.nodes[pattern.graph.node_types[node], target.topology.node_types[image]]:
            yield PatternEdit("relabel_node", (node,))
    for (tail, head), arc_type in _collect_arcs(pattern.graph).items():
        target_type = target_arcs.get((images[tail], images[head]))
        if tail < head and (target_type is None or costs.arcs[arc_type, target_type]):
            yield PatternEdit("delete_edge" if target_type is None else "relabel_edge", (tail, head))


def _collect_arcs(graph: TypedGraphs) -> dict[tuple[int, int], int]:
    return {
        (node, int(graph.neighbours[slot])): int(graph.arc_types[slot])
        for node in range(len(graph.node_types))
        for slot in range(*graph.slot_offsets[node : node + 2])
    }
