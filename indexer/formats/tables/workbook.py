"""Tables in Excel workbooks. openpyxl streams cells, so a sparse sheet needs no dense range in memory."""

import datetime
import io
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

from indexer.errors import IndexerError, InvalidInput, LimitExceeded, import_extra
from indexer.formats.discovery import list_archive_members
from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.tables import text_table
from indexer.formats.tables.rows import TableReader, normalize_column_names
from indexer.formats.tables.text_table import HeaderPredicate, TextRow

MAX_SHEET_ROWS = 1 << 20  # Excel's limit
MAX_SHEET_CELLS = 100_000_000


def is_workbook(file: File) -> bool:
    with file.open() as stream:
        return file.suffix in (".xlsx", ".xlsm") or stream.read(4) == b"PK\3\4"


class Workbook:
    """The visible worksheets of a workbook, with formulas replaced by their saved values, if any."""

    def __init__(self, file: File, decimal: str | None) -> None:
        self._decimal = decimal
        openpyxl, self._file = import_extra("openpyxl", "excel"), file
        content = file.read_bytes()
        with ExitStack() as stack:
            archive = File(file.origin, file.name, len(content), partial(io.BytesIO, content))
            for member in list_archive_members(archive, stack):  # checks the compression ratio
                member.open_raw().close()  # checks the compression method
        self._absent_cell = openpyxl.cell.read_only.EMPTY_CELL
        self._load_workbook, self._content = openpyxl.load_workbook, content
        with _translate_library_errors():
            book = self._load_book(data_only=True)
        self._sheets = {sheet.title: sheet for sheet in book.worksheets}
        self.sheet_names: list[str] = [
            name for name, sheet in self._sheets.items() if sheet.sheet_state == "visible"
        ]

    def _load_book(self, *, data_only: bool) -> Any:
        return self._load_workbook(
            io.BytesIO(self._content), read_only=True, data_only=data_only, keep_links=False
        )

    def find_sheet(self, name: str) -> str | None:
        return next((title for title in self._sheets if title.strip().lower() == name.strip().lower()), None)

    def read_head(self, sheet: str) -> list[list[str]]:
        return [cells for cells, _ in islice(self.read_rows(sheet), text_table.MAX_TITLE_ROWS)]

    def read_rows(self, sheet: str) -> Iterator[TextRow]:
        """Yield each row as text, without its trailing empty cells."""
        rows, row_number, cell_count = self._iterate_values(sheet), 0, 0
        while True:
            with _translate_library_errors():
                batch = list(islice(rows, 256))
            if not batch:
                return
            cell_count += sum(map(len, batch))
            if row_number + len(batch) > MAX_SHEET_ROWS or cell_count > MAX_SHEET_CELLS:
                raise LimitExceeded(
                    f"sheet {sheet!r} exceeds {MAX_SHEET_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells"
                )
            for row in batch:
                cells, row_number = [_format_cell(value, self._decimal) for value in row], row_number + 1
                while cells and not cells[-1]:
                    cells.pop()
                yield cells, row_number

    def _iterate_values(self, sheet: str) -> Iterator[list[Any]]:
        """Yield each row's values. A formula that no program has computed gives its own text."""
        # A saved value of None is a blank cell with a style, or such a formula; only a second pass can tell.
        formula_rows = enumerate(self._iterate_formula_rows(sheet))
        for row_index, cells in enumerate(_iterate_cells(self._sheets[sheet])):
            values = [cell.value for cell in cells]
            if blank_columns := [
                column
                for column, cell in enumerate(cells)
                if cell is not self._absent_cell and cell.value is None and cell.data_type == "n"
            ]:
                formulas = next(row for index, row in formula_rows if index == row_index)
                for column in blank_columns:
                    formula = formulas[column].value
                    values[column] = getattr(formula, "text", formula)  # an array formula is an object
            yield values

    def _iterate_formula_rows(self, sheet: str) -> Iterator[tuple[Any, ...]]:
        yield from _iterate_cells(self._formula_book[sheet])

    @cached_property
    def _formula_book(self) -> Any:
        return self._load_book(data_only=False)

    def read_rectangle(self, sheet: str) -> Iterator[TextRow]:
        """Yield the rows from the first column that is in use, padded to the width of the first rows."""
        head = list(filter(any, self.read_head(sheet)))
        start = min((list(map(bool, cells)).index(True) for cells in head), default=0)
        width = max(map(len, head), default=0)
        for cells, number in self.read_rows(sheet):
            yield (cells + [""] * (width - len(cells)))[0 if any(cells[:start]) else start :], number

    def open_table(
        self, sheet: str, is_header: HeaderPredicate, expected: str, options: ReadOptions
    ) -> TableReader:
        rows = self.read_rows(sheet)
        head = list(islice(rows, text_table.MAX_TITLE_ROWS))
        if options.columns:
            names = normalize_column_names(options.columns.split(","))
        elif (header := text_table.find_header([cells for cells, _ in head], is_header)) is not None:
            names, head = text_table.parse_header(head[header][0]), head[header + 1 :]
        else:
            first_row = next((cells for cells, _ in head if cells), [])
            raise text_table.build_missing_header_error(expected, ",".join(first_row))
        padded = ((cells + [""] * (len(names) - len(cells)), number) for cells, number in chain(head, rows))
        row_prefix = f"{self._file.origin}, sheet {sheet!r}, row"
        return text_table.build_table_reader(
            self._file.name, row_prefix, names, padded, self._decimal, convention="."
        )


def _iterate_cells(worksheet: Any) -> Iterator[tuple[Any, ...]]:
    worksheet.reset_dimensions()  # some programs declare wrong ones
    yield from worksheet.iter_rows()


@contextmanager
def _translate_library_errors() -> Iterator[None]:
    """openpyxl has no exception type of its own for malformed files, and warns about styles."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except IndexerError:
        raise
    except Exception as error:
        raise InvalidInput(f"invalid Excel workbook: {str(error).strip():.200}") from error


def _format_cell(value: Any, decimal: str | None) -> str:
    """Format a number with the user's decimal separator, which numbers that were typed as text have."""
    if decimal and isinstance(value, float):
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()
