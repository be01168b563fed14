"""The tables that analyses return. Each can be passed to `update_metadata`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

CLUSTER_SCHEMA = pa.schema({"id": pa.string(), "cluster": pa.int64(), "is_representative": pa.bool_()})
SPLIT_SCHEMA = pa.schema({"id": pa.string(), "split": pa.string()})
PICK_SCHEMA = pa.schema({"id": pa.string(), "pick_rank": pa.int64(), "pick_distance": pa.float64()})

_THRESHOLD_KEY = b"max_distance"


def build_result_table(
    columns: Sequence[Any], schema: pa.Schema, max_distance: float | None = None
) -> pa.Table:
    """The threshold that was used goes into the schema's metadata."""
    metadata = {} if max_distance is None else {_THRESHOLD_KEY: repr(max_distance)}
    return pa.table(list(columns), schema=schema.with_metadata(metadata))


def get_threshold(table: pa.Table) -> float | None:
    text = (table.schema.metadata or {}).get(_THRESHOLD_KEY)
    return None if text is None else float(text)
