"""Pajek's networks and projects. networkx's reader skips adjacency lists and misreads two-mode networks."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from indexer.formats.build import Attributes, Edge, build_from_elements
from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.formats.text import is_number, parse_number, split_fields
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size

_NODE_COLUMN_TYPES = {"*partition": int, "*vector": float}
_BLOCK_KEYWORDS = ("*network", "*permutation", "*cluster", "*hierarchy", *_NODE_COLUMN_TYPES)
_EDGE_KEYWORDS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_EDGE_OPTION = re.compile(r"(?i)\[|(?!(nan|inf|infinity)$)[^\W\d]")  # a time interval, or a drawing parameter
_RELATION_HEADER = re.compile(r":\s*(\d+)\s*(.*)")
_RELATION_PREFIX = re.compile(r"(\d+)\s*:\s*(.*)")


class _Section(NamedTuple):
    keyword: str
    line_number: int
    arguments: list[str]
    lines: list[tuple[int, str]]


type _Block = list[_Section]
"""A network, a partition or a vector, with its sections."""


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    """Read each network. In a project of one network, partitions and vectors are node attributes."""
    blocks = _split_blocks(file.read_text())
    networks = [block for block in blocks if block[0].keyword == "*network" and len(block) > 1]
    if not networks:
        raise ValueError("expected a network with a *Vertices line")
    if len(networks) == 1:
        node_columns = [block for block in blocks if block[0].keyword in _NODE_COLUMN_TYPES]
        yield parse_record(file.origin, _build_graph, networks[0], node_columns, file.name)
        return
    for position, network in enumerate(networks, 1):
        origin = f"{file.origin}, line {network[0].line_number}"
        record = parse_record(origin, _build_graph, network, [], f"{file.name}/{position}")
        if isinstance(record, Graph):
            record.named = False
        yield record


def _split_blocks(text: str) -> list[_Block]:
    blocks = [[_Section("*network", 1, [], [])]]
    for line_number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("*"):
            keyword, *arguments = split_fields(line.replace(":", " :", 1) if ":" in line.split()[0] else line)
            if keyword.lower() in _BLOCK_KEYWORDS:
                blocks.append([])
            blocks[-1].append(_Section(keyword.lower(), line_number, arguments, []))
        elif line and line[0] != "%":
            blocks[-1][-1].lines.append((line_number, line))
    return blocks


def _build_graph(network: _Block, node_columns: list[_Block], id: str) -> Graph:
    title, vertices, *edge_sections = network
    counts = vertices.arguments[:2]
    if vertices.keyword != "*vertices" or not counts or not all(map(str.isdecimal, counts)):
        raise ValueError(f"line {vertices.line_number}: expected *Vertices and the node count")
    parser = _NetworkParser(*map(int, counts))
    for section in (vertices, *edge_sections):
        parser.parse_section(section)
    parser.name_relations()
    directed = any("arcs" in section.keyword for section in edge_sections)
    graph = build_from_elements(id, list(parser.nodes.items()), parser.edges, directed)
    graph.metadata = {"name": " ".join(title.arguments)} if title.arguments else {}
    for block in node_columns:
        if len(block[-1].lines) == graph.node_count:
            name = " ".join(block[0].arguments) or block[0].keyword[1:]
            graph.node_attributes[name] = _parse_node_column(block, name)
    return graph


def _parse_node_column(block: _Block, name: str) -> list[float]:
    values = []
    for line_number, line in block[-1].lines:
        try:
            values.append(_NODE_COLUMN_TYPES[block[0].keyword](line.split()[0]))
        except ValueError:
            raise ValueError(f"line {line_number}, attribute {name!r}: invalid value {line!r:.40}") from None
    return values


class _NetworkParser:
    """Collects the nodes and edges of a network. `first_mode_count` is 0 unless it has two modes."""

    def __init__(self, node_count: int, first_mode_count: int = 0) -> None:
        check_size("the graph", node_count)
        self._node_count, self._first_mode_count = node_count, first_mode_count
        self.nodes: dict[int, Attributes] = {node: {} for node in range(1, node_count + 1)}
        self.edges: list[Edge] = []
        self._relation_names: dict[int, str] = {}

    def parse_section(self, section: _Section) -> None:
        line_number, relation = section.line_number, {}
        try:
            if section.lines and section.keyword not in ("*vertices", *_EDGE_KEYWORDS):
                raise ValueError(f"section {section.keyword} is not supported")
            row_count = self._first_mode_count or self._node_count
            if section.keyword == "*matrix" and len(section.lines) != row_count:
                raise ValueError(f"expected {row_count:,} matrix rows, found {len(section.lines):,}")
            if match := _RELATION_HEADER.match(" ".join(section.arguments)):
                relation = {"relation": int(match[1])}
                self._relation_names |= {int(match[1]): match[2]} if match[2] else {}
            for row, (line_number, line) in enumerate(section.lines, 1):  # noqa: B007 (named in errors)
                if section.keyword == "*vertices":
                    self._parse_vertex(split_fields(line))
                elif section.keyword == "*matrix":
                    self._parse_matrix_row(row, line.split(), relation)
                elif ":" in line and (match := _RELATION_PREFIX.match(line)):
                    self._parse_edges(section.keyword, match[2].split(), {"relation": int(match[1])})
                else:
                    self._parse_edges(section.keyword, line.split(), relation)
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None

    def name_relations(self) -> None:
        """Replace each relation's number by its name, if it has one."""
        for edge in self.edges if self._relation_names else ():
            if name := self._relation_names.get(edge.attributes.get("relation", -1)):
                edge.attributes["relation"] = name

    def _parse_node(self, text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= self._node_count:
            raise ValueError(f"{text!r:.40} is not a node from 1 to {self._node_count}")
        return int(text)

    def _parse_vertex(self, fields: list[str]) -> None:
        coordinates = (parse_number(field, "x") for field in takewhile(is_number, fields[2:5]))
        label = {"label": fields[1]} if len(fields) > 1 else {}
        self.nodes[self._parse_node(fields[0])] = label | dict(zip("xyz", coordinates, strict=False))

    def _parse_matrix_row(self, row: int, fields: list[str], relation: Attributes) -> None:
        """In a two-mode network, rows are the first mode's nodes and columns the second's."""
        if len(fields) != (column_count := self._node_count - self._first_mode_count):
            raise ValueError(f"expected {column_count:,} numbers in a matrix row, found {len(fields):,}")
        self.edges += [
            Edge(row, node, {"weight": weight, **relation}, not self._first_mode_count)
            for node, field in enumerate(fields, self._first_mode_count + 1)
            if field != "0" and (weight := parse_number(field))
        ]

    def _parse_edges(self, keyword: str, fields: list[str], relation: Attributes) -> None:
        is_list, directed = keyword.endswith("list"), keyword.startswith("*arcs")
        if len(fields) < (1 if is_list else 2):
            raise ValueError(f"expected a source and a target, found {' '.join(fields)!r:.40}")
        has_weight = not is_list and len(fields) > 2 and not _EDGE_OPTION.match(fields[2])
        source, weight = self._parse_node(fields[0]), parse_number(fields[2]) if has_weight else 1.0
        for target in fields[1:] if is_list else fields[1:2]:
            self.edges.append(
                Edge(source, self._parse_node(target), {"weight": weight, **relation}, directed)
            )
