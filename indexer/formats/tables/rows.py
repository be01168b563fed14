"""A table from any source, as batches of rows whose columns are found by name."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.graph.graph import AttributeColumns
from indexer.graph.values import ABSENT

ROW_NUMBER = "\0number"
"""The added column of line or row numbers, for error messages."""
ROW_ERROR = "\0error"
"""The added column of parse errors, present only in batches that have one."""
ROW_LABEL = "\0label"
"""A data frame's unnamed index, or a text table's unnamed first column. It is present only if it holds text,
as integers there are positions, and only if it is passed to `read_batches`."""
PANDAS_INDEX_PREFIX = "__index_level_"
GRAPH_ID_COLUMNS = ("graph_id", "graph", "gid", "graph_name")
SPOOL_BYTES = 8 << 20
_LOWERCASE_COLUMNS = ("class", "label", "weight")


@dataclass(frozen=True)
class TableReader:
    """A table that can be read repeatedly."""

    name: str
    """The prefix of default graph ids."""
    row_prefix: str
    """What precedes a row number in an error message, such as `a.csv, line`."""
    column_names: list[str]
    read_batches: Callable[[Collection[str | None]], Iterator[pa.Table]]
    """Yield the rows, with `ROW_NUMBER`. The argument names the columns of a text file that stay text."""
    first_position: int = 1
    """The position of its first row in the whole table, from which default ids are derived."""

    def resolve_column(self, requested: str | None, defaults: Iterable[str]) -> str | None:
        """Like `find_column`, but raise if the `requested` column does not exist."""
        column = find_column(self.column_names, requested, defaults)
        if requested and column is None:
            raise InvalidInput(f"there is no column {requested!r}; found {', '.join(self.column_names)}")
        return column


def find_column(names: list[str], requested: str | None, defaults: Iterable[str]) -> str | None:
    """Return the column `requested`, or if that is None the first of `defaults` that exists.

    Case, spaces, hyphens and underscores are ignored.
    """
    if requested and requested in names:
        return requested
    names_by_key = {_fold_name(name): name for name in reversed(names) if name}
    keys = map(_fold_name, defaults if requested is None else [requested])
    return next((names_by_key[key] for key in keys if key in names_by_key), None)


@lru_cache(1 << 12)
def _fold_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def normalize_column_names(names: Iterable[str]) -> list[str]:
    """Strip whitespace, lower the case of names that have a meaning here, and reject duplicates."""
    names = [name.lower() if name.lower() in _LOWERCASE_COLUMNS else name for name in map(str.strip, names)]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InvalidInput(f"duplicate column name {name!r}")
    return names


def wrap_arrow_batches(
    name: str,
    origin: str,
    column_names: list[str],
    open_batches: Callable[[], Iterable[Any]],
    first_row: int = 1,
) -> TableReader:
    """Return a reader of Arrow tables or record batches, whose columns keep their types."""
    selected = [column for column in column_names if not column.startswith(PANDAS_INDEX_PREFIX)]
    normalized = normalize_column_names(selected)

    index_columns = [column for column in column_names if column not in selected]

    def read_batches(text_columns: Collection[str | None]) -> Iterator[pa.Table]:
        row = first_row
        for batch in map(pa.table, open_batches()):
            columns = [*map(_decode_column, batch.select(selected).columns), pa.arange(row, row + len(batch))]
            table = pa.table(columns, [*normalized, ROW_NUMBER])
            if ROW_LABEL in text_columns and len(index_columns) == 1:
                labels = _decode_column(batch[index_columns[0]])
                table = table.append_column(ROW_LABEL, labels) if _is_text(labels) else table
            yield table
            row += len(table)

    return TableReader(name, f"{origin}, row", normalized, read_batches, first_row)


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _decode_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column


class TableSpool:
    """Tables buffered in a temporary file, to be read again in constant memory."""

    def __init__(self, tables: Iterable[pa.Table]) -> None:
        self._file = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115 (closed with this object)
        self._sizes = []
        for table in tables:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            self._sizes.append(self._file.write(sink.getvalue()))

    def __iter__(self) -> Iterator[pa.Table]:
        self._file.seek(0)
        for size in self._sizes:
            yield pa.ipc.open_stream(self._file.read(size)).read_all()

    def __del__(self) -> None:
        self._file.close()


def column_to_list(column: pa.ChunkedArray) -> list[Any]:
    """Return a column's values, with `ABSENT` for nulls."""
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if (is_numeric and not column.null_count) or _is_text(column):
        values: list[Any] = column.to_numpy().tolist()  # several times faster than to_pylist
    else:
        values = column.to_pylist()
    return [ABSENT if value is None else value for value in values] if column.null_count else values


def table_to_columns(table: pa.Table) -> AttributeColumns:
    return {name: column_to_list(table[name]) for name in table.column_names}


def table_to_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Return each row's non-null values by column name."""
    rows: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for name, column in zip(table.column_names, table.columns, strict=True):
        indices = np.flatnonzero(column.is_valid().to_numpy()).tolist()
        for index, value in zip(indices, column_to_list(column.drop_null()), strict=True):
            rows[index][name] = value
    return rows


def check_required_fields(row: dict[str, Any], *names: str | None) -> None:
    """Raise `ValueError` if `row` has a parse error or lacks one of the columns `names`."""
    if ROW_ERROR in row:
        raise ValueError(row[ROW_ERROR])
    for name in names:
        if name and name not in row:
            raise ValueError(f"column {name!r} is empty")


def format_id(value: Any) -> str:
    """Return a graph id as text. Data frames convert integer columns with missing values to floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
