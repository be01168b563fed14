"""Export of molecules as tab-delimited SMILES, with a header and a column per metadata field."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import orjson

from indexer.errors import InvalidInput
from indexer.formats.molecules.export import format_fields, get_required_smiles
from indexer.formats.source import translate_parser_errors
from indexer.graph.graph import Graph


def write_graphs(graphs: Iterable[Graph], path: Path) -> None:
    """The header is known last, so the rows are buffered on disk."""
    names = dict.fromkeys(["smiles", "id"])
    with (
        tempfile.TemporaryFile(dir=path.parent) as spool,
        path.open("w", encoding="utf-8", newline="\n") as stream,
    ):
        for graph in graphs:
            with translate_parser_errors(graph.name):
                row = _format_row(graph)
            names |= dict.fromkeys(row)
            spool.write(orjson.dumps(row) + b"\n")
        spool.seek(0)
        stream.write("\t".join(names) + "\n")
        for row in map(orjson.loads, spool):
            stream.write("\t".join(row.get(name, "") for name in names) + "\n")


def _format_row(graph: Graph) -> dict[str, str]:
    fields = {
        "source_id" if name.lower() == "id" else name: text for name, text in format_fields(graph).items()
    }
    row = {"smiles": get_required_smiles(graph), "id": graph.id} | fields
    for name, text in row.items():
        if not {"\t", "\n", "\r"}.isdisjoint(name + text):
            raise InvalidInput(
                f"field {name!r} has a tab or a line break, which a SMILES file cannot hold; use sdf"
            )
    return row
