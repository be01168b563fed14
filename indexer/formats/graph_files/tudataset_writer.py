"""Export to TUDataset. Graph ids, and whatever its files of numbers cannot hold, go in side files."""

import pickle
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from indexer.errors import InvalidInput
from indexer.formats.graph_files.tudataset import ATTRIBUTE_BY_FILE, EXTRAS_FILE, convert_rows, get_domain
from indexer.formats.source import translate_parser_errors
from indexer.graph import values
from indexer.graph.graph import AttributeColumns, Graph


class _ColumnWriter:
    """Formats one optional file, which is written only if every node, edge or graph has a row of one kind."""

    def __init__(self, kind: str) -> None:
        self.kind, self.attribute, self.domain = kind, ATTRIBUTE_BY_FILE[kind], get_domain(kind)
        self.codes: dict[str, int] = {}
        self._shapes: set[Any] = set()

    def observe_column(self, columns: AttributeColumns, size: int) -> None:
        """Record the kind of a graph's values. All graphs are observed before any is formatted."""
        if size and len(self._shapes) < 2:
            column = columns.get(self.attribute, [values.ABSENT])
            is_complete = all(value is not values.ABSENT for value in column)
            self._shapes.add(self._encode_values(column)[0] if is_complete else values.ABSENT)

    @property
    def is_written(self) -> bool:
        return len(self._shapes) == 1 and values.ABSENT not in self._shapes

    def pop_lines(self, columns: AttributeColumns, size: int) -> list[str]:
        """Return a graph's lines, and remove the column from `columns` if they represent it exactly."""
        if not size:
            return []
        column = columns[self.attribute]
        rows = self._encode_values(column)[1]
        if values.dumps(convert_rows(self.kind, rows)) == values.dumps(column):
            del columns[self.attribute]
        return [f"{str(row)[1:-1]}\n" for row in rows.tolist()]

    def _encode_values(self, column: list[Any]) -> tuple[Any, Any]:
        """Return the kind of the values and their rows of numbers. Labels other than integers get codes."""
        is_label = self.kind.endswith("labels")
        try:
            rows = np.array(column, None if is_label else float).reshape(len(column), -1)
            if rows.size and (not is_label or rows.dtype.kind == "i"):
                return rows.shape[1], rows
        except TypeError, ValueError:
            pass
        if not is_label:
            return values.ABSENT, None
        return str, np.array([[self.codes.setdefault(str(value), len(self.codes))] for value in column])


def write_graphs(graphs: Iterable[Graph], directory: Path) -> None:
    """Which files can hold their attribute is known last, so the graphs are buffered on disk."""
    writers, graph_count = [_ColumnWriter(kind) for kind in ATTRIBUTE_BY_FILE], 0
    with tempfile.TemporaryFile(dir=directory.parent) as spool:
        for graph in graphs:
            if graph.directed or graph.multigraph:
                raise InvalidInput(
                    f"{graph.name}: TUDataset holds no direction or parallel edges; use jsonl or parquet"
                )
            columns, sizes = _copy_columns(graph)
            with translate_parser_errors(graph.name):
                for writer in writers:
                    writer.observe_column(columns[writer.domain], sizes[writer.domain])
                pickle.dump(graph, spool)
            graph_count += 1
        spool.seek(0)
        spooled_graphs = (pickle.load(spool) for _ in range(graph_count))
        _write_files(spooled_graphs, directory, [writer for writer in writers if writer.is_written])


def _copy_columns(graph: Graph) -> tuple[dict[str, AttributeColumns], dict[str, int]]:
    """Return the attribute columns and the element count of each domain."""
    columns = {
        "node": dict(graph.node_attributes),
        "edge": dict(graph.edge_attributes),
        "graph": {name: [value] for name, value in graph.metadata.items()},
    }
    return columns, {"node": graph.node_count, "edge": len(graph.edges), "graph": 1}


def _write_files(graphs: Iterable[Graph], directory: Path, writers: list[_ColumnWriter]) -> None:
    directory.mkdir()
    node_offset, has_extras = 0, False
    with ExitStack() as stack:
        streams: dict[str, IO[str]] = {}

        def append_lines(kind: str, lines: Iterable[str]) -> None:
            if kind not in streams:
                path = directory / f"{directory.name}_{kind}.txt"
                streams[kind] = stack.enter_context(path.open("w", encoding="utf-8", newline="\n"))
            streams[kind].write("".join(lines))

        append_lines("A", ())
        append_lines("graph_indicator", ())
        for number, graph in enumerate(graphs, 1):
            with translate_parser_errors(graph.name):
                lines_by_file = _format_graph(graph, number, node_offset, writers)
            for kind, lines in lines_by_file.items():
                append_lines(kind, lines)
            node_offset += graph.node_count
            has_extras |= lines_by_file[EXTRAS_FILE] != ["{}\n"]
        for writer in writers:
            if writer.codes:
                legend = (f"\t{code}\t{label}\n" for label, code in writer.codes.items())
                append_lines("label_readme", [f"{writer.domain.title()} labels:\n", *legend])
    if not has_extras:
        (directory / f"{directory.name}_{EXTRAS_FILE}.txt").unlink(missing_ok=True)


def _format_graph(
    graph: Graph, number: int, node_offset: int, writers: list[_ColumnWriter]
) -> dict[str, list[str]]:
    """Return a graph's lines by kind of file. Each edge is written once in each direction."""
    edges = (graph.edges.astype(np.int64) + node_offset + 1).tolist()
    files = {
        "A": [f"{source}, {target}\n{target}, {source}\n" for source, target in edges],
        "graph_indicator": [f"{number}\n"] * graph.node_count,
        "graph_ids": [f"{orjson.dumps(graph.id).decode()}\n"],
    }
    remaining, sizes = _copy_columns(graph)
    for writer in writers:
        if lines := writer.pop_lines(remaining[writer.domain], sizes[writer.domain]):
            files[writer.kind] = [2 * line for line in lines] if writer.domain == "edge" else lines
    extras = {
        "categorical": graph.categorical and not any(writer.attribute == "label" for writer in writers),
        "node_ids": graph.node_ids,
        "node_attributes": graph.node_count and remaining["node"],
        "edge_attributes": edges and remaining["edge"],
        "metadata": {name: value for name, (value,) in remaining["graph"].items()},
    }
    files[EXTRAS_FILE] = [
        f"{values.dumps({key: value for key, value in extras.items() if value}).decode()}\n"
    ]
    return files
