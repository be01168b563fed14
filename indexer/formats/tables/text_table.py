"""Tables whose cells are text, from any tokenizer: the header, ragged and empty rows, and column types."""

import csv
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import InvalidInput
from indexer.formats.files import TextRange
from indexer.formats.tables.cells import ColumnProfile, resolve_column_types
from indexer.formats.tables.rows import (
    ROW_ERROR,
    ROW_LABEL,
    ROW_NUMBER,
    TableReader,
    TableSpool,
    normalize_column_names,
)

MAX_TITLE_ROWS = 30
_BATCH_CELLS = 1 << 17

type TextRow = tuple[list[str], int]
"""A row's cells and its number."""
type HeaderPredicate = Callable[[list[str]], bool]


def find_header(rows: Sequence[list[str]], is_header: HeaderPredicate) -> int | None:
    """Return the index of the header among the first rows of a table, which may start with a title."""
    widths = [sum(map(bool, row)) for row in rows]
    # A title may be a column name, such as SMILES, but it has fewer cells than the header.
    widest_first = sorted(range(len(rows)), key=widths.__getitem__, reverse=True)
    header = next(
        (index for index in widest_first if widths[index] and is_header(_strip_hash(rows[index]))), None
    )
    if header is None:
        return None
    above = [index for index in range(header) if widths[index] and not rows[index][0].startswith("#")]
    if (
        above
        and widths[header] > 1
        and all(widths[index] == widths[header] for index in range(above[0], header))
    ):
        raise InvalidInput(
            f"row {header + 1} looks like a header, but the rows above it look like data; "
            "remove them, or pass --columns if the table has no header"
        )
    return header


def parse_header(row: list[str]) -> list[str]:
    return normalize_column_names(_strip_hash(row))


def build_missing_header_error(expected: str, first_row: str) -> InvalidInput:
    return InvalidInput(
        f"no header names {expected}; the table starts with {first_row!r:.80}. Pass --source-column and "
        "--target-column or --smiles-column, --columns if there is no header, or --format matrix"
    )


def build_table_reader(
    name: str,
    row_prefix: str,
    column_names: list[str],
    rows: Iterator[TextRow],
    decimal: str | None,
    convention: str | None = None,
    text_range: TextRange | None = None,
) -> TableReader:
    """Profile the columns and spool `rows` in one pass. See `resolve_column_types` for the last arguments."""
    column_names = [column_names[0] or ROW_LABEL, *column_names[1:]]
    profiles = {
        column: text_range.profiles[column] if text_range else ColumnProfile()
        for column in column_names
        if column
    }
    is_profiled = text_range and text_range.is_profiled
    spool = TableSpool(_profile_batches(rows, column_names, {} if is_profiled else profiles))

    def read_batches(text_columns: Collection[str | None]) -> Iterator[pa.Table]:
        typed = {
            column: profile
            for column, profile in profiles.items()
            if column not in (*text_columns, ROW_LABEL)
        }
        has_labels = ROW_LABEL in text_columns and not profiles.get(ROW_LABEL, ColumnProfile()).are_integers
        types = resolve_column_types(typed, decimal, convention)
        for table in spool:
            columns = dict(zip(table.column_names, table.columns, strict=True))
            if not has_labels:
                columns.pop(ROW_LABEL, None)
            yield pa.table(columns | {column: types[column].convert_cells(table[column]) for column in types})

    names = [column for column in profiles if column != ROW_LABEL]
    return TableReader(name, row_prefix, names, read_batches, text_range.first_position if text_range else 1)


def _strip_hash(row: list[str]) -> list[str]:
    return [row[0].removeprefix("#").strip(), *row[1:]]


def _profile_batches(
    rows: Iterator[TextRow], names: list[str], profiles: dict[str, ColumnProfile]
) -> Iterator[pa.Table]:
    last_number = 0
    while True:
        cells: list[list[str]] = []
        numbers: list[int] = []
        try:
            for row, last_number in islice(rows, max(_BATCH_CELLS // len(names), 1)):
                cells.append(row)
                numbers.append(last_number)
        except csv.Error as error:
            raise InvalidInput(f"line {last_number + 1}: {error}; check the quotes") from None
        if not cells:
            return
        table = _build_batch(cells, names, numbers)
        for name, profile in profiles.items():
            profile.observe_cells(table[name])
        yield table


def _build_batch(rows: list[list[str]], names: list[str], numbers: list[int]) -> pa.Table:
    """Return the rows other than empty ones and repeated headers, with null for an empty cell."""
    width, errors = len(names), _pad_ragged_rows(rows, names)
    cells = pc.utf8_trim_whitespace(pa.array(list(chain.from_iterable(rows)), pa.string()))
    is_filled = pc.not_equal(cells, "")
    cells = pc.if_else(is_filled, cells, None)
    columns = {
        name: cells.take(pa.arange(index, len(cells), width)) for index, name in enumerate(names) if name
    }
    is_selected = is_filled.to_numpy(zero_copy_only=False).reshape(-1, width).any(axis=1)
    is_header = pa.repeat(True, len(rows))  # concatenated files repeat it
    for name, column in columns.items():
        is_name = column.is_null() if name == ROW_LABEL else pc.equal(pc.utf8_lower(column), name.lower())
        is_header = pc.and_(is_header, is_name.fill_null(False))
        if not is_header.true_count:
            break
    is_selected &= ~is_header.to_numpy(zero_copy_only=False)
    columns[ROW_NUMBER] = pa.array(numbers, pa.int64())
    if errors:
        is_selected[list(errors)] = True
        columns[ROW_ERROR] = pa.array(map(errors.get, range(len(rows))), pa.string())
    return pa.table(columns).filter(is_selected)


def _pad_ragged_rows(rows: list[list[str]], names: list[str]) -> dict[int, str]:
    """Give each row the header's width, in place. Return errors by row index, and blank those rows."""
    width, errors = len(names), {}
    if set(map(len, rows)) != {width}:
        for index, row in enumerate(rows):
            if len(row) != width:
                has_extra_cells = "".join(row[width:]).strip()
                if has_extra_cells or (any(names[len(row) :]) and "".join(row).strip()):
                    errors[index], row = f"expected {width} fields, found {len(row)}", []
                rows[index] = (row + [""] * width)[:width]
    return errors
