"""Writing new segments: first their blocks, then their search structures."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from indexer.embedding.reuse import complete_embedding
from indexer.graph.limits import PART_GRAPHS, PART_SIZE
from indexer.shard.structures import PUBLIC_STRUCTURE_NAME, STRUCTURES, build_public_arrays
from indexer.store.array_files import write_array_file
from indexer.store.blocks import conform_table, read_stripes, write_block
from indexer.store.columns import COLUMNS, METADATA, Rows, Stage, build_schema
from indexer.store.fields import Fields
from indexer.store.files import FileWriter, StoredFile
from indexer.store.jobs import compute_digest
from indexer.store.manifest import Manifest, load_manifest
from indexer.store.segment import Block, Segment, Stripe, compute_fill_ratio, split_into_segments
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job, TaskWriter
from indexer.writes.sample import EmbeddedRows, EmbeddedSample
from indexer.writes.sources import RowSource, StagedRows, StoredRows

_GEOMETRY_COLUMNS = ["_tensors", "spectrum"]
_MAX_MERGED_BLOCK_BYTES = 16 << 20
_MIN_TASK_ELEMENTS = PART_SIZE / 4
_MIN_PERSISTED_FILL_RATIO = 1 / 512  # a smaller segment's structures are built in a few milliseconds
_MAX_RETAINED_BYTES = 128 << 20

_retained_tables = ContextVar[dict[StoredFile, pa.Table] | None]("retained_tables", default=None)
"""Blocks that `write_segments` need not read back to build their structures. Remote workers see None."""


class SegmentTarget(NamedTuple):
    """What new segments must agree with."""

    manifest_key: int
    field_items: tuple[tuple[str, pa.DataType], ...]

    @classmethod
    def create(cls, manifest_key: int, fields: Fields) -> SegmentTarget:
        return cls(manifest_key, tuple(fields.items()))


def write_segments(
    job: Job,
    sources: Sequence[RowSource],
    target: SegmentTarget,
    *,
    embed: bool,
    sample: EmbeddedSample | None = None,
) -> list[Segment]:
    """Write the rows, in order. With `embed`, they are embedded in the target's frame, as `sample` is."""
    groups = _group_small_blocks(sources)
    reused = {
        group: block for group in groups if not embed and (block := _find_reusable_block(job, group, target))
    }
    tasks = [
        (group, target, embed, sample and sample.find_rows(group[0]))
        for group in groups
        if group not in reused
    ]
    with _retained_tables.set({}):
        written = iter(job.run_tasks("embedding" if embed else "rewriting", _write_block, tasks))
        runs = split_into_segments([reused.get(group) or next(written) for group in groups])
        structure_tasks = [(name, run, target) for run in runs for name in list_persisted_structures(run)]
        files = iter(job.run_tasks("indexing", _write_structure, structure_tasks))
    return [
        Segment(
            compute_digest((job.run_id, target.manifest_key, run))[:16],
            run,
            {name: next(files) for name in list_persisted_structures(run)},
        )
        for run in runs
    ]


def append_rows(
    job: Job, base: Snapshot, sources: Sequence[StagedRows], sample: EmbeddedSample | None = None
) -> Snapshot:
    """Return `base` with new segments of staged rows. It must already have their fields."""
    # Only the rows' own fields, so that another writer's new field does not cause a second embedding.
    fields = {name: base.fields[name] for source in sources for name in source.part.fields}
    target = SegmentTarget.create(base.manifest_key, fields)
    segments = write_segments(
        job, _split_last_sources(sources, job.executor.size), target, embed=True, sample=sample
    )
    return replace(base, segments=(*base.segments, *segments))


def write_public_copy(job: Job, base: Snapshot, segment: Segment) -> StoredFile:
    """Write a current copy of a segment's metadata."""
    task = PUBLIC_STRUCTURE_NAME, segment.blocks, SegmentTarget.create(base.manifest_key, base.fields)
    return job.run_tasks("indexing", _write_structure, [task])[0]


def _split_last_sources(sources: Sequence[StagedRows], worker_count: int) -> list[StagedRows]:
    """Guided self-scheduling: tasks shrink with the remaining work, so that workers finish together."""
    remaining, tasks = sum(source.part.element_count for source in sources), []
    for source in sources:
        task_size = max(remaining / (2 * worker_count), _MIN_TASK_ELEMENTS)
        tasks += source.split_evenly(round(source.part.element_count / task_size) if worker_count > 1 else 1)
        remaining -= source.part.element_count
    return tasks


def list_persisted_structures(blocks: Sequence[Block]) -> list[str]:
    fill_ratio = compute_fill_ratio(sum(b.row_count for b in blocks), sum(b.file.size for b in blocks))
    if fill_ratio < _MIN_PERSISTED_FILL_RATIO:
        return []
    names = [
        name
        for name, structure in STRUCTURES.items()
        if structure.persisted and fill_ratio >= structure.min_fill_ratio
    ]
    # Those with the most columns take longest, so they start first.
    return [*sorted(names, key=lambda name: -len(STRUCTURES[name].columns)), PUBLIC_STRUCTURE_NAME]


def _group_small_blocks(sources: Sequence[RowSource]) -> list[tuple[RowSource, ...]]:
    groups: list[list[RowSource]] = []
    free_fraction = 0.0
    for source in sources:
        if isinstance(source, StagedRows):
            size = source.row_count / PART_GRAPHS if source.part.small_id_set is not None else 1
        else:
            size = max(source.row_count / PART_GRAPHS, source.block.file.size / _MAX_MERGED_BLOCK_BYTES)
        if size > free_fraction:
            groups.append([])
            free_fraction = 1.0
        groups[-1].append(source)
        free_fraction -= size
    return list(map(tuple, groups))


def _find_reusable_block(job: Job, group: tuple[RowSource, ...], target: SegmentTarget) -> Block | None:
    """A block that has no deleted row joins a new segment as it is."""
    match group:
        case (StoredRows(job.location, target.manifest_key, block),) if block.live_count == block.row_count:
            return Block(block.file, tuple(Stripe(stripe.file, stripe.row_count) for stripe in block.stripes))
    return None


def _write_block(
    writer: TaskWriter,
    sources: tuple[RowSource, ...],
    target: SegmentTarget,
    embed: bool,
    known: EmbeddedRows | None,
) -> Block:
    """Write one block, unless an interrupted run of the job did."""
    directory = writer.result_directory
    result_name = f"{compute_digest((sources, target))}.json" if directory else ""
    if directory and (result := directory.read_result(result_name)):
        block = Block.from_json(result)
        names = [block.file.name, *(stripe.file.name for stripe in block.stripes if stripe.file)]
        if all(map(writer.location.exists, names)):
            writer.file_names += names
            return block
    manifest, fields = load_manifest(writer.location, target.manifest_key), dict(target.field_items)
    tables = [
        source.read_rows(Stage.CANONICAL if embed else Stage.EMBEDDING, manifest.settings, fields)
        for source in sources
    ]
    table = pa.concat_tables(tables, promote_options="default")
    if embed and all(_has_current_geometry(source, manifest) for source in sources):
        geometry = pa.concat_tables(source.read_columns(_GEOMETRY_COLUMNS) for source in sources)
        for name in _GEOMETRY_COLUMNS:
            table = table.append_column(name, geometry[name])
    rows = Rows(table, manifest)
    if known:
        complete_embedding(rows.embedding, known.rows, known.graphs)
    block = write_block(writer, table := rows.compute_missing_columns(COLUMNS))
    _retain_table(block, table)
    if directory:
        writer.sync_files()
        directory.write_result(result_name, block.to_json())
    return block


def _has_current_geometry(source: RowSource, manifest: Manifest) -> bool:
    """Of a frame, tensors and spectra depend only on `weight_scale`. Those of format 1, whose frames have no
    `loop_length`, may be rounded differently from a query's."""
    if not isinstance(source, StoredRows):
        return False
    stored = load_manifest(source.location, source.manifest_key)
    old, new = stored.frame, manifest.frame
    if old is None or new is None or stored.settings != manifest.settings:
        return False
    return bool(old.loop_length) and old.weight_scale == new.weight_scale


def _retain_table(block: Block, table: pa.Table) -> None:
    retained = _retained_tables.get()
    if retained is not None:
        size = sum(map(pa.Table.get_total_buffer_size, [table, *retained.values()]))
        if size <= _MAX_RETAINED_BYTES:
            retained[block.file] = table


def _write_structure(
    writer: FileWriter, name: str, blocks: tuple[Block, ...], target: SegmentTarget
) -> StoredFile:
    location, fields, retained = writer.location, dict(target.field_items), _retained_tables.get() or {}
    if name != PUBLIC_STRUCTURE_NAME:
        manifest = load_manifest(location, target.manifest_key)
        arrays = STRUCTURES[name].build_arrays(location, blocks, manifest, retained)
    else:
        names = ["nodes", "edges", METADATA, *fields]
        table = pa.concat_tables(
            conform_table(retained[block.file], build_schema(names, fields))
            if block.file in retained
            else read_stripes(location, block.stripes, names, fields)
            for block in blocks
        )
        if not (is_live := np.concatenate([block.live_mask for block in blocks])).all():
            table = table.take(pa.array(is_live.cumsum() - 1, mask=~is_live))  # deleted rows become null
            table = table.drop_columns(METADATA).append_column(METADATA, table[METADATA].fill_null(""))
        arrays = build_public_arrays(table)
    return write_array_file(writer, name, arrays)
