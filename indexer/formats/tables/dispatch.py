"""Selects the reader of a table by its columns: exported graphs, molecules, edges, a matrix or metadata."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from indexer.errors import InvalidInput
from indexer.formats.discovery import find_table_file
from indexer.formats.files import File
from indexer.formats.molecules import table as molecule_table
from indexer.formats.options import ReadOptions
from indexer.formats.source import (
    DeferredPart,
    Record,
    parse_record,
    records_to_parts,
    translate_parser_errors,
)
from indexer.formats.tables import adjacency, delimited, edgetable, parquet
from indexer.formats.tables.metadata import Metadata, join_metadata
from indexer.formats.tables.rows import (
    GRAPH_ID_COLUMNS,
    ROW_NUMBER,
    TableReader,
    check_required_fields,
    find_column,
    format_id,
    table_to_rows,
)
from indexer.formats.tables.text_table import MAX_TITLE_ROWS, HeaderPredicate, find_header
from indexer.formats.tables.workbook import Workbook, is_workbook
from indexer.formats.text import read_sample

_GRAPH_HEADER = "a source and a target, or SMILES"
_FILE_NAME_COLUMNS = ("file", "file_name", "image", "path")
_METADATA_KEY_COLUMNS = (*GRAPH_ID_COLUMNS, "id", "mol_id", *_FILE_NAME_COLUMNS, "name")


def read_parts(file: File, options: ReadOptions, node_file: File | None = None) -> Iterator[DeferredPart]:
    """Read a table of graphs. `node_file` is the node table to use if `options` names none."""
    node_file = find_table_file(options.nodes, options.encoding) if options.nodes else node_file
    if is_workbook(file.head):
        yield from _read_workbook_parts(file, options, node_file)
    elif _is_text_matrix(file, options):
        yield from records_to_parts(adjacency.read_graphs(file, options))
    else:
        reader = open_table(file, partial(is_graph_header, options=options), _GRAPH_HEADER, options)
        yield from read_table_parts(reader, options, node_file)


def read_matrix(file: File, options: ReadOptions) -> Iterator[Record]:
    """Read a text file or a worksheet as an adjacency matrix, whatever its labels."""
    if is_workbook(file):
        workbook = Workbook(file, options.decimal)
        yield _read_sheet_matrix(file, workbook, _select_graph_sheet(workbook, options), options)
    else:
        yield from adjacency.read_graphs(file, options)


def _is_text_matrix(file: File, options: ReadOptions) -> bool:
    if options.columns or parquet.is_parquet(file.head):
        return False
    sample = read_sample(file.head)
    first_lines = islice(filter(str.strip, sample.lines), 3)
    if adjacency.may_be_two_node_matrix([delimited.split_header_line(line)[1] for line in first_lines]):
        raise InvalidInput(
            "the rows may be two edges or a matrix; pass --columns source,target or --format matrix"
        )
    return adjacency.is_matrix(sample, exclude_edges=True)


def read_table_parts(
    reader: TableReader, options: ReadOptions, node_file: File | None = None
) -> Iterator[DeferredPart]:
    if parquet.has_graph_schema(reader.column_names):
        return parquet.read_parts(reader)
    for requested in (options.source_column, options.target_column, options.smiles_column):
        reader.resolve_column(requested, ())
    endpoints = edgetable.find_endpoint_columns(reader.column_names, options)
    structure = molecule_table.find_structure_column(reader.column_names, options)
    if structure and not options.smiles_column and endpoints:
        if options.source_column or options.target_column:
            structure = None
        elif reader.resolve_column(None, GRAPH_ID_COLUMNS):
            raise InvalidInput(
                f"the rows may be molecules or edges; pass --smiles-column {structure!r} "
                f"or --source-column {endpoints[0]!r}"
            )
    if structure:
        return molecule_table.read_parts(reader, structure, options)
    if not endpoints:
        raise InvalidInput(
            f"no columns name {_GRAPH_HEADER}; pass --source-column and --target-column, or "
            f"--smiles-column, with one of {', '.join(reader.column_names)}"
        )
    return edgetable.read_parts(
        reader, endpoints, _open_node_table(node_file, options) if node_file else None, options
    )


def has_one_graph_per_row(names: list[str], options: ReadOptions) -> bool:
    """Return whether the columns are certainly those of exported graphs or of molecules."""
    is_molecular = molecule_table.find_structure_column(names, options) and (
        options.smiles_column or not edgetable.find_endpoint_columns(names, options)
    )
    return parquet.has_graph_schema(names) or bool(is_molecular)


def is_graph_header(names: list[str], options: ReadOptions) -> bool:
    structure = molecule_table.find_structure_column(names, options)
    return bool(structure or edgetable.find_endpoint_columns(names, options))


def open_table(file: File, is_header: HeaderPredicate, expected: str, options: ReadOptions) -> TableReader:
    """Open a Parquet, Excel or CSV file. In a workbook, `options.sheet` is preferred if it exists."""
    if parquet.is_parquet(file.head):
        return parquet.open_table(file)
    if not is_workbook(file.head):
        return delimited.open_table(file, is_header, expected, options)
    workbook = Workbook(file, options.decimal)
    sheet = workbook.find_sheet(options.sheet or "") or _select_sheet(
        workbook, workbook.sheet_names, is_header
    )
    return workbook.open_table(sheet, is_header, expected, options)


def read_metadata(file: File, options: ReadOptions) -> Metadata:
    """Return the fields of each graph by id. A column of file names gives ids without their suffix."""
    keys = (options.id_column or "graph_id", *_METADATA_KEY_COLUMNS)
    metadata: Metadata = {}
    with translate_parser_errors(file.origin):
        table_options = replace(options, columns=None, sheet="metadata")
        reader = open_table(file, partial(_has_column, keys), "the graph id", table_options)
        if (key := reader.resolve_column(None, keys)) is None:
            raise InvalidInput(f"there is no column of graph ids; found {', '.join(reader.column_names)}")
        has_file_names = _has_column(_FILE_NAME_COLUMNS, [key])
        for row in chain.from_iterable(map(table_to_rows, reader.read_batches((key,)))):
            row_number = row.pop(ROW_NUMBER)
            try:
                check_required_fields(row, key)
                id = format_id(row.pop(key))
                id = id.removesuffix(Path(id).suffix) if has_file_names else id
                if reader.column_names == [key, "target"] and row:  # karateclub's name for the class
                    row = {"class": row["target"]}
                if metadata.setdefault(id, row) != row:
                    raise ValueError(f"graph {id!r} already has a different row")
            except ValueError as error:
                raise InvalidInput(f"{reader.row_prefix} {row_number}: {error}") from None
    return metadata


def _has_column(candidates: tuple[str, ...], names: list[str]) -> bool:
    return find_column(names, None, candidates) is not None


def _open_node_table(file: File, options: ReadOptions) -> TableReader:
    with translate_parser_errors(file.origin):
        is_header = partial(_has_column, edgetable.NODE_ID_COLUMNS)
        return open_table(file, is_header, "the node id", replace(options, columns=None, sheet="nodes"))


def _read_workbook_parts(file: File, options: ReadOptions, node_file: File | None) -> Iterator[DeferredPart]:
    """Read the sheet of graphs, with the sheets named `nodes` and `metadata` if there are any."""
    workbook, is_header = Workbook(file, options.decimal), partial(is_graph_header, options=options)
    node_sheet, metadata_sheet = workbook.find_sheet("nodes"), workbook.find_sheet("metadata")
    sheet = _select_graph_sheet(workbook, options)
    sample = list(islice(workbook.read_rectangle(sheet), MAX_TITLE_ROWS))
    if not options.columns and adjacency.is_matrix_table(
        sample, len(sample) < MAX_TITLE_ROWS, exclude_edges=True
    ):
        return records_to_parts([_read_sheet_matrix(file, workbook, sheet, options)])
    reader = workbook.open_table(sheet, is_header, _GRAPH_HEADER, options)
    parts = read_table_parts(
        reader, options, node_file or (file if node_sheet not in (None, sheet) else None)
    )
    if metadata_sheet not in (None, sheet) and not options.metadata:
        return join_metadata(parts, read_metadata(file, options))
    return parts


def _read_sheet_matrix(file: File, workbook: Workbook, sheet: str, options: ReadOptions) -> Record:
    origin, rows = f"{file.origin}, sheet {sheet!r}", workbook.read_rectangle(sheet)
    return parse_record(origin, adjacency.from_text_rows, rows, file.name, options, ".")


def _select_graph_sheet(workbook: Workbook, options: ReadOptions) -> str:
    if options.sheet is None:
        sidecars = workbook.find_sheet("nodes"), workbook.find_sheet("metadata")
        others = [name for name in workbook.sheet_names if name not in sidecars]
        return _select_sheet(
            workbook, others or workbook.sheet_names, partial(is_graph_header, options=options)
        )
    if not (sheet := workbook.find_sheet(options.sheet)):
        raise InvalidInput(f"there is no sheet {options.sheet!r}; found {', '.join(workbook.sheet_names)}")
    return sheet


def _select_sheet(workbook: Workbook, sheets: list[str], is_header: HeaderPredicate) -> str:
    """Return the only sheet that has the expected header, or else the only one with content."""
    heads = {sheet: head for sheet in sheets if any(head := workbook.read_head(sheet))}
    candidates = [sheet for sheet, head in heads.items() if find_header(head, is_header) is not None] or list(
        heads
    )
    if not candidates:
        raise InvalidInput("the workbook is empty")
    if len(candidates) > 1:
        raise InvalidInput(
            f"several sheets may hold the table; pass --sheet with one of {', '.join(candidates)}"
        )
    return candidates[0]
