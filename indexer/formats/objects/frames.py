"""Tables in memory: Arrow tables, data frames and Ray Datasets."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.formats.matrix import from_matrix
from indexer.formats.molecules import toolkit
from indexer.formats.objects.classes import is_instance
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart, parse_record, records_to_parts, translate_parser_errors
from indexer.formats.tables.adjacency import align_labels
from indexer.formats.tables.cells import ColumnProfile, resolve_column_types
from indexer.formats.tables.dispatch import is_graph_header, read_table_parts
from indexer.formats.tables.rows import TableReader, find_column, wrap_arrow_batches
from indexer.graph.graph import Graph
from indexer.kernels import Array

DEFAULT_NAME = "graph"


def is_table(value: Any) -> bool:
    if is_instance(value, "pandas", "Series"):  # it exposes its index labels as attributes
        return False
    has_columns = hasattr(value, "__arrow_c_stream__") and (
        hasattr(value, "columns") or hasattr(value, "schema")
    )
    return has_columns or is_instance(value, "ray", "Dataset")


def read_parts(table: Any) -> Iterator[DeferredPart]:
    origin = f"the {type(table).__name__}"
    with translate_parser_errors(origin):
        if not hasattr(table, "__arrow_c_stream__"):
            yield from read_table_parts(_open_ray_dataset(table, origin), ReadOptions())
            return
        is_pandas = is_instance(table, "pandas", "DataFrame")
        arrow_table = _convert_data_frame(table) if is_pandas else pa.table(table)
        if matrix := _extract_matrix(table if is_pandas else None, arrow_table):
            yield from records_to_parts([parse_record(origin, _convert_matrix, *matrix)])
        else:
            batches = partial(arrow_table.to_batches, 1 << 16)
            yield from read_table_parts(
                wrap_arrow_batches(DEFAULT_NAME, origin, arrow_table.column_names, batches), ReadOptions()
            )


def _open_ray_dataset(dataset: Any, origin: str) -> TableReader:
    batches = partial(dataset.iter_batches, batch_size=1 << 13, batch_format="pyarrow")
    return wrap_arrow_batches(DEFAULT_NAME, origin, dataset.columns() or [], batches)


def _convert_data_frame(frame: Any) -> pa.Table:
    """Convert a pandas frame. A column of RDKit molecules, as PandasTools makes, becomes `smiles`."""
    object_columns = (name for name, dtype in frame.dtypes.items() if dtype == np.dtype(object))
    molecule_columns = [
        name
        for name in object_columns
        if any(is_instance(v, "rdkit", "Mol") for v in frame[name].dropna()[:1])
    ]
    if not molecule_columns:
        return pa.table(frame)
    table = pa.table(frame.drop(columns=molecule_columns))
    columns = _convert_text_columns(table)
    molecules = frame[molecule_columns[0]]
    smiles = [
        toolkit.generate_smiles(toolkit.copy_molecule(value)) if is_instance(value, "rdkit", "Mol") else None
        for value in molecules
    ]
    if own_column := find_column(list(columns), "smiles", ()):
        texts = columns.pop(own_column).cast(pa.string())
        is_same = pc.equal(texts, pa.array(smiles, pa.string()))
        columns["source_smiles"] = pc.if_else(is_same, None, texts)
    return pa.table({"smiles": pa.array(smiles, pa.string())} | columns)


def _convert_text_columns(table: pa.Table) -> dict[str, Any]:
    """Type the columns as SDF fields are, as `LoadSDF` leaves them all text. Empty columns are dropped."""
    columns, profiles = {}, {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.type in (pa.string(), pa.large_string()):
            column = pc.if_else(pc.equal(column, ""), None, column).cast(pa.string())
            if name.lower() not in ("id", "name"):
                profiles[name] = ColumnProfile()
                profiles[name].observe_cells(column)
        if column.null_count < len(column):
            columns[name] = column
    types = resolve_column_types(profiles, convention=".")
    return {
        name: types[name].convert_cells(column) if name in types else column
        for name, column in columns.items()
    }


def _extract_matrix(frame: Any, table: pa.Table) -> tuple[pa.Table, list[Any], list[str]] | None:
    """Return the values, node ids and column labels if the row labels are the column names.

    The row labels are the index of the pandas `frame`, or else the first column.
    """
    size = len(table)
    if frame is not None and frame.shape == (size, size):
        node_ids, values = frame.index.tolist(), table.select(range(size))
    elif size + 1 == (table.num_columns if frame is None else frame.shape[1]):
        node_ids, values = table.column(0).to_pylist(), table.select(range(1, size + 1))
    else:
        return None
    if size and set(map(str, node_ids)) == set(values.column_names):
        return values, node_ids, values.column_names
    has_default_index = frame is not None and frame.shape == (size, size) and node_ids == list(range(size))
    if has_default_index and size > 3 and not is_graph_header(values.column_names, ReadOptions()):
        matrix = frame.fillna(0).to_numpy()
        if not matrix.diagonal().any() or np.array_equal(matrix, matrix.T):  # else it may be square by chance
            return values, values.column_names, values.column_names
    return None


def _convert_matrix(values: pa.Table, node_ids: list[Any], column_labels: list[str]) -> Graph:
    for field in values.schema:
        if not (
            pa.types.is_integer(field.type)
            or pa.types.is_floating(field.type)
            or pa.types.is_boolean(field.type)
        ):
            raise ValueError(f"column {field.name!r} of the adjacency matrix holds {field.type}, not numbers")
    order = np.argsort(align_labels(list(map(str, node_ids)), column_labels))
    graph = from_matrix(
        np.column_stack([_fill_missing(values.column(index)) for index in order.tolist()]),
        f"{DEFAULT_NAME}/1",
    )
    graph.node_ids, graph.named = node_ids, False
    return graph


def _fill_missing(column: pa.ChunkedArray) -> Array:
    """A missing value, which a pivot table has for each pair without an edge, is 0."""
    values: Array = column.fill_null(pa.scalar(0).cast(column.type)).to_numpy()
    return values
