"""The actions and checkpoints that make the log a Delta table for other tools.

The package reads none of them back: its own record in each entry is authoritative. See
https://github.com/delta-io/delta/blob/master/PROTOCOL.md.
"""

from collections.abc import Iterable
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from indexer.store.columns import STRIPE_COLUMNS, build_schema
from indexer.store.fields import UTC_TIMESTAMP, WIDE_INTEGER
from indexer.store.segment import Stripe
from indexer.store.snapshot import Snapshot

LOG_DIRECTORY = "_delta_log"
MANIFEST_APPLICATION_ID = "indexer.manifest"
"""Release 0.1.0 finds the manifest under this id, and so refuses a newer format with a clear message."""
RETENTION_PROPERTY = "delta.deletedFileRetentionDuration"

_TYPE_NAMES = {
    pa.bool_(): "boolean",
    pa.string(): "string",
    pa.int32(): "integer",
    pa.int64(): "long",
    WIDE_INTEGER: "decimal(38,0)",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.date32(): "date",
    UTC_TIMESTAMP: "timestamp",
}
_TYPES_BY_NAME = {name: arrow_type for arrow_type, name in _TYPE_NAMES.items()}
_TEXT, _LONG, _MAP = pa.string(), pa.int64(), pa.map_(pa.string(), pa.string())
_CHECKPOINT_FIELDS = {
    "protocol": {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()},
    "metaData": {
        "id": _TEXT,
        "format": pa.struct({"provider": _TEXT, "options": _MAP}),
        "schemaString": _TEXT,
        "partitionColumns": pa.list_(_TEXT),
        "configuration": _MAP,
    },
    "txn": {"appId": _TEXT, "version": _LONG},
    "add": {
        "path": _TEXT,
        "partitionValues": _MAP,
        "size": _LONG,
        "modificationTime": _LONG,
        "dataChange": pa.bool_(),
        "stats": _TEXT,
    },
    "remove": {"path": _TEXT, "deletionTimestamp": _LONG, "dataChange": pa.bool_()},
}

type Action = dict[str, dict[str, Any]]


def encode_type(arrow_type: pa.DataType) -> Any:
    if pa.types.is_list(arrow_type):
        return {"type": "array", "elementType": encode_type(arrow_type.value_type), "containsNull": True}
    return _TYPE_NAMES[arrow_type]


def decode_type(encoded: Any) -> pa.DataType:
    return (
        _TYPES_BY_NAME[encoded] if isinstance(encoded, str) else pa.list_(decode_type(encoded["elementType"]))
    )


def build_table_actions(snapshot: Snapshot) -> list[Action]:
    """Return the actions that state the protocol, the schema and the manifest."""
    columns = [
        {"name": field.name, "type": encode_type(field.type), "nullable": True, "metadata": {}}
        for field in build_schema([*STRIPE_COLUMNS, *snapshot.fields], snapshot.fields)
    ]
    metadata = {
        "id": snapshot.collection_id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": orjson.dumps({"type": "struct", "fields": columns}).decode(),
        "partitionColumns": [],
        "configuration": {
            RETENTION_PROPERTY: f"interval {snapshot.retention_days} days",
            "delta.enableExpiredLogCleanup": "false",
        },
    }
    return [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": metadata},
        {"txn": {"appId": MANIFEST_APPLICATION_ID, "version": snapshot.manifest_key}},
    ]


def build_file_actions(
    old_stripes: Iterable[Stripe], new_stripes: Iterable[Stripe], timestamp: int
) -> list[Action]:
    """Return the actions that replace the files of `old_stripes` by those of `new_stripes`."""
    old, new = (
        {stripe.file: stripe for stripe in stripes if stripe.file} for stripes in (old_stripes, new_stripes)
    )
    additions = [
        {
            "path": file.name,
            "partitionValues": {},
            "size": file.size,
            "modificationTime": timestamp,
            "dataChange": True,
            "stats": f'{{"numRecords":{stripe.live_count}}}',
        }
        for file, stripe in new.items()
        if file not in old
    ]
    removals = [
        {"path": file.name, "deletionTimestamp": timestamp, "dataChange": True}
        for file in old
        if file not in new
    ]
    return [*({"add": action} for action in additions), *({"remove": action} for action in removals)]


def get_checkpoint_name(version: int) -> str:
    return f"{LOG_DIRECTORY}/{version:020}.checkpoint.parquet"


def write_checkpoint(snapshot: Snapshot, timestamp: int) -> None:
    """Write the whole table state, so that Delta readers need no earlier entry."""
    stripes = (stripe for segment in snapshot.segments for stripe in segment.stripes)
    actions = [*build_table_actions(snapshot), *build_file_actions((), stripes, timestamp)]
    schema = pa.schema({name: pa.struct(fields) for name, fields in _CHECKPOINT_FIELDS.items()})
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(actions, schema), sink, write_page_checksum=True)
    snapshot.location.write(get_checkpoint_name(snapshot.version), sink.getvalue())
    pointer = orjson.dumps({"version": snapshot.version, "size": len(actions)})
    snapshot.location.write(f"{LOG_DIRECTORY}/_last_checkpoint", pointer)
