"""gSpan's transactions: `t # ID`, then lines of `v NODE LABEL` and `e NODE NODE LABEL`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from indexer.formats.build import build_from_endpoints
from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart
from indexer.formats.text import TextRecord, batch_text_records, split_records
from indexer.graph.graph import Graph


def read_parts(file: File, options: ReadOptions) -> Iterator[DeferredPart]:
    parse = partial(_parse_transaction, bool(options.directed))
    return batch_text_records(file, _split_transactions(file), parse, characters_per_element=9)


def _split_transactions(file: File) -> Iterator[TextRecord]:
    """Yield each transaction without its leading `t`. `t # -1` terminates a file."""
    for line_number, text in split_records(file, "\nt"):
        if line_number == file.first_line:
            if all(line.strip()[:1] in "#%" for line in text.splitlines()) and not text.startswith(" #"):
                continue
            text = text.removeprefix("t")
        if text.split(None, 2) not in (["#", "-1"], ["-1"]):
            yield line_number, text


def _parse_transaction(directed: bool, text: str, default_id: str) -> Graph:
    """Parse a transaction. Its number is unique only within the file, so the id includes the file name."""
    header, *lines = text.split("\n")
    rows = [fields for line in lines if (fields := line.split()) and fields[0][0] not in "#%x"]
    nodes = [row for row in rows if row[0] == "v" and len(row) == 3]
    edges = [row for row in rows if row[0] == "e" and len(row) in (3, 4)]
    if not header[:1].isspace() and header[:1] not in "#":
        raise ValueError(f"expected a line such as 't # 0', found {header!r:.40}")
    if len(nodes) + len(edges) < len(rows):
        invalid = next(row for row in rows if (row[0], len(row)) not in (("v", 3), ("e", 3), ("e", 4)))
        raise ValueError(f"expected 'v NODE LABEL' or 'e NODE NODE LABEL', found {' '.join(invalid)!r:.40}")
    _, node_ids, labels = zip(*nodes, strict=True) if nodes else ((), (), ())
    sources, targets = [row[1] for row in edges], [row[2] for row in edges]
    edge_attributes: dict[str, list[Any]] = {"label": [row[3] if len(row) == 4 else "" for row in edges]}
    header_fields = header.replace("#", " ").split()
    id = f"{default_id.rpartition('/')[0]}/{header_fields[0]}" if header_fields else default_id
    graph = build_from_endpoints(id, sources, targets, edge_attributes, directed, list(node_ids))
    graph.node_attributes, graph.categorical, graph.named = {"label": list(labels)}, True, bool(header_fields)
    return graph
