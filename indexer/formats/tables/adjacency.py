"""Adjacency matrices as text tables, with or without node labels."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from indexer.formats.files import File
from indexer.formats.matrix import from_entries
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.formats.tables import delimited
from indexer.formats.tables.cells import convert_column, find_non_number
from indexer.formats.tables.text_table import MAX_TITLE_ROWS, TextRow
from indexer.formats.text import Sample, is_number, is_whole_number, read_lines, split_fields
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size
from indexer.kernels import Array, compute_offsets

_ZERO = re.compile(r"(0([.,]0*)?([eE][-+]?0+)?|False)?")


class _SparseRow(NamedTuple):
    number: int
    first_cell: str
    columns: Array
    texts: pa.Array
    """The cells other than zeros."""


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    with file.open_text() as stream:
        delimiter, rows = _split_lines(read_lines(stream))
        convention = delimited.get_decimal_convention(delimiter)
        record = parse_record(file.origin, from_text_rows, rows, file.name, options, convention)
    yield record


def is_matrix(sample: Sample, exclude_edges: bool = False) -> bool:
    """Return whether a text file starts like an adjacency matrix. See `is_matrix_table`."""
    try:
        return is_matrix_table(_split_lines(sample.lines)[1], sample.is_complete, exclude_edges)
    except csv.Error:
        return False


def is_matrix_table(head: Iterable[TextRow], is_complete: bool, exclude_edges: bool = False) -> bool:
    """Return whether the first rows of a table have equal row and column labels, or are a square of numbers.

    With `exclude_edges`, a small square that is as plausible as three or four edges is not a matrix.
    """
    rows = [cells for cells, _ in _skip_title(head)]
    if len(rows) < 2:
        return False
    labels, has_row_labels = _find_labels(rows[0], rows[1])
    if labels is not None and has_row_labels:
        row_labels = {row[0] for row in rows[1:]}
        size, body = len(labels), [row[1:] for row in rows[1:]]
        is_plausible = len(row_labels) == len(body) and row_labels <= set(labels)
        is_plausible &= size > 1 or _are_numbers(body[0])
    else:
        size, body = len(rows[0]), rows
        if size < 3 or not all(len(row) == size and _are_numbers(row) for row in rows):
            return False
        has_header = len(rows) == size + 1 and _are_positions(rows[0])
        body = rows[has_header:]
        is_plausible = size > 4 or len(body) != size or _is_typical_matrix(body)
        if not is_plausible and not exclude_edges and not has_header:
            # A matrix without a zero would be a complete graph with loops.
            is_plausible = size == 4 or any(map(_ZERO.fullmatch, chain(*body)))
    return is_plausible and (len(body) == size if is_complete else len(body) <= size)


def may_be_two_node_matrix(rows: list[list[str]]) -> bool:
    """Return whether two pairs of numbers, which may be edges or points, are as plausible as a matrix.

    `0 1` above `1 0` is not ambiguous: as edges and as a matrix, it joins two nodes.
    """
    if list(map(len, rows)) != [2, 2] or not all(map(is_number, chain(*rows))):
        return False
    is_binary = {*chain(*rows)} <= {"0", "1"}
    has_zero_diagonal = all(_ZERO.fullmatch(row[index]) for index, row in enumerate(rows))
    return (is_binary or has_zero_diagonal) and rows != [["0", "1"], ["1", "0"]]


def _is_typical_matrix(rows: list[list[str]]) -> bool:
    """Return whether a square is symmetric, has a zero diagonal, or has fractions where edges have nodes."""
    return (
        rows == list(map(list, zip(*rows, strict=True)))
        or all(_ZERO.fullmatch(row[index]) for index, row in enumerate(rows))
        or not all(is_whole_number(cell) for row in rows for cell in row[:2])
    )


def from_text_rows(rows: Iterable[TextRow], id: str, options: ReadOptions, convention: str | None) -> Graph:
    """Convert a matrix whose first row, first column or both may hold node labels. An empty cell is 0."""
    rows = _skip_title(rows)
    if not (head := list(islice(rows, 2))):
        raise ValueError("the matrix has no rows")
    labels, has_row_labels = _find_labels(head[0][0], head[-1][0])
    size = len(head[0][0]) - has_row_labels if labels is None else len(labels)
    body, entry_count = [], 0
    for cells, number in chain(head[labels is not None :], rows):
        body.append(_SparseRow(number, cells[0], *_select_nonzero(cells[has_row_labels:], size, number)))
        check_size("the graph", len(body), (entry_count := entry_count + len(body[-1].columns)) // 2)
    if labels is None and len(body) == size + 1 and _are_positions(head[0][0]):
        labels, body = head[0][0], body[1:]
    if len(body) != size or not size:
        raise ValueError(f"an adjacency matrix is square; found {len(body):,} rows of {size:,} values")
    node_ids = [row.first_cell for row in body] if has_row_labels else labels
    targets = np.concatenate([row.columns for row in body])
    if node_ids is not None:
        targets = align_labels(node_ids, labels or node_ids)[targets]
    edges = np.column_stack([np.arange(size).repeat([len(row.columns) for row in body]), targets])
    weights = _parse_weights(body, options.decimal, convention)
    return from_entries(id, size, edges[weights != 0], weights[weights != 0], options.directed, node_ids)


def align_labels(row_labels: list[str], column_labels: list[str]) -> Array:
    """Return the row that has each column's label."""
    rows = {label: index for index, label in enumerate(row_labels)}
    if unmatched := rows.keys() ^ set(column_labels):
        raise ValueError(f"label {min(unmatched)!r} is not both a row and a column of the matrix")
    if len(rows) < len(row_labels):
        duplicate = next(label for index, label in enumerate(row_labels) if rows[label] != index)
        raise ValueError(f"label {duplicate!r} occurs twice in the matrix")
    return np.array([rows[label] for label in column_labels], np.int64)


def _find_labels(first: list[str], second: list[str]) -> tuple[list[str] | None, bool]:
    """Return the column labels, if the first row holds them, and whether the first column holds labels."""
    labels = first[: max(index for index, cell in enumerate(first) if cell) + 1]
    if any(second[len(first) :]):  # R omits the corner cell
        return labels, True
    if not is_number(first[0]) and second is not first and second[0] and second[0] in labels[1:]:
        return labels[1:], True
    has_row_labels = not _are_numbers(second[:1])
    return (None if _are_numbers(first[has_row_labels:]) else labels[has_row_labels:]), has_row_labels


def _are_numbers(cells: list[str]) -> bool:
    return all(map(is_number, set(cells) - {""}))


def _are_positions(cells: list[str]) -> bool:
    """Return whether `cells` are 0, 1, 2 and so on, the default column names of a data frame."""
    return len(cells) > 2 and cells == list(map(str, range(len(cells))))


def _skip_title(rows: Iterable[TextRow]) -> Iterator[TextRow]:
    """Skip empty rows, and leading rows that have text in the first cell only."""
    rows = (row for row in rows if any(row[0]))
    return dropwhile(lambda row: not any(row[0][1:]) and not is_number(row[0][0]), rows)


def _split_lines(lines: Iterable[str]) -> tuple[str, Iterator[TextRow]]:
    """Return the delimiter of the first line that is not a title, and all rows."""
    lines = ("\n" if line.startswith(("# ", "%")) else line for line in lines)
    head = list(islice(lines, 100))
    for line in islice(filter(str.strip, head), MAX_TITLE_ROWS):
        delimiter, fields = delimited.split_header_line(line)
        if any(fields[1:]):
            rows = delimited.split_lines(chain(head, lines), delimiter)
            return delimiter, ((list(map(str.strip, cells)), number) for cells, number in rows)
        if _are_numbers(line.split()[1:]) and len(line.split()) > 2:
            break
    return " ", ((split_fields(line), number) for number, line in enumerate(chain(head, lines), 1))


def _select_nonzero(cells: list[str], size: int, row_number: int) -> tuple[Array, pa.Array]:
    """Return the column indices and the texts of the cells that are not plainly zero."""
    if len(cells) < size or any(cells[size:]):
        raise ValueError(f"row {row_number}: expected {size:,} values, found {len(cells):,}")
    zeros = set(filter(_ZERO.fullmatch, set(cells)))
    columns = [index for index, cell in enumerate(cells) if cell not in zeros]
    return np.array(columns, np.int64), pa.array([cells[index] for index in columns], pa.string())


def _parse_weights(rows: list[_SparseRow], decimal: str | None, convention: str | None) -> Array:
    """Convert all cells as one column of a table. Whole numbers become integers."""
    texts = pa.chunked_array([row.texts for row in rows])
    column = convert_column("weight", texts, decimal, convention)
    if len(column) and (column.type == pa.string() or column.null_count):
        index = find_non_number(texts, decimal)
        offsets = compute_offsets([len(row.columns) for row in rows])
        row_index = int(offsets.searchsorted(index, "right")) - 1
        row, cell = rows[row_index], texts[index].as_py()
        column_number = row.columns[index - offsets[row_index]] + 1
        raise ValueError(f"row {row.number}, column {column_number}: expected a weight, found {cell!r:.40}")
    weights: Array = column.cast(pa.float64(), safe=False).to_numpy()
    is_whole = (np.abs(weights) < 2**53) & (weights == weights.round())
    return weights.astype(np.int64) if is_whole.all() else weights
