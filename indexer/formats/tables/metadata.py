"""The join of a metadata table with the graphs of a source."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from indexer.formats.source import DeferredPart, Record, Reject, records_to_parts

type Metadata = dict[str, dict[str, Any]]
"""Fields by graph id or by file name."""

_MAX_BROADCAST_ROWS = 20_000  # a larger table is joined here instead of being sent with every part


def join_metadata(
    parts: Iterable[DeferredPart], metadata: Metadata, id_prefix: str = "", required_by: str | None = None
) -> Iterator[DeferredPart]:
    """Add fields by graph id. If `required_by` names the table, a graph without a row is rejected."""
    for part in parts:
        joined = DeferredPart(partial(_add_fields, part, metadata, id_prefix, required_by), part.fraction)
        yield from records_to_parts(joined.read()) if len(metadata) > _MAX_BROADCAST_ROWS else [joined]


def _add_fields(
    part: DeferredPart, metadata: Metadata, id_prefix: str, required_by: str | None
) -> Iterator[Record]:
    for record in part.read():
        if not isinstance(record, Reject):
            fields = metadata.get(id_prefix + record.id, metadata.get(record.id))
            if fields is None and required_by:
                record = Reject(record.origin, f"graph {record.id!r} has no row in {required_by}")
            elif fields:
                record.metadata.update(fields)
        yield record
