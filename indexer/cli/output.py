"""Results on standard output, as tables or JSON Lines."""

import base64
import json
import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict
from decimal import Decimal
from itertools import batched
from numbers import Number
from typing import TYPE_CHECKING, Any

import click

from indexer.cli.progress import progress_display
from indexer.report.text import escape_control_characters, format_count, format_value

if TYPE_CHECKING:
    from indexer.writes.result import WriteResult

type Record = Mapping[str, Any]

_ROWS_PER_TABLE = 10_000


def print_line(line: str = "", *, err: bool = False, bold: bool = False) -> None:
    """Print a line with its control characters escaped."""
    if err or sys.stdout.isatty():
        progress_display.clear_bar()
    click.secho(escape_control_characters(line), err=err, bold=bold or None)


def print_records(records: Iterable[Record], as_json: bool, empty_message: str = "No rows.") -> None:
    """Print records as they arrive. In a table, each field of `metadata` is a column."""
    if as_json:
        for record in records:
            print_line(format_json(record))
        return
    is_empty = True
    for rows in batched(map(flatten_metadata, records), _ROWS_PER_TABLE, strict=False):
        _print_table(rows)
        is_empty = False
    if is_empty:
        print_line(empty_message, err=True)


def print_write_result(result: WriteResult, as_json: bool, summary: str, **json_fields: Any) -> None:
    if as_json:
        rejects = [reject._asdict() for reject in result.rejects]
        print_line(format_json(asdict(result) | {"rejects": rejects} | json_fields))
    else:
        print_line(f"{summary}. Version {result.version} has {format_count(result.graphs, 'graph')}.")


def format_json(value: Any) -> str:
    return json.dumps(to_json_value(value))


def flatten_metadata(record: Record) -> Record:
    """Replace the item `metadata` by one item for each of its fields."""
    if not isinstance(metadata := record.get("metadata"), Mapping):
        return record
    columns = {name: value for name, value in record.items() if name != "metadata"}
    return columns | dict(zip(name_metadata_columns(metadata, columns), metadata.values(), strict=True))


def name_metadata_columns(fields: Collection[Any], column_names: Collection[str]) -> list[str]:
    """Return a column name for each field, with the prefix `meta_` if `column_names` has its own name."""
    names = list(map(str, fields))
    for index, name in enumerate(names):
        if name in column_names:
            while name in column_names or name in names:
                name = f"meta_{name}"
            names[index] = name
    return names


def _print_table(rows: Sequence[Record]) -> None:
    names = dict.fromkeys(name for row in rows for name in row)
    columns = [_format_column(name, [row.get(name) for row in rows]) for name in names]
    for line_index, cells in enumerate(zip(*columns, strict=True)):
        print_line("  ".join(cells).rstrip(), bold=line_index == 0)


def _format_column(name: str, values: list[Any]) -> list[str]:
    """Pad a column's cells to one width, with numbers right-aligned. No text is truncated."""
    from rich.cells import cell_len

    cells = [escape_control_characters(name), *map(format_value, values)]
    width = max(map(cell_len, cells))
    is_numeric = all(value is None or isinstance(value, Number) for value in values)
    paddings = (" " * (width - cell_len(cell)) for cell in cells)
    return [
        padding + cell if is_numeric else cell + padding
        for cell, padding in zip(cells, paddings, strict=True)
    ]


def to_json_value(value: Any) -> Any:
    """Convert for strict JSON: null for NaN and infinity, ISO 8601 for times, and base64 for bytes."""
    match value:
        case None | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else to_json_value(float(value))
        case bytes():
            return base64.b64encode(value).decode()
        case Mapping():
            return {str(key): to_json_value(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [to_json_value(item) for item in value]
    if hasattr(value, "tolist"):
        return to_json_value(value.tolist())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
