"""Export of molecules as SDF with 2D coordinates. The title is the id, and the fields are the metadata."""

import re
from collections.abc import Iterable
from pathlib import Path

from indexer.errors import InvalidInput
from indexer.formats.molecules import toolkit
from indexer.formats.molecules.export import format_fields, get_required_smiles
from indexer.formats.source import translate_parser_errors
from indexer.graph.graph import Graph

_INVALID_TITLE = re.compile(r"[\r\n]|^\$\$\$\$")
_INVALID_NAME = re.compile(r"[<>\r\n]|^$")
_TERMINATOR = re.compile(r"(?:^|[\r\n])\$\$\$\$|\r|\n[ \t]*\n")  # of a record or a field


def write_graphs(graphs: Iterable[Graph], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        for graph in graphs:
            with translate_parser_errors(graph.name):
                record = _format_record(graph)
            stream.write(record)


def _format_record(graph: Graph) -> str:
    if _INVALID_TITLE.search(graph.id):
        raise InvalidInput("an SDF title cannot hold a line break or start with $$$$; use jsonl or parquet")
    lines = [graph.id + toolkit.generate_mol_block(get_required_smiles(graph))]
    for name, text in format_fields(graph).items():
        if _INVALID_NAME.search(name) or _TERMINATOR.search(text.strip()):
            raise InvalidInput(
                f"field {name!r}: SDF cannot hold < or > in a name, or a blank or $$$$ line in a value; "
                "use jsonl or parquet"
            )
        lines.append(f">  <{name}>\n{text.strip()}\n\n")
    return "".join(lines) + "$$$$\n"
