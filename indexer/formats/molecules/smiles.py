"""Files with one SMILES, CXSMILES or InChI per line, followed by a name or by columns under a header."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from indexer.formats.files import File
from indexer.formats.molecules import table as molecule_table
from indexer.formats.molecules.fast_smiles.batch import SmilesBatch
from indexer.formats.molecules.toolkit import load_toolkit
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart
from indexer.formats.tables import delimited
from indexer.formats.tables.rows import find_column, normalize_column_names
from indexer.formats.tables.text_table import build_table_reader
from indexer.formats.text import ParserFactory, TextRecord, batch_text_records, split_records
from indexer.graph.graph import Graph

_FIELD = re.compile(r"\S+(?: +\|[^|]*\|(?!\S))?")  # with a CXSMILES extension, which may contain spaces
_DECIMAL_FIELD = re.compile(r"(?<!\S)-?\d++\.\d++(?:[eE][-+]?\d+)?(?!\S)")


def read_parts(file: File, options: ReadOptions) -> Iterator[DeferredPart]:
    load_toolkit()
    records = split_records(file.head)
    head = next((record for record in records if record[1][0] != "#" or _is_header(record[1], options)), None)
    if head is None:
        return iter(())
    has_header = _is_header(head[1], options)
    if file.text_range:
        records = (record for record in split_records(file) if not file.starts_at_head or record[0] > head[0])
    first = [head] if file.starts_at_head and not has_header else []
    lines = chain(first, (record for record in records if record[1][0] != "#"))
    names = options.columns.split(",") if options.columns else _split_header(head[1]) if has_header else []
    structure = molecule_table.find_structure_column(names, options)
    has_only_ids = len(names) == 2 and structure == names[0] and find_column(names, None, ("name", "id"))
    if not options.id_column and (len(names) < 2 or (has_only_ids and len(head[1].split()) > 1)):
        parse = ParserFactory(partial(_create_line_parser, options.id_column is None, bool(names)))
        return batch_text_records(file, lines, parse, characters_per_element=1)
    if structure is None:
        raise ValueError("no column is named smiles; pass --columns with the names of all columns")
    names = normalize_column_names(names)
    delimiter = delimited.split_header_line(head[1])[0] if has_header else "\t"
    split_line = partial(_split_row, delimiter if delimiter in head[1] else None, len(names))
    reader = build_table_reader(
        file.name,
        f"{file.origin}, line",
        names,
        map(split_line, lines),
        options.decimal,
        text_range=file.text_range,
    )
    return molecule_table.read_parts(reader, structure.strip(), options)


def _is_header(line: str, options: ReadOptions) -> bool:
    """A comment is a header only if it starts with the structure column, as in `#SMILES name`."""
    names = re.split(r"[\s,;]", line[1:])[:1] if line[0] == "#" else _split_header(line)
    return molecule_table.find_structure_column(names, options) is not None


def _split_header(line: str) -> list[str]:
    line = line.removeprefix("#")
    fields = delimited.split_header_line(line)[1]
    return fields if len(fields) > 1 else line.split()


def _split_row(delimiter: str | None, width: int, record: TextRecord) -> tuple[list[str], int]:
    line_number, line = record
    if delimiter is None:
        return _FIELD.findall(line), line_number
    fields = line.split("\t") if delimiter == "\t" else next(delimited.split_lines([line], delimiter))[0]
    return fields + [""] * (width - len(fields)), line_number


def _create_line_parser(use_name: bool, has_columns: bool, lines: list[str]) -> Callable[[str, str], Graph]:
    return partial(
        _parse_line, SmilesBatch([line.split(None, 1)[0] for line in lines]), use_name, has_columns
    )


def _parse_line(batch: SmilesBatch, use_name: bool, has_columns: bool, line: str, default_id: str) -> Graph:
    """Parse a structure and its name. Further tab-delimited fields are `column_3` and so on."""
    structure, *rest = line.split(None, 1)
    if rest and rest[0][0] == "|" and (match := _FIELD.match(line := f"{structure} {rest[0]}")):
        structure, rest = match[0], [line[match.end() :]]
    name, *fields = map(str.strip, rest[0].strip().split("\t")) if rest else [""]
    if " " in name and not has_columns and _DECIMAL_FIELD.search(name):
        raise ValueError(
            f"{name!r:.60} may be a name or several columns; pass --columns, "
            "such as smiles,name or smiles,name,mass"
        )
    graph = batch.build_graph(structure, name if name and use_name else default_id)
    graph.named = bool(name and use_name)
    if name and not use_name:
        graph.metadata["name"] = name
    if fields:
        graph.metadata |= {f"column_{number}": field for number, field in enumerate(fields, 3) if field}
    return graph
