"""Changing rows in place: each change writes new files for only the stripes that it touches."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.graph import values
from indexer.kernels import Array
from indexer.store.blocks import write_stripe_file
from indexer.store.columns import COLUMNS, METADATA
from indexer.store.fields import Fields, build_field_columns, cast_fields, get_column_name, infer_fields
from indexer.store.files import FileWriter, read_parquet
from indexer.store.segment import Segment, Stripe, group_rows
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job

_STRIPES_PER_TASK = 16
_MAX_SLICED_RUNS = 8

type _FieldItems = tuple[tuple[str, pa.DataType], ...]
type _Edits = dict[tuple[Segment, int], tuple[Hashable, ...]]
"""The arguments of an edit, by segment and stripe index."""


def delete_rows(job: Job, snapshot: Snapshot, rows_by_segment: Mapping[Segment, Array]) -> Snapshot:
    """Delete live rows, which must be sorted."""
    edits: _Edits = {
        (segment, index): (_pack_rows(rows[span] - segment.stripe_offsets[index]),)
        for segment, rows in rows_by_segment.items()
        for index, span in group_rows(segment.stripe_offsets, rows)
    }
    return _edit_stripes(job, snapshot, _delete_from_stripe, edits)


def update_rows(
    job: Job,
    snapshot: Snapshot,
    updates_by_segment: Mapping[Segment, tuple[Array, Sequence[Mapping[Any, Any]]]],
    *,
    replace_all: bool = False,
) -> Snapshot:
    """Set metadata fields of sorted live rows; None clears one. `replace_all` sets the whole metadata."""
    field_items = tuple(snapshot.fields.items())
    edits: _Edits = {
        (segment, index): (
            _pack_rows(rows[span] - segment.stripe_offsets[index]),
            b"\n".join(values.dump_many(updates[span])),
            replace_all,
            field_items,
        )
        for segment, (rows, updates) in updates_by_segment.items()
        for index, span in group_rows(segment.stripe_offsets, rows)
    }
    return _edit_stripes(job, snapshot, _update_stripe, edits)


def change_fields(job: Job, snapshot: Snapshot, fields: Fields) -> Snapshot:
    """Add or widen fields. A new field costs nothing, but a wider type is written to every stripe."""
    widened = tuple(
        (name, fields[name]) for name, old_type in snapshot.fields.items() if fields[name] != old_type
    )
    if widened:
        edits: _Edits = {
            (segment, index): (widened,)
            for segment in snapshot.segments
            for index, stripe in enumerate(segment.stripes)
            if stripe.file
        }
        snapshot = _edit_stripes(job, snapshot, _widen_stripe, edits)
    return snapshot if fields == snapshot.fields else replace(snapshot, fields=fields)


def _edit_stripes(job: Job, snapshot: Snapshot, edit: Callable[..., Stripe], edits: _Edits) -> Snapshot:
    arguments = ((segment.stripes[index], *rest) for (segment, index), rest in edits.items())
    tasks = [(edit, batch) for batch in batched(arguments, _STRIPES_PER_TASK, strict=False)]
    stripes = (stripe for batch in job.run_tasks("rewriting", _run_edits, tasks) for stripe in batch)
    changed: dict[Segment, dict[int, Stripe]] = defaultdict(dict)
    for (segment, index), stripe in zip(edits, stripes, strict=True):
        if stripe != segment.stripes[index]:
            changed[segment][index] = stripe
    if not changed:
        return snapshot
    segments = (
        segment.replace_stripes(changed[segment], segment.stale_since or time.time())
        if segment in changed
        else segment
        for segment in snapshot.segments
    )
    return replace(snapshot, segments=tuple(segment for segment in segments if segment.live_count))


def _run_edits(
    writer: FileWriter, edit: Callable[..., Stripe], batch: tuple[tuple[Any, ...], ...]
) -> list[Stripe]:
    return [edit(writer, *arguments) for arguments in batch]


def _delete_from_stripe(writer: FileWriter, stripe: Stripe, row_bits: int) -> Stripe:
    new = stripe._replace(file=None, deleted_bits=stripe.deleted_bits | row_bits)
    if not new.live_count:
        return new
    table = _filter_rows(_read_stripe(writer, stripe), new.live_mask[stripe.live_mask])
    return new._replace(file=write_stripe_file(writer, table))


def _filter_rows(table: pa.Table, mask: Array) -> pa.Table:
    """Arrow's filter copies lists element by element, so a few runs of rows are sliced instead."""
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
    if len(runs) > _MAX_SLICED_RUNS:
        return table.filter(mask)
    return pa.concat_tables([table[start:stop] for start, stop in runs])


def _update_stripe(
    writer: FileWriter,
    stripe: Stripe,
    row_bits: int,
    encoded: bytes,
    replace_all: bool,
    field_items: _FieldItems,
) -> Stripe:
    table, fields = _read_stripe(writer, stripe), dict(field_items)
    old_texts = table[METADATA].cast(pa.binary()).to_pylist()
    metadata = values.load_many(old_texts)
    is_target = ~stripe._replace(deleted_bits=row_bits).live_mask[stripe.live_mask]
    updates = values.load_many(encoded.split(b"\n"))
    names = {
        get_column_name(key) for key in {key for update in updates for key in update} if isinstance(key, str)
    }
    may_collide = any(name.startswith("meta_") for name in names)
    for position, update in zip(np.flatnonzero(is_target).tolist(), updates, strict=True):
        merged = metadata[position] = update if replace_all else _merge_metadata(metadata[position], update)
        if may_collide:
            infer_fields(merged, fields, f"graph {table['id'][position].as_py()!r}")
    if (texts := values.dump_many(metadata)) == old_texts:
        return stripe
    rebuilt = fields.keys() if replace_all else names
    columns = {name: table[name] for name in table.column_names if name in COLUMNS or name not in rebuilt}
    columns |= {METADATA: pa.array(texts, pa.string()), **build_field_columns(metadata, fields, rebuilt)}
    return stripe._replace(file=write_stripe_file(writer, pa.table(columns)), is_updated=True)


def _merge_metadata(metadata: dict[Any, Any], update: dict[Any, Any]) -> dict[Any, Any]:
    for key, value in update.items():
        if value is None:
            metadata.pop(key, None)
        else:
            metadata[key] = value
    return metadata


def _widen_stripe(writer: FileWriter, stripe: Stripe, widened: _FieldItems) -> Stripe:
    table = _read_stripe(writer, stripe)
    if (new := cast_fields(table, dict(widened))).schema == table.schema:
        return stripe
    return stripe._replace(file=write_stripe_file(writer, new), is_updated=True)


def _read_stripe(writer: FileWriter, stripe: Stripe) -> pa.Table:
    assert stripe.file is not None
    return read_parquet(writer.location, stripe.file)


def _pack_rows(rows: Array) -> int:
    mask = np.zeros(rows[-1] + 1, np.bool_)
    mask[rows] = True
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")
