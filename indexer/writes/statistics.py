"""Which attributes some graphs have, the settings that follow from that, and what those leave out."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from indexer.errors import InvalidInput
from indexer.formats.build import has_repeated_edges
from indexer.graph import attributes
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings

_ELEMENT_KINDS: tuple[attributes.ElementKind, ...] = ("node", "edge")


@dataclass(frozen=True, slots=True)
class AttributeStatistics:
    graph_count: int
    unlabelled_kinds: list[str]
    """Of `node` and `edge`, those that do not all have a format's own category, or were not checked."""
    counts: dict[str, int]
    """How many graphs have `direction`, `repeated edges`, `node:NAME` or `edge:NAME`."""


def collect_statistics(graphs: Sequence[Graph], pending_settings: Collection[str]) -> AttributeStatistics:
    """Labels are checked only where a pending setting depends on them."""
    unlabelled_kinds: list[str] = [
        kind
        for kind in _ELEMENT_KINDS
        if f"{kind}_label" not in pending_settings or not _has_categories(graphs, kind)
    ]
    return AttributeStatistics(len(graphs), unlabelled_kinds, _count_properties(graphs))


def infer_settings(
    settings: Settings, pending_settings: Collection[str], statistics: Sequence[AttributeStatistics]
) -> Settings:
    """Use a format's own labels, and direction, if all of the first graphs have them."""
    counts = _sum_counts(statistics)
    choices: dict[str, Any] = {
        "directed": counts["direction"] == sum(item.graph_count for item in statistics)
    }
    for kind in _ELEMENT_KINDS:
        is_labelled = counts[f"{kind}:label"] and not any(
            kind in item.unlabelled_kinds for item in statistics
        )
        choices[f"{kind}_label"] = "label" if is_labelled else None
    return replace(settings, **{name: choices[name] for name in pending_settings})


def describe_uncompared_properties(
    settings: Settings, statistics: Sequence[AttributeStatistics]
) -> list[str]:
    """Describe what the graphs have that the methods will not compare."""
    compared = {f"node:{settings.node_label}", f"node:{settings.node_features}"}
    compared |= {f"edge:{settings.edge_label}", f"edge:{settings.edge_weight}"}
    if settings.directed:
        compared.add("direction")
    descriptions = []
    for key, count in sorted(_sum_counts(statistics).items()):
        if key not in compared:
            kind, _, name = key.partition(":")
            graphs = "1 graph" if count == 1 else f"{count:,} graphs"
            descriptions.append(f"{kind} attribute {name!r}" if name else f"{key} in {graphs}")
    return descriptions


def _has_categories(graphs: Sequence[Graph], kind: attributes.ElementKind) -> bool:
    if not all(graph.categorical for graph in graphs):
        return False
    try:
        attributes.hash_labels(graphs, kind, "label")
    except InvalidInput:
        return False
    return True


def _count_properties(graphs: Sequence[Graph]) -> dict[str, int]:
    node_counts = Counter(chain.from_iterable(graph.node_attributes for graph in graphs))
    edge_counts = Counter(chain.from_iterable(graph.edge_attributes for graph in graphs))
    return {
        **{f"node:{name}": count for name, count in node_counts.items()},
        **{f"edge:{name}": count for name, count in edge_counts.items()},
        "direction": sum(graph.directed for graph in graphs),
        "repeated edges": sum(has_repeated_edges(g.edges, g.directed) for g in graphs if g.multigraph),
    }


def _sum_counts(statistics: Sequence[AttributeStatistics]) -> Counter[str]:
    return sum((Counter(item.counts) for item in statistics), Counter())
