"""Results as files, in the format of the path's suffix. Each file is replaced atomically."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import indexer
from indexer.atomic import replace_atomically
from indexer.cli.options import PARQUET_SUFFIXES
from indexer.cli.output import Record, format_json, print_line, to_json_value
from indexer.errors import InvalidInput
from indexer.progress import track_progress
from indexer.report.text import format_count

if TYPE_CHECKING:
    import pyarrow as pa

# Text that a spreadsheet would change, even in quotes. Leading apostrophes match too, so that escaping is
# reversible.
_ALTERED_BY_SPREADSHEETS = re.compile(
    r"""'*(?:
        [\t\r\n] | \s*[-=+@－＝＋＠]  # a formula
        | (?: 0\d+(?:\.\d+)? | \d{12,} | \d+\.\d*0 | \d+(?:\.\d+)?e[-+]?\d+  # a number: 007, 1.10, 12E3
            | (?:[0-2]?\d|3[01])[-/](?:[0-2]?\d|3[01])(?:[-/]\d+)?  # a date: 3/4
            | (?:jan|feb|mar|march|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)[-/]?\d\d?  # a date: SEPT2
        )\Z
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def write_rows(batches: pa.RecordBatchReader, path: Path) -> None:
    """Write Parquet, CSV or JSON Lines."""
    if path.suffix.lower() not in PARQUET_SUFFIXES:
        write_records(batches.schema.names, iterate_records(batches), path)
        return
    import pyarrow.parquet as pq

    row_count = 0
    with (
        replace_atomically(path) as temporary_path,
        pq.ParquetWriter(temporary_path, batches.schema) as writer,
    ):
        for batch in batches:
            writer.write_batch(batch)
            row_count += len(batch)
    print_line(f"Wrote {format_count(row_count, 'row')} to {path}", err=True)


def write_records(column_names: Sequence[str], records: Iterable[Record], path: Path) -> None:
    """Write the columns `column_names` as CSV, or whole records as JSON Lines."""
    if (suffix := path.suffix.lower()) not in (".csv", ".jsonl"):
        raise InvalidInput(f"{path}: these rows can be written only as Parquet, CSV or JSON Lines")
    row_count = 0
    with (
        replace_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        csv_writer = csv.writer(stream, quoting=csv.QUOTE_STRINGS)
        if suffix == ".csv":
            csv_writer.writerow(map(_format_csv_cell, column_names))
        for record in records:
            if suffix == ".csv":
                csv_writer.writerow(_format_csv_cell(record.get(name)) for name in column_names)
            else:
                stream.write(format_json(record) + "\n")
            row_count += 1
    print_line(f"Wrote {format_count(row_count, 'row')} to {path}", err=True)


def write_graphs(graphs: Iterable[indexer.Graph], path: Path, format: str | None = None) -> None:
    graph_count = indexer.write(track_progress("writing", graphs), path, format)
    print_line(f"Wrote {format_count(graph_count, 'graph')} to {path}", err=True)


def write_report(html: str, path: Path) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8")
    print_line(f"Wrote {path}", err=True)


def iterate_records(batches: pa.RecordBatchReader) -> Iterator[dict[str, Any]]:
    for batch in batches:
        yield from batch.to_pylist()


def _format_csv_cell(value: Any) -> Any:
    """Keep numbers as they are, and prefix an apostrophe to text that a spreadsheet would change."""
    if value is None or (isinstance(value, int | float | Decimal) and not isinstance(value, bool)):
        return value
    text = json_value if isinstance(json_value := to_json_value(value), str) else format_json(value)
    return f"'{text}" if _ALTERED_BY_SPREADSHEETS.match(text) else text


def unescape_csv_cell(value: Any) -> Any:
    """Remove the apostrophe that `write_records` adds to a cell."""
    is_escaped = isinstance(value, str) and value.startswith("'") and _ALTERED_BY_SPREADSHEETS.match(value)
    return value[1:] if is_escaped else value
