"""SDF and molfiles. A record's title is its id, and its fields are its metadata."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from indexer.formats.files import File
from indexer.formats.molecules import conversion
from indexer.formats.molecules.names import FILE_REMEDY, NameRegistry
from indexer.formats.molecules.properties import convert_properties, profile_properties
from indexer.formats.molecules.toolkit import load_toolkit
from indexer.formats.options import ReadOptions
from indexer.formats.source import (
    DeferredPart,
    Record,
    Reject,
    batch_by_fraction,
    estimate_part_fraction,
    parse_record,
)
from indexer.formats.tables.cells import ColumnProfile, ColumnType, resolve_column_types
from indexer.formats.tables.rows import check_required_fields, find_column
from indexer.formats.text import TextRecord, split_records
from indexer.graph.graph import Graph

_FIELD = re.compile(r"^>[^<\n]*<(.+)>.*\n((?:.+\n?)*)", re.MULTILINE)
_CHARACTERS_PER_ELEMENT = 80


class _Layout(NamedTuple):
    """What applies to every record of a file."""

    origin: str
    name: str
    field_types: dict[str, ColumnType]
    id_field: str | None
    use_titles: bool


def read_parts(file: File, options: ReadOptions) -> Iterator[DeferredPart]:
    """Read the file twice: first for the types of its fields."""
    load_toolkit()
    layout, titles, position = _scan_fields(file, options), NameRegistry(FILE_REMEDY), file.first_position
    for batch, fraction in _batch_records(file):
        errors = [titles.register_name(_get_title(text)) if layout.use_titles else None for _, text in batch]
        yield DeferredPart(partial(_convert_records, layout, position, batch, errors), fraction, len(batch))
        position += len(batch)


def _scan_fields(file: File, options: ReadOptions) -> _Layout:
    text_range = file.text_range
    profiles: dict[str, ColumnProfile] = text_range.profiles if text_range else defaultdict(ColumnProfile)
    for batch, _ in () if text_range and text_range.is_profiled else _batch_records(file):
        profile_properties([_parse_fields(text) for _, text in batch], profiles)
    id_field = options.id_column and find_column(list(profiles), options.id_column, ())
    if options.id_column and not id_field:
        raise ValueError(f"no record has the field {options.id_column!r}")
    profiles = {name: profile for name, profile in profiles.items() if name != id_field}
    field_types = resolve_column_types(profiles, options.decimal, convention=".")
    return _Layout(file.origin, file.name, field_types, id_field, options.id_column is None)


def _batch_records(file: File) -> Iterator[tuple[list[TextRecord], float]]:
    # Every record but the first starts with the end of the `$$$$` line.
    records = (
        (line_number + 1, text.partition("\n")[2]) if line_number > file.first_line else (line_number, text)
        for line_number, text in split_records(file, "\n$$$$")
    )
    return batch_by_fraction(
        records, lambda record: estimate_part_fraction(len(record[1]) / _CHARACTERS_PER_ELEMENT)
    )


def _get_title(text: str) -> str:
    return text[: text.find("\n")].strip()


def _parse_fields(text: str) -> dict[str, str]:
    return dict(_FIELD.findall(text, text.find("M  END")))


def _convert_records(
    layout: _Layout, first_position: int, batch: list[TextRecord], errors: list[str | None]
) -> Iterator[Record]:
    rows = convert_properties([_parse_fields(text) for _, text in batch], layout.field_types)
    for position, ((line_number, text), fields, error) in enumerate(
        zip(batch, rows, errors, strict=True), first_position
    ):
        origin = f"{layout.origin}, line {line_number}"
        default_id = f"{layout.name}/{position}"
        yield (
            Reject(origin, error)
            if error
            else parse_record(origin, _convert_record, text, fields, layout, default_id)
        )


def _convert_record(text: str, fields: dict[str, Any], layout: _Layout, default_id: str) -> Graph:
    check_required_fields(fields, layout.id_field)
    title = _get_title(text)
    id = fields.pop(layout.id_field) if layout.id_field else title if layout.use_titles else ""
    graph = conversion.from_mol_block(text + "\n", id or default_id)
    conversion.add_fields(graph, ({"title": title} if title and not layout.use_titles else {}) | fields)
    graph.named = bool(id)
    return graph
