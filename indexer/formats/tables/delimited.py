"""CSV with any common delimiter, and optionally a title above the header."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from indexer.errors import InvalidInput
from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.tables import text_table
from indexer.formats.tables.rows import TableReader, normalize_column_names
from indexer.formats.tables.text_table import HeaderPredicate, TextRow
from indexer.formats.text import read_lines

_DELIMITERS = ",;\t|"


def open_table(file: File, is_header: HeaderPredicate, expected: str, options: ReadOptions) -> TableReader:
    """Read a table whose header satisfies `is_header`. `expected` describes that header in errors."""
    with file.head.open_text() as stream:
        head = list(islice(read_lines(stream), text_table.MAX_TITLE_ROWS))
    skip_count, delimiter, names = _find_layout(head, is_header, expected, options.columns)
    skip_count = skip_count if file.starts_at_head else 0
    with file.open_text() as stream:
        # Blank lines replace the title, so that line numbers stay right and its quotes do not matter.
        lines = chain(repeat("\n", skip_count), islice(read_lines(stream), skip_count, None))
        rows = split_lines(lines, delimiter, file.first_line)
        convention, row_prefix = get_decimal_convention(delimiter), f"{file.origin}, line"
        return text_table.build_table_reader(
            file.name, row_prefix, names, rows, options.decimal, convention, file.text_range
        )


def get_decimal_convention(delimiter: str) -> str | None:
    """Spreadsheets delimit by semicolons in locales with a decimal comma."""
    return "," if delimiter == ";" else None


def split_header_line(line: str) -> tuple[str, list[str]]:
    """Return the delimiter that yields the most fields, and the stripped fields."""
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in line] or [","]
    if len(delimiters) == 1 and '"' not in line:
        return delimiters[0], [field.strip() for field in line.split(delimiters[0])]
    splits = {
        delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        for delimiter in delimiters
    }
    delimiter = max(splits, key=lambda delimiter: len(splits[delimiter]))
    return delimiter, [field.strip() for field in splits[delimiter]]


def split_lines(lines: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[TextRow]:
    # Arrow's and DuckDB's readers report no line numbers, and take a quote after a space as text.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    return ((row, first_line - 1 + reader.line_num) for row in reader)


def _find_layout(
    head: list[str], is_header: HeaderPredicate, expected: str, columns: str | None
) -> tuple[int, str, list[str]]:
    """Return the number of lines before the data, the delimiter, and the column names."""
    splits = list(map(split_header_line, head))
    first = next((index for index, line in enumerate(head) if line.strip()), None)
    if first is None:
        raise InvalidInput("the file is empty")
    delimiter, fields = splits[first]
    if columns:
        return 0, delimiter, normalize_column_names(columns.split(","))
    if (header := text_table.find_header([fields for _, fields in splits], is_header)) is not None:
        return header + 1, splits[header][0], text_table.parse_header(splits[header][1])
    if len(fields) == 2 and all(map(str.isdigit, fields)) and is_header(["source", "target"]):
        return 0, delimiter, ["source", "target"]
    raise text_table.build_missing_header_error(expected, head[first].strip())
