"""One graph, exactly as it was given."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from operator import is_
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from indexer.errors import InvalidInput, LimitExceeded
from indexer.graph.limits import MAX_ID_LENGTH, PART_GRAPHS, PART_SIZE, check_size
from indexer.graph.values import ABSENT

if TYPE_CHECKING:
    import networkx as nx

MAX_ATTRIBUTES = 4_096

AttributeColumns = dict[str, list[Any]]
"""Attributes by name, with one value, or `ABSENT`, for each node or edge."""


@dataclass(slots=True, eq=False)
class Graph:
    """A graph with its loops, repeated edges, direction, ids and attributes. Nodes are positions from 0."""

    id: str
    node_count: int
    edges: NDArray[np.int32]
    """Source and target of each edge, shape (m, 2). An undirected edge is listed once."""
    node_ids: list[Any] | None = None
    """The user's name for each position; None where that is the position itself."""
    node_attributes: AttributeColumns = field(default_factory=dict)
    edge_attributes: AttributeColumns = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    directed: bool = False
    multigraph: bool = False
    edge_keys: list[Any] | None = None
    """A multigraph's key for each edge, where it has keys."""
    categorical: bool = False
    """The attribute `label` holds the format's own categories, not display names."""
    named: bool = True
    """The id is the graph's own, not its position in a source."""
    origin: str = ""
    """Where the graph was read, such as `a.smi, line 7`, for messages."""
    molecule: Any = None
    """What the molecule reader has already computed about this graph. It is never stored or compared."""
    query_molfile: str = ""
    """The molfile that it was read from, if that has query atoms or bonds. Only a pattern uses it."""

    def __repr__(self) -> str:
        return f"Graph({self.id!r}, {self.node_count} nodes, {len(self.edges)} edges)"

    @property
    def name(self) -> str:
        """The graph's id and origin, for error messages."""
        return f"graph {self.id!r} ({self.origin})" if self.origin else f"graph {self.id!r}"

    @property
    def nodes(self) -> Sequence[Any]:
        """The user's node ids, by position."""
        return range(self.node_count) if self.node_ids is None else self.node_ids

    def validate(self) -> None:
        """Raise if the graph exceeds a limit, or a column's length differs from its node or edge count."""
        if not isinstance(self.id, str) or not self.id:
            raise InvalidInput(f"{self.name}: an id must be text, and not empty")
        if len(self.id) > MAX_ID_LENGTH:
            raise LimitExceeded(f"the id {self.id[:40]!r}… is longer than {MAX_ID_LENGTH} characters")
        check_size(self.name, self.node_count, len(self.edges))
        for kind, size, columns in (
            ("node", self.node_count, (self.node_ids, *self.node_attributes.values())),
            ("edge", len(self.edges), (self.edge_keys, *self.edge_attributes.values())),
        ):
            for column in columns:
                if column is not None and len(column) != size:
                    raise InvalidInput(f"{self.name} has {size} {kind}s but {len(column)} {kind} values")

    def to_networkx(self) -> nx.Graph:
        """Return a networkx graph of the same kind, with the metadata in its `graph` dictionary."""
        import networkx as nx

        graph_classes = (nx.MultiGraph, nx.MultiDiGraph) if self.multigraph else (nx.Graph, nx.DiGraph)
        graph, nodes = graph_classes[self.directed](), self.nodes
        graph.graph.update(self.metadata)
        graph.add_nodes_from(zip(nodes, columns_to_rows(self.node_attributes, self.node_count), strict=True))
        endpoints = [[nodes[index] for index in indices] for indices in self.edges.T.tolist()]
        keys = [] if self.edge_keys is None else [self.edge_keys]
        graph.add_edges_from(
            zip(*endpoints, *keys, columns_to_rows(self.edge_attributes, len(self.edges)), strict=True)
        )
        return graph

    @classmethod
    def from_networkx(cls, graph: nx.Graph, id: str) -> Graph:
        """Convert any of networkx's four kinds of graph. Its `graph` dictionary is the metadata."""
        nodes = list(graph)
        directed, multigraph = graph.is_directed(), graph.is_multigraph()
        endpoints: list[int] = []
        data = []
        position = dict(zip(nodes, count()))
        for node, neighbours in graph.adjacency():
            source = position[node]
            for neighbour in neighbours:
                if source <= (target := position[neighbour]) or directed:
                    endpoints.append(source)
                    endpoints.append(target)
                    data.append(neighbours[neighbour])
        edges, keys = np.fromiter(endpoints, np.int32, len(endpoints)).reshape(-1, 2), None
        if multigraph:
            edges = np.repeat(edges, [len(parallel) for parallel in data], axis=0)
            keys = list(chain.from_iterable(data))
            data = [attributes for parallel in data for attributes in parallel.values()]
        columns = rows_to_columns([row for _, row in graph.nodes(data=True)]), rows_to_columns(data)
        ids = None if all(map(is_, nodes, count())) else nodes  # under ==, True and 1.0 would pass for 1
        return cls(id, len(nodes), edges, ids, *columns, dict(graph.graph), directed, multigraph, keys)


def rows_to_columns(rows: list[dict[str, Any]]) -> AttributeColumns:
    """Turn one dictionary of attributes for each node or edge into columns."""
    if not any(rows):
        return {}
    if len(rows[0]) <= MAX_ATTRIBUTES and sum(map(len, rows)) == len(rows) * len(rows[0]):
        with suppress(KeyError):  # most often, every row has the same names
            return {name: [row[name] for row in rows] for name in rows[0]}
    names = dict.fromkeys(chain.from_iterable(rows))
    if len(names) > MAX_ATTRIBUTES:  # a distinct name on each row would take quadratic memory
        raise LimitExceeded(
            f"the graph has {len(names):,} different attributes; the limit is {MAX_ATTRIBUTES:,}"
        )
    return {name: [row.get(name, ABSENT) for row in rows] for name in names}


def columns_to_rows(columns: AttributeColumns, size: int) -> Iterator[dict[str, Any]]:
    """Invert `rows_to_columns`."""
    for i in range(size):
        yield {name: column[i] for name, column in columns.items() if column[i] is not ABSENT}


def split_into_parts(graphs: Iterable[Graph]) -> Iterator[list[Graph]]:
    """Group graphs into lists of bounded count and size."""
    part: list[Graph] = []
    size = 0
    for graph in graphs:
        part.append(graph)
        size += graph.node_count + len(graph.edges)
        if len(part) == PART_GRAPHS or size >= PART_SIZE:
            yield part
            part, size = [], 0
    if part:
        yield part
