"""Edge lists: one graph, one edge per line, as `SOURCE TARGET`, then a weight or networkx's `{...}`."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import pyarrow as pa

from indexer.formats.build import build_from_endpoints
from indexer.formats.files import File
from indexer.formats.graph_files.python_literals import parse_dictionary
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.formats.tables import cells
from indexer.formats.tables.edgetable import find_endpoint_columns
from indexer.formats.tables.rows import column_to_list, normalize_column_names
from indexer.formats.text import TextRecord, is_number, split_fields, split_records
from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns
from indexer.graph.limits import MAX_EDGES

_SAMPLE_ROWS = 1_000
_TRAILING_COMMENT = re.compile(r"\s#(\s.*)?$")  # a `#` inside an id is part of it
_DICTIONARY = re.compile(r"""(?<![^\s,;])\{\s*+(?:['"].*|\d+:.*)?\}$""")
_QUOTED_FIELD = re.compile(r'"[^"]*"')
_FINAL_NUMBER = re.compile(r"(?<!\d)\d++$")
_ID_HEADER = re.compile(r"\w+(Id|ID|_id) \w+(Id|ID|_id)|(?P<stem>[A-Za-z_]{3,})[1aA] (?P=stem)[2bB]")
_ROLE_HEADERS = frozenset(
    (
        *("left right", "head tail", "tail head", "start end", "parent child", "child parent"),
        *("caller callee", "citing cited", "cited citing", "follower followee", "sender receiver"),
        *("origin destination", "user item", "row col", "row column"),
    )
)
_MAX_ROWS_BELOW_NAMED_EDGE = 9
_KONECT_HEADER = re.compile(r"%\s*(bip|sym|asym)\b")
_DEFAULT_COLUMNS = ["source", "target", "weight"]

type Row = tuple[int, list[str]]


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    graph = _parse_file(file, options)
    yield parse_record(file.origin, lambda: graph)


def split_rows(lines: Iterable[TextRecord]) -> Iterator[Row]:
    """Split lines at the first line's delimiter: a semicolon, a comma, or else tabs or spaces."""
    delimiter = ""
    for line_number, text in lines:
        text = text.strip()
        if not text or text[0] in "#%":
            continue
        dictionary = []
        if text[-1] == "}" and (match := _DICTIONARY.search(text)):
            text, dictionary = text[: match.start()].rstrip(), [match[0]]
        elif "#" in text:
            text = _TRAILING_COMMENT.sub("", text).rstrip()
        delimiter = delimiter or _detect_delimiter(text)
        if delimiter != " ":
            fields = split_fields(text, delimiter)
        elif "\t" in text and " " in text and not all(map(is_number, text.split())):
            fields = split_fields(text, "\t")
        else:
            fields = split_fields(text) if '"' in text else text.split()
        yield line_number, fields + dictionary


def _detect_delimiter(line: str) -> str:
    """A comma or a semicolon after the second space belongs to an attribute, such as the weight `1,5`."""
    start = "".join(_QUOTED_FIELD.sub('""', line).split()[:2])
    return next((mark for mark in ";," if mark in start and "\t" not in line), " ")


def are_node_names(names: Collection[str], nodes: Iterable[str]) -> bool:
    """Return whether `names`, which could head a table, occur among `nodes`. `node1` matches `node7` too."""
    patterns = {_FINAL_NUMBER.sub("0", name) for name in names}
    return any(_FINAL_NUMBER.sub("0", node) in patterns for node in nodes)


def _parse_file(file: File, options: ReadOptions) -> Graph:
    lines = split_records(file)
    first_line = next(lines, (1, ""))
    if first_line[1].lstrip("%").lower().startswith("matrixmarket"):
        raise ValueError("line 1: this is a Matrix Market file; pass --format mtx")
    konect_kind = match[1] if (match := _KONECT_HEADER.match(first_line[1])) else None
    rows = split_rows(chain([first_line], lines))
    if not (head := list(islice(rows, _SAMPLE_ROWS))):
        raise ValueError("the file has no edges")
    if options.columns:
        names = normalize_column_names(options.columns.split(","))
    elif konect_kind:
        names = [*_DEFAULT_COLUMNS, "time"][: max(len(head[0][1]), 2)]
    else:
        names = _pop_column_names(head, options)
    if (endpoint_columns := find_endpoint_columns(names, options)) is None:
        raise ValueError(f"the columns {', '.join(names)} do not include a source and a target")
    columns = _collect_columns(chain(head, rows), names)
    sources, targets = map(columns.pop, endpoint_columns)
    for target in filter(_DICTIONARY.match, targets[:_SAMPLE_ROWS]):  # networkx's multiline adjacency list
        raise ValueError(f"expected a source and a target before the attributes {target!r:.60}")
    if konect_kind == "bip":  # each side numbers its nodes from 1
        sources, targets = [f"left:{node}" for node in sources], [f"right:{node}" for node in targets]
    directed = konect_kind == "asym" if konect_kind else bool(options.directed)
    attributes = _convert_attributes(columns, options)
    graph = build_from_endpoints(file.name, sources, targets, attributes, directed)
    if konect_kind == "bip":
        graph.node_attributes["bipartite"] = [int(node.startswith("right")) for node in graph.nodes]
    return graph


def _pop_column_names(head: list[Row], options: ReadOptions) -> list[str]:
    """Return the column names, and remove the first row if it can only be a header."""
    (line_number, first), *rest = head
    if endpoint_columns := find_endpoint_columns(first, options):
        is_requested = options.source_column or options.target_column
        nodes = (node for _, fields in rest if fields != first for node in fields[:2])
        if is_requested or not (first[:2] == ["u", "v"] or are_node_names(endpoint_columns, nodes)):
            head[:] = [row for row in rest if row[1] != first]
            return normalize_column_names(first)
    if len(first) not in (2, 3):
        raise ValueError(
            f"line {line_number}: expected a source, a target and an optional weight, found "
            f"{' '.join(first)!r:.60}; pass --columns to name more columns"
        )
    other_rows = [fields for _, fields in rest]
    if rest and _is_unnamed_header(first, other_rows):
        del head[0]
    elif len(rest) > _MAX_ROWS_BELOW_NAMED_EDGE and _is_text_above_integers(first, other_rows):
        raise ValueError(
            f"line {line_number}: {' '.join(first)!r:.60} may be a header or an edge; pass --source-column "
            "and --target-column for a header, or --columns source,target for an edge"
        )
    return _DEFAULT_COLUMNS[: len(first)]


def _is_unnamed_header(first: list[str], rest: list[list[str]]) -> bool:
    """Return whether `first` is text above weights, or names such as `userId` or `left` above integers."""
    if any(map(is_number, first)) or any(not {*first[:2]}.isdisjoint(fields[:2]) for fields in rest):
        return False
    if len(first) == 3:
        has_weights = all(len(fields) == 3 and is_number(fields[2]) for fields in rest)
        return has_weights and not cells.is_special_number(first[2])
    names = " ".join(first)
    has_role_names = names.lower() in _ROLE_HEADERS or bool(_ID_HEADER.fullmatch(names))
    return has_role_names and _is_text_above_integers(first, rest)


def _is_text_above_integers(first: list[str], rest: list[list[str]]) -> bool:
    return not any(map(is_number, first)) and all(field.isdecimal() for row in rest for field in row[:2])


def _collect_columns(rows: Iterable[Row], names: list[str]) -> dict[str, list[str]]:
    all_fields: list[str] = []
    for line_number, fields in islice(rows, MAX_EDGES + 1):
        if len(fields) != len(names):
            raise ValueError(
                f"line {line_number}: expected {' '.join(names)}, found {' '.join(fields)!r:.60}"
            )
        all_fields += fields
    return {name: all_fields[index :: len(names)] for index, name in enumerate(names)}


def _convert_attributes(columns: dict[str, list[str]], options: ReadOptions) -> AttributeColumns:
    attributes: AttributeColumns = {}
    for name, texts in columns.items():
        if all(text.endswith("}") for text in texts):
            dictionaries = {text: parse_dictionary(text) for text in set(texts)}
            attributes |= rows_to_columns([dictionaries[text] for text in texts])
            continue
        column = cells.convert_column(name, pa.chunked_array([texts], pa.string()), options.decimal)
        # Text in place of a weight is a sign of another layout: names with spaces, or the target last.
        is_text_weight = name == "weight" and column.type == pa.string() and not options.columns
        if is_text_weight and (index := cells.find_non_number(column, options.decimal, allow_null=True)) >= 0:
            raise ValueError(
                f"edge {index + 1}, attribute 'weight': expected a number, found {texts[index]!r:.40}; pass "
                "--columns, such as source,target,label, or delimit names that contain spaces with tabs"
            )
        attributes[name] = column_to_list(column)
    return attributes
