"""What queries return, other than hits and evaluations."""

from dataclasses import dataclass, field
from typing import Any

from indexer.graph.graph import Graph


@dataclass(frozen=True, slots=True)
class PageEntry:
    id: str
    nodes: int
    edges: int
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Page:
    entries: list[PageEntry]
    next_page_token: str
    """Empty on the last page."""


@dataclass(frozen=True, slots=True)
class Edit:
    kind: str
    """`delete_edge`, `delete_node`, `relabel_node`, `insert_node`, `relabel_edge` or `insert_edge`."""
    query_nodes: tuple[Any, ...]
    """The node, or the edge's endpoints, in the query. Empty for an insertion."""
    hit_nodes: tuple[Any, ...]
    """The same in the hit. Empty for a deletion."""
    label: Any = None
    """The label that it has in the hit, if the collection compares such labels."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """How to turn a query into a stored graph, in the user's own node ids."""

    query: Graph
    hit: Graph
    node_map: dict[Any, Any]
    """The hit's node for each node of the query that is not deleted."""
    edits: list[Edit]
    """In an order in which they can be applied."""
    lower_bound: int | None = None
    """The graph edit distance is at least this. It equals `distance` where that is proven."""
    differences: list[str] = field(default_factory=list)
    """What differs besides the edits: names of attributes, `direction`, `repeated edges`, `stereochemistry`,
    `isotopes` or `hydrogens`."""
    identical: bool = False
    """Whether the graphs are equal in all but node ids, node order and metadata. Only `edit` checks this."""

    @property
    def distance(self) -> int:
        return len(self.edits)


@dataclass(frozen=True, slots=True)
class DuplicateGroup:
    """Graphs that are identical, or that are linked by pairs a few edits apart."""

    ids: list[str]
    others: list[str]
    """The members from the other collection or source, if one was given."""
    identical: bool
    edits: int = 0
    """The most edits across any of its links."""
    differences: list[str] = field(default_factory=list)
    """What else differs between its members, as in `Explanation.differences`."""
