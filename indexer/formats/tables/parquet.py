"""Parquet: any table, and the lossless export format with one graph per row."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import InvalidInput
from indexer.formats.build import validate_json_graph
from indexer.formats.files import File, check_record_size
from indexer.formats.source import (
    DeferredPart,
    Record,
    batch_by_fraction,
    choose_parts_per_task,
    estimate_part_fraction,
    parse_record,
    partition_offsets,
    translate_parser_errors,
)
from indexer.formats.tables.rows import ROW_NUMBER, TableReader, wrap_arrow_batches
from indexer.graph.graph import Graph, split_into_parts
from indexer.graph.limits import PART_GRAPHS
from indexer.graph.table import GRAPH_SCHEMA, graphs_to_table, table_to_graphs
from indexer.kernels import compute_offsets

_BATCH_BYTES = 4 << 20
_BYTES_PER_ELEMENT = 8
_MAX_TASKS = 4_096
_MAX_TASKS_PER_ROW_GROUP = 32  # each decodes the row group from its start


def is_parquet(file: File) -> bool:
    if file.suffix in (".parquet", ".pq"):
        return True
    with file.open() as stream:
        return stream.read(4) == b"PAR1"


def has_graph_schema(column_names: list[str]) -> bool:
    return set(GRAPH_SCHEMA.names) <= set(column_names)


def open_table(file: File) -> TableReader:
    """Open the file's rows, or those in its `row_range`."""
    # Parquet is read from its footer, and a gzip stream is not seekable.
    open_stream = partial(io.BytesIO, file.read_bytes()) if file.is_gzip else file.open_raw
    with _open_reader(open_stream) as reader:
        offsets = _compute_row_offsets(reader)
        rows = file.row_range or range(offsets[-1])
        indices = [
            index
            for index, (start, stop) in enumerate(pairwise(offsets))
            if not file.row_range or (start < rows.stop and stop > rows.start)
        ]
        names, batch_sizes = reader.schema_arrow.names, _compute_batch_sizes(reader, indices, file.row_range)
    names = GRAPH_SCHEMA.names if has_graph_schema(names) else names

    def open_batches() -> Iterator[pa.RecordBatch]:
        with _open_reader(open_stream) as reader:
            for index, batch_size in zip(indices, batch_sizes, strict=True):
                offset = offsets[index]
                for batch in reader.iter_batches(batch_size, [index], names, use_threads=False):
                    if offset + len(batch) > rows.start:
                        yield batch[max(rows.start - offset, 0) : rows.stop - offset]
                    if (offset := offset + len(batch)) >= rows.stop:
                        return

    return wrap_arrow_batches(file.name, file.origin, names, open_batches, rows.start + 1)


def split_file(file: File) -> tuple[list[str], list[tuple[File, float]]]:
    """Return the column names, and ranges of rows with their sizes in parts. Only the footer is read."""
    if file.is_gzip:
        return [], []
    with _open_reader(file.open_raw) as reader:
        names, offsets = reader.schema_arrow.names, _compute_row_offsets(reader)
        sizes = [reader.metadata.row_group(index).total_byte_size for index in range(reader.num_row_groups)]
    groups = [
        (range(start, stop), estimate_part_fraction(size / _BYTES_PER_ELEMENT, stop - start))
        for (start, stop), size in zip(pairwise(offsets), sizes, strict=True)
        if stop > start
    ]
    # Every task parses the footer, which grows with the file.
    part_count = sum(fraction for _, fraction in groups)
    task_size = max(choose_parts_per_task(part_count), part_count / _MAX_TASKS)
    pieces = []
    for batch, fraction in batch_by_fraction(groups, lambda group: group[1] / task_size):
        rows = range(batch[0][0].start, batch[-1][0].stop)
        step = math.ceil(len(rows) / min(math.ceil(fraction), _MAX_TASKS_PER_ROW_GROUP))
        size = fraction * task_size * step / len(rows)
        pieces += [(replace(file, row_range=rows[i : i + step]), size) for i in range(0, len(rows), step)]
    return names, pieces


@contextmanager
def _open_reader(open_stream: Callable[[], IO[bytes]]) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with open_stream() as stream, pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as reader:
        yield reader


def _compute_row_offsets(reader: Any) -> list[int]:
    row_counts = (reader.metadata.row_group(index).num_rows for index in range(reader.num_row_groups))
    return list(accumulate(row_counts, initial=0))


def _compute_batch_sizes(reader: Any, indices: list[int], row_range: range | None) -> list[int]:
    """Return the rows per batch for some row groups, and reject rows that exceed the record limit."""
    row_groups = [reader.metadata.row_group(index) for index in indices]
    for group in row_groups:
        check_record_size(group.total_byte_size // max(group.num_rows, 1))
    # pyarrow's `group.column` aborts the process on corrupt column metadata. A read parses the same
    # metadata, and raises instead. A scan of the whole file needs constant memory.
    try:
        if row_range is None:
            reader.scan_contents()
        else:
            for index in indices:
                next(reader.iter_batches(1, [index], use_threads=False), None)
    except (OSError, pa.ArrowException) as error:
        raise InvalidInput(f"invalid Parquet: {' '.join(str(error).split())}") from error
    batch_sizes = []
    for group in row_groups:
        # Run-length encoded values are much larger once decoded.
        value_count = sum(group.column(index).num_values for index in range(group.num_columns))
        row_bytes = max(max(group.total_byte_size, 4 * value_count) // max(group.num_rows, 1), 1)
        check_record_size(row_bytes)
        batch_sizes.append(min(max(_BATCH_BYTES // row_bytes, 1), 32 * PART_GRAPHS))
    return batch_sizes


def read_parts(reader: TableReader) -> Iterator[DeferredPart]:
    """Read a table in `GRAPH_SCHEMA`."""
    for batch in reader.read_batches(()):
        row_numbers, table = batch[ROW_NUMBER].to_numpy(), batch.select(GRAPH_SCHEMA.names).cast(GRAPH_SCHEMA)
        edge_counts = pc.list_value_length(table["_sources"]).fill_null(0).to_numpy()
        element_counts = table["nodes"].fill_null(0).to_numpy().clip(0).astype("int64") + edge_counts
        for start, stop in partition_offsets(compute_offsets(element_counts)):
            # A slice would be pickled with its whole table.
            rows = table if stop - start == len(table) else table.take(pa.arange(start, stop))
            yield DeferredPart(
                partial(_decode_records, rows, reader.row_prefix, int(row_numbers[start])),
                estimate_part_fraction(element_counts[start:stop].sum(), stop - start),
            )


def _decode_records(table: pa.Table, row_prefix: str, first_row: int) -> list[Record]:
    """Decode all rows at once, and one by one only if a row is invalid."""
    origins = [f"{row_prefix} {first_row + index}" for index in range(len(table))]
    try:
        with translate_parser_errors(row_prefix):
            graphs = _decode_graphs(table)
    except InvalidInput:
        return [parse_record(origin, _decode_row, table, index) for index, origin in enumerate(origins)]
    return [
        parse_record(origin, validate_json_graph, graph)
        for origin, graph in zip(origins, graphs, strict=True)
    ]


def _decode_row(table: pa.Table, index: int) -> Graph:
    return validate_json_graph(_decode_graphs(table.slice(index, 1))[0])


def _decode_graphs(table: pa.Table) -> list[Graph]:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count or (pa.types.is_list(column.type) and pc.list_flatten(column).null_count):
            raise ValueError(f"column {name!r} has a null")
    sources, targets = table["_sources"].combine_chunks(), table["_targets"].combine_chunks()
    if sources.value_lengths() != targets.value_lengths():
        raise ValueError("columns '_sources' and '_targets' differ in length")
    node_counts = table["nodes"].to_numpy().repeat(sources.value_lengths().to_numpy())
    for endpoints in (sources.flatten().to_numpy(), targets.flatten().to_numpy()):
        if ((endpoints < 0) | (endpoints >= node_counts)).any():
            raise ValueError("a node index in '_sources' or '_targets' is out of range")
    return table_to_graphs(table)


def write_graphs(graphs: Iterable[Graph], path: Path) -> None:
    """Write one row group per part."""
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, GRAPH_SCHEMA, compression="zstd") as writer:
        for part in split_into_parts(graphs):
            writer.write_table(graphs_to_table(part))
