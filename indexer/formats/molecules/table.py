"""Tables with one molecule per row, as SMILES, CXSMILES or InChI."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from indexer.formats.molecules import conversion
from indexer.formats.molecules.fast_smiles.batch import SmilesBatch
from indexer.formats.molecules.names import FILE_REMEDY, NameRegistry
from indexer.formats.molecules.toolkit import load_toolkit
from indexer.formats.options import ReadOptions
from indexer.formats.source import (
    DeferredPart,
    Record,
    estimate_part_fraction,
    parse_record,
    partition_offsets,
)
from indexer.formats.tables.rows import (
    GRAPH_ID_COLUMNS,
    ROW_ERROR,
    ROW_LABEL,
    ROW_NUMBER,
    TableReader,
    check_required_fields,
    find_column,
    format_id,
    table_to_rows,
)
from indexer.graph.graph import Graph
from indexer.kernels import compute_offsets

_STRUCTURE_COLUMNS = (
    *("smiles", "canonical_smiles", "isomeric_smiles", "smile", "smi", "cxsmiles"),
    *("inchi", "standard_inchi"),
)
ID_COLUMNS = (
    *("id", "mol_id", "molecule_id", "compound_id", "molecule_chembl_id", "zinc_id", *GRAPH_ID_COLUMNS),
    *("chembl_id", "drugbank_id", "chebi_id", "pubchem_cid", "compound_cid", "cid"),
    *("catalog_id", "id_number"),
)


class _Layout(NamedTuple):
    """What applies to every row of a table."""

    name: str
    row_prefix: str
    structure_column: str
    id_column: str | None
    is_id_required: bool


def find_structure_column(names: list[str], options: ReadOptions) -> str | None:
    return find_column(names, options.smiles_column, _STRUCTURE_COLUMNS)


def read_parts(reader: TableReader, structure_column: str, options: ReadOptions) -> Iterator[DeferredPart]:
    """Read the molecules. Ids come from an id column, `name` or row labels; the rest is metadata."""
    load_toolkit()
    id_column = reader.resolve_column(options.id_column, ID_COLUMNS)
    uses_names = not id_column and options.id_column != ""
    name_column = (reader.resolve_column(None, ("name",)) or ROW_LABEL) if uses_names else None
    layout = _Layout(
        reader.name, reader.row_prefix, structure_column, id_column or name_column, bool(id_column)
    )
    names, position = NameRegistry(FILE_REMEDY), reader.first_position
    for table in reader.read_batches((structure_column, layout.id_column, ROW_LABEL)):
        if name_column and name_column in table.column_names:
            table = _mark_repeated_names(table, name_column, names)
        lengths = pc.binary_length(table[structure_column].cast(pa.large_string())).fill_null(0).to_numpy()
        for start, stop in partition_offsets(compute_offsets(lengths)):
            yield DeferredPart(
                partial(_convert_rows, table.take(pa.arange(start, stop)), layout, position + start),
                estimate_part_fraction(lengths[start:stop].sum(), stop - start),
                stop - start,
            )
        position += len(table)


def _mark_repeated_names(table: pa.Table, column: str, names: NameRegistry) -> pa.Table:
    errors = pa.array(
        map(names.register_name, table[column].cast(pa.large_string()).to_pylist()), pa.string()
    )
    if ROW_ERROR in table.column_names:
        errors, table = pc.coalesce(table[ROW_ERROR], errors), table.drop_columns(ROW_ERROR)
    return table.append_column(ROW_ERROR, errors)


def _convert_rows(table: pa.Table, layout: _Layout, first_position: int) -> Iterator[Record]:
    rows = table_to_rows(table)
    batch = SmilesBatch([str(row.get(layout.structure_column, "")).strip() for row in rows])
    for position, row in enumerate(rows, first_position):
        origin = f"{layout.row_prefix} {row.pop(ROW_NUMBER)}"
        yield parse_record(origin, _convert_row, row, batch, layout, f"{layout.name}/{position}")


def _convert_row(row: dict[str, Any], batch: SmilesBatch, layout: _Layout, default_id: str) -> Graph:
    check_required_fields(row, layout.structure_column, layout.id_column if layout.is_id_required else None)
    id = format_id(row.pop(layout.id_column or "", ""))
    if ROW_LABEL in row:  # `index` is the name that pandas gives it as a column
        row.setdefault("index", row.pop(ROW_LABEL))
    graph = batch.build_graph(str(row.pop(layout.structure_column)).strip(), id or default_id)
    conversion.add_fields(graph, row)
    graph.named = bool(id)
    return graph
