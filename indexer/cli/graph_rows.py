"""Result files whose rows name graphs, and so also carry those graphs' metadata or molecules."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import pyarrow as pa

from indexer.cli.files import write_graphs, write_records, write_rows
from indexer.cli.options import MOLECULE_SUFFIXES, PARQUET_SUFFIXES
from indexer.cli.output import Record, flatten_metadata, name_metadata_columns
from indexer.graph.graph import Graph
from indexer.index.api import Index
from indexer.store.fields import UTC_TIMESTAMP, WIDE_INTEGER, Fields, build_field_columns, infer_fields

_MAX_CACHED_GRAPHS = 500_000


def write_graph_rows(index: Index, batches: pa.RecordBatchReader, path: Path) -> None:
    """Write rows that have the column `id`. `index` must show the version that they came from."""
    if path.suffix.lower() in MOLECULE_SUFFIXES:
        molecules = (
            _attach_record(graph, record)
            for batch in batches
            for graph, record in zip(index.graphs(batch["id"].to_pylist()), batch.to_pylist(), strict=True)
        )
        write_graphs(molecules, path)
    elif path.suffix.lower() == ".jsonl":
        records = (
            record | {"metadata": metadata}
            for batch, batch_metadata in _read_metadata(index, batches)
            for record, metadata in zip(batch.to_pylist(), batch_metadata, strict=True)
        )
        write_records([], records, path)
    else:
        write_rows(_append_metadata_columns(index, batches), path)


def read_members(source: Index | Iterable[Graph] | None, id_lists: pa.ChunkedArray) -> dict[str, Graph]:
    """Return the graphs of `source` that a column of lists of ids names."""
    if source is None or not (ids := {id for ids in id_lists.to_pylist() for id in ids}):
        return {}
    graphs = source.graphs(sorted(ids)) if isinstance(source, Index) else source
    return {graph.id: graph for graph in graphs if graph.id in ids}


def write_group_rows(groups: pa.Table, members: Mapping[str, Mapping[str, Graph]], path: Path) -> None:
    """Write groups of graphs. `members` has the graphs, by id, for each column that holds lists of ids.

    Parquet and JSON Lines have a row per group, with a list of metadata beside each list of ids. The other
    formats have a row per member, whose `side` is the name of the column that listed it.
    """
    suffix, records = path.suffix.lower(), groups.to_pylist()
    if suffix in PARQUET_SUFFIXES:
        for side, graphs in members.items():
            if metadata := _build_metadata_lists(groups[side].combine_chunks(), graphs):
                groups = groups.append_column(f"{side}_metadata", metadata)
        write_rows(groups.to_reader(), path)
    elif suffix == ".jsonl":
        for record in records:
            for side, graphs in members.items():
                record[f"{side}_metadata"] = [graphs[id].metadata for id in record[side]]
        write_records([], records, path)
    else:
        shared_names = [name for name in groups.column_names if name not in members]
        member_rows = [
            (graphs[id], {name: record[name] for name in shared_names} | {"side": side, "id": id})
            for record in records
            for side, graphs in members.items()
            for id in record[side]
        ]
        if suffix in MOLECULE_SUFFIXES:
            write_graphs((_attach_record(graph, record) for graph, record in member_rows), path)
        else:
            rows = [flatten_metadata(record | {"metadata": graph.metadata}) for graph, record in member_rows]
            names = dict.fromkeys([*shared_names, "side", "id", *(name for row in rows for name in row)])
            write_records(list(names), rows, path)


def _attach_record(graph: Graph, record: Record) -> Graph:
    """Return a copy of `graph` whose metadata also has the record's columns."""
    graph = copy(graph)
    graph.metadata = dict(flatten_metadata({**record, "metadata": graph.metadata}))
    del graph.metadata["id"]
    return graph


def _read_metadata(
    index: Index, batches: Iterable[pa.RecordBatch]
) -> Iterator[tuple[pa.RecordBatch, list[dict[str, Any]]]]:
    """Yield each batch with its rows' metadata. A graph that is in many rows is usually read once."""
    cache: dict[str, dict[str, Any]] = {}
    for batch in batches:
        if len(cache) > _MAX_CACHED_GRAPHS:
            cache.clear()
        ids = batch["id"].to_pylist()
        cache.update((graph.id, graph.metadata) for graph in index.graphs(sorted(set(ids) - cache.keys())))
        yield batch, [cache[id] for id in ids]


def _append_metadata_columns(index: Index, batches: pa.RecordBatchReader) -> pa.RecordBatchReader:
    fields = {name: _parse_field_type(text) for name, text in index.info().fields.items()}
    names = name_metadata_columns(fields, batches.schema.names)
    schema = pa.schema([*batches.schema, *zip(names, fields.values(), strict=True)])
    extended_batches = (
        pa.record_batch([*batch.columns, *_build_columns(metadata, fields)], schema=schema)
        for batch, metadata in _read_metadata(index, batches)
    )
    return pa.RecordBatchReader.from_batches(schema, extended_batches)


def _build_metadata_lists(id_lists: pa.ListArray, graphs: Mapping[str, Graph]) -> pa.ListArray | None:
    """Return None if there is no field, as Parquet cannot store an empty struct."""
    fields: Fields = {}
    for graph in graphs.values():
        fields = infer_fields(graph.metadata, fields, graph.id)
    if not fields:
        return None
    columns = _build_columns([graphs[id].metadata for id in id_lists.values.to_pylist()], fields)
    return pa.ListArray.from_arrays(id_lists.offsets, pa.StructArray.from_arrays(columns, list(fields)))


def _build_columns(metadata: Sequence[Mapping[str, Any]], fields: Fields) -> list[pa.Array]:
    columns = build_field_columns(metadata, fields)
    return [columns.get(name, pa.nulls(len(metadata), arrow_type)) for name, arrow_type in fields.items()]


def _parse_field_type(text: str) -> pa.DataType:
    """Invert `str` for the Arrow types of metadata fields."""
    if match := re.fullmatch(r"list<\w+: (.*)>", text):
        return pa.list_(_parse_field_type(match[1]))
    parametric_types = {str(arrow_type): arrow_type for arrow_type in (UTC_TIMESTAMP, WIDE_INTEGER)}
    return parametric_types.get(text) or pa.type_for_alias(text)
