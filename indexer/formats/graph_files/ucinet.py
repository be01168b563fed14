"""UCINET's DL: full and half matrices, edge lists and node lists, with one or two modes.

Every layout describes a matrix, so a one-mode network is undirected if it is symmetric.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from indexer.formats.build import has_repeated_edges, validate_json_graph
from indexer.formats.files import File
from indexer.formats.matrix import from_entries
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.formats.text import parse_number
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size

_FIELD = re.compile(r'"([^"\n]*)"|([^\s,]+)')
_DATA_KEYWORD = re.compile(r"(?i)\bdata\s*:")
_LABEL_KEYWORD = re.compile(r"(?i)\b(?:(row|col|column|matrix|level)[ \t]+)?labels\s*(?::|(embedded)\b:?)")
_SETTING = re.compile(r"(?i)[\s,]*+(?:(n|nr|nc|nm|format|diagonal)\b[\s=:,]*+([\w-]+)|(embedded)\b:?)")
_LAYOUTS = {
    **{name: name for name in ("fullmatrix", "upperhalf", "lowerhalf", "edgelist1", "edgelist2")},
    **{name: name for name in ("nodelist1", "nodelist2")},
    "fm": "fullmatrix",
    "uh": "upperhalf",
    "lh": "lowerhalf",
    "el1": "edgelist1",
    "el2": "edgelist2",
    "nl1": "nodelist1",
    "nl2": "nodelist2",
    "edgelist": "edgelist1",
    "nodelist": "nodelist1",
}

type _Line = tuple[int, list[str]]
type _Entries = dict[tuple[int, int], float]


class _Axis:
    """The nodes of the rows or the columns. Labels are case-insensitive."""

    def __init__(self, size: int, labels: list[str], is_embedded: bool) -> None:
        self.size, self.is_embedded = size, is_embedded
        self.labels: list[str] = []
        self._indices: dict[str, int] = {}
        for label in labels:
            if self._index_label(label) != len(self.labels) - 1:
                raise ValueError(f"label {label!r} is listed twice")

    def parse_node(self, field: str) -> int:
        if self.is_embedded:
            return self._index_label(field)
        if not field.isdecimal() or not 1 <= int(field) <= self.size:
            raise ValueError(f"{field!r:.40} is not a node from 1 to {self.size}")
        return int(field) - 1

    def list_node_ids(self) -> list[str | int]:
        return [*self.labels, *range(len(self.labels) + 1, self.size + 1)]

    def _index_label(self, label: str) -> int:
        if (index := self._indices.setdefault(label.lower(), len(self.labels))) == len(self.labels):
            if index == self.size:
                raise ValueError(f"label {label!r:.40} exceeds the declared count of {self.size}")
            self.labels.append(label)
        return index


@dataclass
class _Header:
    rows: _Axis
    columns: _Axis
    """The same object as `rows` in a one-mode network."""
    layout: str
    has_diagonal: bool
    relation_count: int
    relation_names: list[str]


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(file.origin, _parse_graph, file.read_text(), file.name, options.directed)


def _parse_graph(text: str, id: str, directed: bool | None) -> Graph:
    if text.lstrip()[:2].lower() != "dl" or not (match := _DATA_KEYWORD.search(text)):
        raise ValueError("expected 'DL', a header, and 'DATA:'")
    header = _parse_header(text[: match.start()].lstrip()[2:])
    lines = enumerate(
        map(_split_fields, text[match.end() :].split("\n")), text.count("\n", 0, match.end()) + 1
    )
    parse = _parse_lists if "list" in header.layout else _parse_matrices
    relations = parse(header, [line for line in lines if line[1]])
    if len(relations) != header.relation_count:
        raise ValueError(f"expected {header.relation_count:,} matrices, found {len(relations):,}")
    return _build_graph(id, header, relations, directed)


def _split_fields(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _FIELD.findall(text)]


def _parse_header(text: str) -> _Header:
    first, *rest = _LABEL_KEYWORD.split(text)
    settings = _parse_settings(first)
    labels: dict[str, list[str]] = {}
    for kind, embedded, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        kind = (kind or "").lower()[:3]
        if embedded:
            settings |= {f"{kind}embedded": ""} | _parse_settings(body)
        else:
            body, *trailing = re.split(r"(?im)^(?=[ \t]*(?:format|diagonal)\b[ \t]*[=:])", body, maxsplit=1)
            labels[kind], settings = _split_fields(body), settings | _parse_settings("".join(trailing))
    if (layout := _LAYOUTS.get(settings.get("format", "fullmatrix"))) is None:
        raise ValueError(f"FORMAT {settings['format']!r} is not supported")
    counts = [
        settings.get("nr", settings.get("n", "")),
        settings.get("nc", settings.get("n", "")),
        settings.get("nm", "1"),
    ]
    if not all(count.isdecimal() and int(count) for count in counts):
        raise ValueError("the header must give N, or NR and NC, and any NM as positive integers")
    row_count, column_count, relation_count = map(int, counts)
    row_labels, column_labels = (labels.get(kind, labels.get("", [])) for kind in ("row", "col"))
    has_two_modes = (
        layout.endswith("2")
        or row_count != column_count
        or (row_labels and column_labels and row_labels != column_labels)
        or ("n" not in settings and not (row_labels and row_labels == column_labels))
    )
    check_size("the graph", row_count + column_count * bool(has_two_modes))
    if has_two_modes and layout.endswith(("half", "1")):
        raise ValueError(f"FORMAT {layout} requires N, with the same labels for rows and columns")
    is_row_embedded, is_column_embedded = (
        bool({"embedded", f"{kind}embedded"} & settings.keys()) for kind in ("row", "col")
    )
    if has_two_modes:
        rows = _Axis(row_count, row_labels, is_row_embedded)
        columns = _Axis(column_count, column_labels, is_column_embedded)
    elif is_row_embedded != is_column_embedded:
        raise ValueError("with N, labels must be embedded for both rows and columns or for neither")
    else:
        rows = columns = _Axis(row_count, row_labels or column_labels, is_row_embedded)
    has_diagonal = settings.get("diagonal", "present") not in ("absent", "no")
    return _Header(
        rows, columns, layout, has_diagonal, relation_count, labels.get("mat", labels.get("lev", []))
    )


def _parse_settings(text: str) -> dict[str, str]:
    settings, offset = {}, 0
    while match := _SETTING.match(text, offset):
        settings[(match[1] or match[3]).lower()], offset = (match[2] or "").lower(), match.end()
    if rest := text[offset:].strip(", \t\n"):
        raise ValueError(f"expected N, NR, NC, NM, FORMAT, DIAGONAL or LABELS, found {rest!r:.40}")
    return settings


def _parse_lists(header: _Header, lines: list[_Line]) -> list[_Entries]:
    """Parse edge or node lists, whose relations are separated by `!`. Repeated entries add up."""
    relations: list[_Entries] = [{}]
    is_edge_list = header.layout.startswith("edge")
    for line_number, fields in lines:
        if fields in (["!"], ["|"]):
            relations.append({})
            continue
        try:
            if is_edge_list and len(fields) > 3:
                raise ValueError(f"expected a source, a target and a weight, found {' '.join(fields)!r:.60}")
            source = header.rows.parse_node(fields[0])
            weight = parse_number(fields.pop()) if is_edge_list and len(fields) == 3 else 1.0
            for target in map(header.columns.parse_node, fields[1:]):
                relations[-1][source, target] = relations[-1].get((source, target), 0.0) + weight
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None
    return relations[:-1] if len(relations) > header.relation_count and not relations[-1] else relations


def _parse_matrices(header: _Header, lines: list[_Line]) -> list[_Entries]:
    """Parse full or half matrices, in which line breaks have no meaning."""
    fields = [(line_number, field) for line_number, line in lines for field in line if field != "!"]
    remaining, relations = iter(fields), []
    rows, columns = header.rows, header.columns
    line_number = 0

    def pop_field() -> str:
        nonlocal line_number
        for line_number, field in islice(remaining, 1):  # noqa: B007 (named in errors)
            return field
        raise ValueError("the matrix has fewer values than the header declares")

    try:
        for _ in range(min(header.relation_count, len(fields) + 1)):
            entries: _Entries = {}
            targets = (
                [columns.parse_node(pop_field()) for _ in range(columns.size)]
                if columns.is_embedded
                else None
            )
            for row in range(rows.size):
                source = rows.parse_node(pop_field()) if rows.is_embedded else row
                start = row if header.layout == "upperhalf" else 0
                for column in range(start, row + 1 if header.layout == "lowerhalf" else columns.size):
                    if (column != row or header.has_diagonal) and (weight := parse_number(pop_field())):
                        target = targets[column] if targets else column
                        entries[source, target] = weight
                        if header.layout != "fullmatrix":
                            entries[target, source] = weight
            relations.append(entries)
        for line_number, _ in islice(remaining, 1):  # noqa: B007
            raise ValueError("the matrix has more values than the header declares")
    except ValueError as error:
        raise ValueError(f"line {line_number}: {error}") from None
    return relations


def _build_graph(id: str, header: _Header, relations: list[_Entries], directed: bool | None) -> Graph:
    node_ids, column_offset = header.rows.list_node_ids(), 0
    if header.columns is not header.rows:
        column_offset, column_ids, directed = len(node_ids), header.columns.list_node_ids(), False
        if not set(node_ids).isdisjoint(column_ids):
            node_ids = [f"row:{node}" for node in node_ids]
            column_ids = [f"column:{node}" for node in column_ids]
        node_ids += column_ids

    def build_layer(entries: _Entries, directed: bool | None) -> Graph:
        entries = {pair: weight for pair, weight in entries.items() if weight}
        pairs = np.array(list(entries), np.int32).reshape(-1, 2) + np.array([0, column_offset])
        return from_entries(id, len(node_ids), pairs, np.array(list(entries.values())), directed, node_ids)

    if directed is None:
        directed = any(build_layer(entries, None).directed for entries in relations)
    layers = [build_layer(entries, directed) for entries in relations]
    graph, weights = layers[0], [weight for layer in layers for weight in layer.edge_attributes["weight"]]
    if len(layers) > 1:
        names = (
            header.relation_names if len(header.relation_names) == len(layers) else range(1, len(layers) + 1)
        )
        relation = [name for name, layer in zip(names, layers, strict=True) for _ in layer.edges]
        graph.edges = np.concatenate([layer.edges for layer in layers])
        graph.edge_attributes = {"weight": weights, "relation": relation}
        graph.multigraph = has_repeated_edges(graph.edges, directed)
    if column_offset:
        graph.node_attributes["bipartite"] = [0] * column_offset + [1] * header.columns.size
    return validate_json_graph(graph)
