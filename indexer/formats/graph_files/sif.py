"""Cytoscape's simple interaction format: lines of `SOURCE INTERACTION TARGET...`, or of one node."""

from collections.abc import Iterator
from itertools import chain, islice

from indexer.formats.build import build_from_endpoints
from indexer.formats.files import File
from indexer.formats.graph_files.edgelist import are_node_names
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.formats.tables.edgetable import find_endpoint_columns
from indexer.formats.tables.rows import find_column
from indexer.formats.text import split_fields
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size

_SAMPLE_ROWS = 1_000
_INTERACTION_COLUMNS = ("interaction", "interaction_type", "relationship", "relation", "type")


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(file.origin, _parse_graph, file.read_text(), file.name, bool(options.directed))


def _parse_graph(text: str, id: str, directed: bool) -> Graph:
    rows = _split_rows(text)
    head = list(islice(rows, _SAMPLE_ROWS))
    if not head:
        raise ValueError("the file has no nodes")
    if _is_header(head[0], head[1:]) and len(header := head.pop(0)) > 3:
        raise ValueError(
            f"the header {' '.join(header)!r:.80} has more than SIF's three columns; pass --format csv"
        )
    nodes: dict[str, None] = {}
    sources: list[str] = []
    targets: list[str] = []
    interactions: list[str] = []
    for fields in chain(head, rows):
        nodes |= dict.fromkeys([fields[0], *fields[2:]])
        targets += fields[2:]
        sources += fields[:1] * (len(fields) - 2)
        interactions += fields[1:2] * (len(fields) - 2)
        check_size("the graph", len(nodes), len(targets))
    return build_from_endpoints(id, sources, targets, {"interaction": interactions}, directed, list(nodes))


def _split_rows(text: str) -> Iterator[list[str]]:
    lines = list(map(str.strip, text.split("\n")))
    delimiter = "\t" if any("\t" in line for line in lines) else ""  # with tabs, names may contain spaces
    for line_number, line in enumerate(lines, 1):
        if line and line[:2].rstrip() != "#":
            fields = split_fields(line, delimiter)
            if len(fields) in (0, 2) or "" in fields or "\t\t" in line:
                raise ValueError(
                    f"line {line_number}: expected SOURCE INTERACTION TARGET, found {line!r:.60}"
                )
            yield fields


def _is_header(first: list[str], rest: list[list[str]]) -> bool:
    """SIF has no header, but CARNIVAL, Pathway Commons and data frames write one."""
    if len(first) < 3 or any(first[1] in fields[1:2] for fields in rest):
        return False
    has_names = find_endpoint_columns(first[:3], ReadOptions()) or find_column(
        first[1:2], None, _INTERACTION_COLUMNS
    )
    nodes = (node for fields in rest for node in (fields[0], *fields[2:3]))
    return bool(rest and has_names) and not are_node_names((first[0], first[2]), nodes)
