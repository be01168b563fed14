"""The first half of an insert, on a worker: parse a part of the input, validate it, and save it."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from indexer.cluster.executor import Executor
from indexer.errors import Damaged, InvalidInput, Unavailable
from indexer.formats.source import Part, Reject, Source, records_to_parts
from indexer.graph.batch import Batch
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.limits import PART_SIZE
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.graph.table import GRAPH_SCHEMA, graphs_to_table
from indexer.progress import raise_if_cancelled, track_progress
from indexer.store.codecs import decode_ragged, encode_binary
from indexer.store.columns import COLUMNS, Rows, Stage, list_columns
from indexer.store.fields import Fields, build_field_columns, infer_all_fields, infer_fields
from indexer.store.ids import hash_ids
from indexer.store.jobs import JobDirectory
from indexer.store.location import MissingFile
from indexer.store.manifest import Manifest, check_feature_count
from indexer.writes.job import Job
from indexer.writes.statistics import AttributeStatistics, collect_statistics, infer_settings

_MAX_SMALL_BYTES = 64 << 10
# Readers estimate the size of a part from its text. One that is slightly too large should not be split.
_MAX_PART_SIZE = 1.5 * PART_SIZE
_MAX_SERIAL_ELEMENTS = 1_000

_serial_lock = threading.Lock()
"""Tiny parts are staged one at a time. Their many short native calls would otherwise each pass the GIL to
another thread, which costs more than the calls."""


@dataclass(frozen=True, slots=True)
class IngestConstraints:
    """What the collection and the request demand of new graphs."""

    settings: Settings
    pending_settings: tuple[str, ...]
    """The settings that these graphs determine, if they are the first."""
    feature_count: int
    requires_own_ids: bool
    skip_bad: bool
    computes_digest: bool
    fields: Fields = field(repr=False)
    """Left out of `repr`, and so of a job's fingerprint: a new field does not prevent resuming."""


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class StagedPart:
    """A part that is ready to embed. Its table is in `directory`, or for a first part possibly in memory."""

    directory: JobDirectory
    file_name: str
    table: pa.Table | None
    row_count: int
    element_count: int
    """Its nodes and edges in total."""
    first_graph_name: str
    fields: Fields
    settings: Settings
    """Those of its canonical graphs: the collection's, unless other parts lead to different ones."""
    statistics: AttributeStatistics
    feature_count: int
    rejects: list[Reject]
    digest: int
    """The sum of a hash of each graph, which does not depend on how the input is split into parts."""
    small_id_set: frozenset[str] | None
    """The ids, if the part is so small that writing its files costs more than embedding it."""

    def __repr__(self) -> str:
        return f"StagedPart({self.file_name!r})"

    def read(self, columns: list[str] | None = None) -> pa.Table:
        """Return those of `columns` that the part has."""
        if self.table is None:
            try:
                return self.directory.read_table(self.file_name, columns)
            except MissingFile as error:
                raise Unavailable(
                    "the write lost its lease, and clean-up deleted its input; repeat it"
                ) from error
        return self.table.select(
            [name for name in self.table.column_names if columns is None or name in columns]
        )


def stage_source(job: Job, source: Source, constraints: IngestConstraints) -> list[StagedPart]:
    def generate_tasks() -> Iterator[tuple[JobDirectory, int, Part, IngestConstraints]]:
        for number, part in enumerate(source.parts()):
            if number == (0 if source.has_unbounded_parts else 1):  # the first to be saved in a file
                job.acquire_lease()
            yield job.directory, number, part, constraints

    stage = _stage_unbounded_part if source.has_unbounded_parts else _stage_part
    results = chain.from_iterable(job.executor.map(stage, generate_tasks()))
    return list(track_progress("reading", results, size=lambda part: part.row_count))


def plan_source(source: Source, executor: Executor) -> Source:
    """Return a source that remote workers read themselves if they can, and otherwise `source`."""
    return (executor.is_remote and source.plan_for_workers and source.plan_for_workers(executor)) or source


def _stage_part(
    directory: JobDirectory, number: int, part: Part, constraints: IngestConstraints
) -> list[StagedPart]:
    if number:
        return [_load_or_save_part(directory, f"{number}.arrow", part, constraints)]
    records = list(part.read())
    element_count = sum(1 + r.node_count + len(r.edges) for r in records if isinstance(r, Graph))
    with _serial_lock if element_count <= _MAX_SERIAL_ELEMENTS else nullcontext():
        table = _build_table(records, constraints)
        staged = _summarize_table(directory, "0.arrow", table, constraints)
        small_id_set = frozenset(table["id"].to_pylist()) if table.nbytes <= _MAX_SMALL_BYTES else None
    return [replace(staged, table=table, small_id_set=small_id_set)]


def _stage_unbounded_part(
    directory: JobDirectory, number: int, part: Part, constraints: IngestConstraints
) -> list[StagedPart]:
    """Partition the records again. The saved list of files lets a resumed job skip reading the input."""
    if (file_names := directory.read_result(f"{number}.json")) is not None:
        with suppress(Damaged):
            return [
                _summarize_table(directory, name, directory.read_table(name), constraints)
                for name in file_names
            ]
    staged = []
    for index, bounded_part in enumerate(records_to_parts(part.read(), _MAX_PART_SIZE)):
        raise_if_cancelled()
        staged.append(_load_or_save_part(directory, f"{number}-{index}.arrow", bounded_part, constraints))
    directory.write_result(f"{number}.json", [item.file_name for item in staged])
    return staged


def _load_or_save_part(
    directory: JobDirectory, file_name: str, part: Part, constraints: IngestConstraints
) -> StagedPart:
    table = None
    with suppress(Damaged):
        table = directory.read_table(file_name) if directory.is_resumable else None
    if table is None:
        table = _build_table(part.read(), constraints)
        directory.write_table(file_name, table)
    return _summarize_table(directory, file_name, table, constraints)


def _summarize_table(
    directory: JobDirectory, file_name: str, table: pa.Table, constraints: IngestConstraints
) -> StagedPart:
    summary = json.loads(table.schema.metadata[b"summary"])
    statistics = AttributeStatistics(**summary["statistics"])
    return StagedPart(
        directory,
        file_name,
        None,
        len(table),
        sum(int(table[name].to_numpy().sum()) for name in ("nodes", "edges")),
        f"graph {table['id'][0].as_py()!r}" if len(table) else "",
        {field.name: field.type for field in table.schema if field.name not in COLUMNS},
        infer_settings(constraints.settings, constraints.pending_settings, [statistics]),
        statistics,
        summary["feature_count"],
        [Reject(*reject) for reject in summary["rejects"]],
        _compute_digest(table) if constraints.computes_digest else 0,
        small_id_set=None,
    )


def _build_table(records: Iterable[Graph | Reject], constraints: IngestConstraints) -> pa.Table:
    """Validate all graphs at once, and one by one only if some must be skipped."""
    graphs, rejects = _partition_records(records, constraints.skip_bad)
    try:
        return _build_validated_table(graphs, rejects, constraints)
    except InvalidInput:
        if not constraints.skip_bad:
            raise
    valid_graphs: list[Graph] = []
    fields, feature_count = constraints.fields, constraints.feature_count
    for graph in graphs:
        try:
            _, new_feature_count = _simplify_valid_graphs(
                [graph], constraints.settings, feature_count, constraints
            )
            graphs_to_table([graph])
            new_fields = infer_fields(graph.metadata, fields, graph.name)
            # A field that widens must still hold the earlier graphs' values.
            checked = [graph] if fields.items() <= new_fields.items() else [*valid_graphs, graph]
            build_field_columns([other.metadata for other in checked], new_fields)
        except InvalidInput as error:
            rejects.append(Reject(graph.origin or str(graph.id), str(error)))
        else:
            valid_graphs.append(graph)
            fields, feature_count = new_fields, new_feature_count
    return _build_validated_table(valid_graphs, rejects, constraints)


def _partition_records(records: Iterable[Graph | Reject], skip_bad: bool) -> tuple[list[Graph], list[Reject]]:
    graphs, rejects = [], []
    for record in records:
        if isinstance(record, Graph):
            graphs.append(record)
        elif skip_bad:
            rejects.append(record)
        else:
            raise InvalidInput(str(record))
    return graphs, rejects


def _build_validated_table(
    graphs: list[Graph], rejects: list[Reject], constraints: IngestConstraints
) -> pa.Table:
    statistics, fields = collect_statistics(graphs, constraints.pending_settings), constraints.fields
    settings = infer_settings(constraints.settings, constraints.pending_settings, [statistics])
    batch, feature_count = _simplify_valid_graphs(graphs, settings, constraints.feature_count, constraints)
    rows = Rows(graphs_to_table(graphs), Manifest(settings))
    rows.graphs, rows.batch = graphs, canonicalise(batch)
    table = rows.compute_missing_columns(list_columns(Stage.CANONICAL))
    metadata = [graph.metadata for graph in graphs]
    fields = infer_all_fields(metadata, fields, lambda row: graphs[row].name)
    for name, column in build_field_columns(metadata, fields).items():
        table = table.append_column(name, column)
    summary = {"statistics": asdict(statistics), "feature_count": feature_count, "rejects": rejects}
    return table.replace_schema_metadata({"summary": json.dumps(summary)})


def _simplify_valid_graphs(
    graphs: list[Graph], settings: Settings, feature_count: int, constraints: IngestConstraints
) -> tuple[Batch, int]:
    """Return the simple graphs and the number of features on each node, if they fit the collection."""
    for graph in graphs:
        graph.validate()
        if constraints.requires_own_ids and not graph.named:
            raise InvalidInput(
                f"{graph.name} has no id of its own, so an upsert could replace the wrong graph"
            )
    batch = simplify_graphs(graphs, settings)
    first_name = next((graph.name for graph in graphs if graph.node_count), "")
    return batch, check_feature_count(first_name, batch.features.shape[1], feature_count)


def _compute_digest(table: pa.Table) -> int:
    hashes = np.zeros(len(table), np.int64)
    for column in table.select(GRAPH_SCHEMA.names).columns:
        is_list = pa.types.is_list(column.type)
        items = encode_binary(decode_ragged(column)) if is_list else column.cast(pa.string()).combine_chunks()
        hashes = (hashes ^ hashes >> 29) * 0x2545F4914F6CDD1D + hash_ids(items)
    return int((hashes * (hashes >> 32 | 1)).sum())
