"""Reading collections of earlier formats, as snapshots of the current one.

Reading never writes. The first write rewrites the rows in the current format (`writes/migrate.py`).
In format 1, each Parquet file is both a block and its only stripe, and deltalake wrote the log.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from indexer.errors import Damaged, IndexerError, NotFound
from indexer.store.delta import (
    LOG_DIRECTORY,
    MANIFEST_APPLICATION_ID,
    RETENTION_PROPERTY,
    Action,
    decode_type,
    get_checkpoint_name,
)
from indexer.store.entries import LogEntry, get_entry_name
from indexer.store.files import FILE_NAME, StoredFile
from indexer.store.location import PRIVATE_DIRECTORY, Location
from indexer.store.segment import Block, Segment, Stripe, split_into_segments
from indexer.store.snapshot import Snapshot

_CHECKPOINT_NAME = re.compile(r"(\d{20})\.checkpoint\.parquet")
_FORMAT1_PUBLIC_COLUMNS = ("id", "nodes", "edges", "signature", "spectrum")
_FORMAT1_REQUEST_PREFIX = "indexer.request:"
_DAYS_PER_UNIT = {"week": 7, "day": 1, "hour": 1 / 24, "minute": 1 / 1_440, "second": 1 / 86_400}


def check_is_collection(location: Location) -> None:
    """Refuse a Delta table that another program created."""
    if not location.exists(PRIVATE_DIRECTORY):
        raise NotFound(f"{location} is a Delta table, but not a collection of graphs")


def load_format1_snapshot(location: Location, entry: LogEntry) -> Snapshot:
    """Replay the Delta log from the nearest intact checkpoint, or from its start."""
    matches = map(_CHECKPOINT_NAME.fullmatch, location.list_names(LOG_DIRECTORY))
    checkpoints = sorted(
        version for match in matches if match and (version := int(match[1])) <= entry.version
    )
    errors = []
    for checkpoint in (*reversed(checkpoints), None):
        try:
            with _translate_parse_errors(f"{location}/{LOG_DIRECTORY}"):
                return _build_snapshot(location, entry, _read_actions(location, checkpoint, entry.version))
        except Damaged as error:
            errors.append(error)
    raise errors[0]


def _read_actions(location: Location, checkpoint: int | None, version: int) -> Iterator[Action]:
    if checkpoint is not None:
        content = location.read(name := get_checkpoint_name(checkpoint))
        with _translate_parse_errors(f"{location}/{name}"):
            table = pq.ParquetFile(pa.BufferReader(content)).read(["add", "metaData", "txn"])
            yield from table.to_pylist(maps_as_pydicts="strict")
    for number in range(0 if checkpoint is None else checkpoint + 1, version + 1):
        content = location.read(name := get_entry_name(number))
        with _translate_parse_errors(f"{location}/{name}"):
            yield from map(orjson.loads, bytes(content).splitlines())


def _build_snapshot(location: Location, entry: LogEntry, actions: Iterable[Action]) -> Snapshot:
    additions: dict[str, dict[str, Any]] = {}
    metadata: dict[str, Any] = {}
    manifest_key = None
    for action in actions:
        if addition := action.get("add"):
            additions[addition["path"]] = addition
        elif removal := action.get("remove"):
            additions.pop(removal["path"], None)
        elif (transaction := action.get("txn")) and transaction["appId"] == MANIFEST_APPLICATION_ID:
            manifest_key = int(transaction["version"])
        metadata = action.get("metaData") or metadata
    files = sorted(
        (name, int(addition["size"]), orjson.loads(addition["stats"])["numRecords"])
        for name, addition in additions.items()
    )
    is_consistent = all(FILE_NAME.fullmatch(name) and row_count for name, _, row_count in files)
    if manifest_key is None or not is_consistent or sum(f[2] for f in files) != entry.record["graphs"]:
        raise Damaged(
            f"{location}/{LOG_DIRECTORY} is damaged at or before {get_entry_name(entry.version)}: "
            f"its files do not hold the {entry.record['graphs']:,} graphs that it records"
        )
    blocks = [Block(file := StoredFile(name, size), (Stripe(file, rows),)) for name, size, rows in files]
    segments = tuple(
        Segment(hashlib.blake2b(repr(run).encode(), digest_size=8).hexdigest(), run)
        for run in split_into_segments(blocks)
    )
    fields = {
        column["name"]: decode_type(column["type"])
        for column in orjson.loads(metadata["schemaString"])["fields"]
        if column["name"] not in _FORMAT1_PUBLIC_COLUMNS and not column["name"].startswith("_")
    }
    return Snapshot(
        location,
        entry.version,
        metadata["id"],
        segments,
        fields,
        manifest_key,
        _parse_days(metadata["configuration"][RETENTION_PROPERTY]),
        format_version=1,
    )


def list_format1_request_ids(content: bytes) -> list[str]:
    """Return the request ids that a format 1 log entry applied."""
    application_ids = (orjson.loads(line).get("txn", {}).get("appId", "") for line in content.splitlines())
    return [
        name.removeprefix(_FORMAT1_REQUEST_PREFIX)
        for name in application_ids
        if name.startswith(_FORMAT1_REQUEST_PREFIX)
    ]


def _parse_days(interval: str) -> int:
    """Convert a Delta interval, such as `interval 4 weeks`, to whole days, rounding up."""
    *_, count, unit = interval.lower().split()
    return math.ceil(int(count) * _DAYS_PER_UNIT[unit.removesuffix("s")])


@contextmanager
def _translate_parse_errors(path: str) -> Iterator[None]:
    """The log of format 1 has no checksums, so damage shows as any error in parsing it."""
    try:
        yield
    except IndexerError:
        raise
    except (pa.ArrowException, OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise Damaged(f"{path} is damaged: {error!r}") from error
