"""Graphviz's DOT language. Subgraphs are flattened, and attribute values other than `weight` stay text.

pydot does not resolve defaults or subgraph endpoints and is slow, and pygraphviz needs Graphviz itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product

from indexer.errors import LimitExceeded
from indexer.formats.build import Attributes, Edge, build_from_elements
from indexer.formats.files import File
from indexer.formats.graph_files.tokens import END, TokenStream, check_depth
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.graph.graph import MAX_ATTRIBUTES, Graph
from indexer.graph.limits import check_size

_HTML = r"<[^<>]*+>"
for _ in range(4):  # an HTML string holds tags, which rarely nest angle brackets further
    _HTML = rf"<(?:[^<>]++|{_HTML})*+>"
_NAME = r"[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*+"
_NUMERAL = r"-?(?:\.\d+|\d++\.?\d*+)"
# The last alternatives take the rest of the text after an unterminated string, comment or HTML string.
_TOKEN = re.compile(
    rf'//[^\n]*|/\*.*?\*/|#[^\n]*|({_NAME}|"(?:[^"\\]++|\\.)*+"|->|--|{_NUMERAL}[\w.]*|{_HTML}|["</].*|\S)',
    re.DOTALL,
)
_BARE_ID = re.compile(f"{_NAME}|{_NUMERAL}")
_QUOTED_ID = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_HTML_ID = re.compile(_HTML)
_ESCAPE = re.compile(r'(\\\\)|\\(")|\\\n')
_KEYWORDS = ("node", "edge", "graph", "digraph", "subgraph", "strict")

type _Endpoint = tuple[str, str]
"""A node and its port, which may be empty."""


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    """Read each graph of the file. A single graph's id is the file's name, and other ids are positions."""
    tokens, position = TokenStream(file.read_text(), _TOKEN), 0
    while not position or tokens.current != END:
        parser, position = _GraphParser(tokens), position + 1
        is_single = position == 1 and tokens.current == END
        origin = file.origin if is_single else f"{file.origin}, graph {position}"
        record = parse_record(
            origin, parser.build_graph, file.name if is_single else f"{file.name}/{position}"
        )
        if isinstance(record, Graph):
            record.named = is_single
        yield record


@dataclass
class _Scope:
    """A graph or a subgraph."""

    parent: _Scope | None = None
    own_attributes: dict[str, Attributes] = field(
        default_factory=lambda: {"graph": {}, "node": {}, "edge": {}}
    )
    nodes: dict[str, None] = field(default_factory=dict)
    subgraphs: dict[str, _Scope] = field(default_factory=dict)

    def get_defaults(self, domain: str) -> Attributes:
        return (self.parent.get_defaults(domain) if self.parent else {}) | self.own_attributes[domain]


class _GraphParser:
    """Parses one graph on construction."""

    def __init__(self, tokens: TokenStream) -> None:
        self._tokens, self._root = tokens, _Scope()
        self._nodes: dict[str, Attributes] = {}
        self._edges: list[Edge] = []
        self._unique_edges: dict[tuple[str, str, str | None], Attributes] = {}
        self._visited_pairs = 0
        self._is_strict = self._skip_keyword("strict")
        self._is_directed = self._skip_keyword("digraph")
        if not self._is_directed and not self._skip_keyword("graph"):
            raise tokens.build_error("'graph' or 'digraph'")
        self._name = "" if tokens.current == "{" else self._parse_id()
        self._parse_block(self._root, 1)
        tokens.skip_token(";")

    def build_graph(self, id: str) -> Graph:
        if any("weight" in edge.attributes for edge in self._edges):
            for source, target, attributes, _ in self._edges:
                try:
                    attributes["weight"] = float(attributes.get("weight") or 1)
                except ValueError:
                    raise ValueError(
                        f"edge {source!r} {target!r}, attribute 'weight': expected a number, "
                        f"found {attributes['weight']!r:.40}"
                    ) from None
        graph = build_from_elements(id, list(self._nodes.items()), self._edges, self._is_directed)
        graph.metadata = ({"name": self._name} if self._name else {}) | self._root.own_attributes["graph"]
        return graph

    def _parse_block(self, scope: _Scope, depth: int) -> None:
        check_depth(depth)
        self._tokens.expect_token("{")
        while not self._tokens.skip_token("}"):
            if not self._tokens.skip_token(";"):
                self._parse_statement(scope, depth)

    def _parse_statement(self, scope: _Scope, depth: int) -> None:
        tokens = self._tokens
        if (domain := tokens.current.lower()) in scope.own_attributes:
            tokens.pop_token()
            if tokens.current != "[":
                raise tokens.build_error("'['")
            scope.own_attributes[domain] |= self._parse_attributes()
            _check_attribute_count(scope.own_attributes[domain])
            return
        first_id = None if self._is_at_subgraph() else self._parse_id()
        if first_id is not None and tokens.skip_token("="):
            scope.own_attributes["graph"][first_id] = self._parse_id()
            return
        operands = [self._parse_operand(scope, depth, first_id)]
        while tokens.current in ("->", "--"):
            tokens.expect_token("->" if self._is_directed else "--")
            operands.append(
                self._parse_operand(scope, depth, None if self._is_at_subgraph() else self._parse_id())
            )
        attributes = self._parse_attributes()
        if len(operands) == 1 and first_id is not None:
            for node, _ in _list_endpoints(operands[0]):
                self._nodes[node] |= attributes
        for tails, heads in pairwise(map(_list_endpoints, operands) if len(operands) > 1 else ()):
            self._add_edges(tails, heads, scope.get_defaults("edge"), attributes)

    def _parse_operand(self, scope: _Scope, depth: int, node: str | None) -> _Scope | list[_Endpoint]:
        """Parse a subgraph if `node` is None, and otherwise the rest of a list of nodes."""
        if node is None:
            subgraph = _Scope(scope)
            if self._skip_keyword("subgraph") and self._tokens.current != "{":
                subgraph = scope.subgraphs.setdefault(self._parse_id(), subgraph)
            self._parse_block(subgraph, depth + 1)
            return subgraph
        endpoints = []
        while True:
            self._add_node(node, scope)
            port = []
            while self._tokens.skip_token(":"):
                port.append(self._parse_id())
            endpoints.append((node, ":".join(port)))
            if not self._tokens.skip_token(","):
                return endpoints
            node = self._parse_id()

    def _add_node(self, node: str, scope: _Scope) -> None:
        if node not in self._nodes:
            self._nodes[node] = scope.get_defaults("node")
            check_size("the graph", len(self._nodes))
        while scope.parent and node not in scope.nodes:
            scope.nodes[node] = None
            scope = scope.parent

    def _add_edges(
        self, tails: list[_Endpoint], heads: list[_Endpoint], defaults: Attributes, attributes: Attributes
    ) -> None:
        self._visited_pairs += len(tails) * len(heads) or len(tails) + len(heads)
        check_size("the graph", 0, self._visited_pairs)
        for (tail, tail_port), (head, head_port) in product(tails, heads):
            row = defaults | attributes
            if self._is_strict or "key" in attributes:  # the statement may update an existing edge
                pair = (tail, head) if self._is_directed else (min(tail, head), max(tail, head))
                identity = (*pair, None if self._is_strict else attributes["key"])
                if (existing := self._unique_edges.get(identity)) is not None:
                    existing |= attributes
                    continue
                self._unique_edges[identity] = row
            if tail_port:
                row["tailport"] = tail_port
            if head_port:
                row["headport"] = head_port
            self._edges.append(Edge(tail, head, row, self._is_directed))

    def _parse_attributes(self) -> Attributes:
        tokens, attributes = self._tokens, {}
        while tokens.skip_token("["):
            while not tokens.skip_token("]"):
                name = self._parse_id()
                attributes[name] = self._parse_id() if tokens.skip_token("=") else "true"
                if tokens.current in (",", ";"):
                    tokens.pop_token()
        _check_attribute_count(attributes)
        return attributes

    def _parse_id(self) -> str:
        tokens = self._tokens
        if _BARE_ID.fullmatch(tokens.current) and tokens.current.lower() not in _KEYWORDS:
            return tokens.pop_token()
        if _HTML_ID.fullmatch(tokens.current):
            return tokens.pop_token()[1:-1]
        pieces: list[str] = []
        while not pieces or tokens.skip_token("+"):
            if not _QUOTED_ID.fullmatch(tokens.current):
                raise tokens.build_error("an identifier, a number or a quoted string")
            pieces.append(_ESCAPE.sub(r"\1\2", tokens.pop_token()[1:-1]))
        return "".join(pieces)

    def _is_at_subgraph(self) -> bool:
        return self._tokens.current.lower() in ("{", "subgraph")

    def _skip_keyword(self, keyword: str) -> bool:
        return self._tokens.current.lower() == keyword and bool(self._tokens.pop_token())


def _check_attribute_count(attributes: Attributes) -> None:
    """Check the limit before `attributes` are copied to many nodes or edges."""
    if len(attributes) > MAX_ATTRIBUTES:
        raise LimitExceeded(f"an element has {len(attributes):,} attributes; the limit is {MAX_ATTRIBUTES:,}")


def _list_endpoints(operand: _Scope | list[_Endpoint]) -> list[_Endpoint]:
    return [(node, "") for node in operand.nodes] if isinstance(operand, _Scope) else operand
