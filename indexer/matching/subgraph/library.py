"""The graphs that a search runs on, with the tables that give their type codes a meaning."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from indexer.errors import LimitExceeded
from indexer.kernels import Array
from indexer.matching.subgraph.domains import Restrictions
from indexer.matching.subgraph.graphs import Costs, TypedGraphs
from indexer.matching.subgraph.screening import (
    Keys,
    PatternScreener,
    Screen,
    ScreenSize,
    build_screen,
    compute_signatures,
)

MAX_PATTERN_NODES = 2_000
MAX_PATTERN_EDGES = 50_000
MAX_COST_TABLE_SIZE = 1 << 28

type LabelSets = dict[int, frozenset[int]]

_SCREEN_SIZES = (ScreenSize(max_path_length=5, bits_per_element=10), ScreenSize(3, 4))


@dataclass(frozen=True, eq=False)
class Library:
    """Either labelled graphs (see `labels`) or molecules (see `smarts.molecules`)."""

    topology: TypedGraphs
    """The graphs, without signatures."""
    node_table: Array
    """The description of each node type, along the first axis."""
    arc_table: Array
    keys: tuple[Keys, ...]
    """The keys of each screen. The first one's also define the signatures."""
    label_sets: LabelSets = field(default_factory=dict)
    """The labels of parallel edges, by the one hash that stands for them in the tables."""
    positions: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """Each node's position in its graph as that was given. Empty if the nodes are in that order."""

    @cached_property
    def graphs(self) -> TypedGraphs:
        return self.topology._replace(signatures=compute_signatures(self.topology, self.keys[0].nodes))

    @cached_property
    def _node_type_counts(self) -> Array:
        return np.bincount(self.topology.node_types, minlength=len(self.node_table))

    def count_matching_nodes(self, costs: Costs) -> Array:
        """Return how many of the library's nodes each pattern type matches."""
        return np.einsum("ij,j->i", costs.nodes == 0, self._node_type_counts, dtype=np.float64)  # type: ignore[no-any-return]

    def build_screens(self) -> list[Screen]:
        return [build_screen(self.topology, *pair) for pair in zip(self.keys, _SCREEN_SIZES, strict=False)]


class DeletionCosts(NamedTuple):
    """By type of a pattern: the edits that delete a node with its self-loops, or all edges of an arc."""

    nodes: Array
    arcs: Array


@dataclass(frozen=True, eq=False)
class Pattern(ABC):
    """A graph whose types are predicates on the types of a `Library`."""

    graph: TypedGraphs

    @cached_property
    def screener(self) -> PatternScreener:
        return PatternScreener(self.graph)

    @abstractmethod
    def compute_costs(self, library: Library, induced: bool) -> Costs: ...

    def compute_restrictions(self, library: Library, rows: Array) -> Restrictions:
        return Restrictions()

    def get_deletion_costs(self) -> DeletionCosts:
        graph = self.graph
        return DeletionCosts(
            np.ones(len(graph.node_types), np.int64), np.ones(len(graph.arc_types), np.int64)
        )


def check_pattern_size(name: str, node_count: int, edge_count: int) -> None:
    if node_count > MAX_PATTERN_NODES or edge_count > MAX_PATTERN_EDGES:
        raise LimitExceeded(
            f"{name} has {node_count:,} nodes and {edge_count:,} edges; "
            f"the limits for a pattern are {MAX_PATTERN_NODES:,} and {MAX_PATTERN_EDGES:,}"
        )


def allocate_costs(pattern_type_count: int, target_type_count: int) -> Array:
    if pattern_type_count * target_type_count > MAX_COST_TABLE_SIZE:
        raise LimitExceeded(
            f"matching would compare {pattern_type_count:,} distinct labels with {target_type_count:,}; "
            f"the limit is {MAX_COST_TABLE_SIZE:,} pairs"
        )
    return np.zeros((pattern_type_count, target_type_count), np.uint8)
