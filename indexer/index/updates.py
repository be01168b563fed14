"""The forms in which `update_metadata` takes its input."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.formats.tables.rows import PANDAS_INDEX_PREFIX
from indexer.writes.update import MetadataUpdates

_EXPECTED = "updates must be a mapping from id to a mapping of fields, or a table with the column 'id'"


def parse_metadata_updates(updates: Any) -> MetadataUpdates:
    """Accept a mapping by id, or anything that `pyarrow.table` takes, such as a data frame."""
    if isinstance(updates, Mapping) and all(isinstance(fields, Mapping) for fields in updates.values()):
        items = [(id, dict(fields)) for id, fields in updates.items()]
    else:
        table = _convert_to_table(updates)
        items = list(zip(table["id"].to_pylist(), table.drop_columns("id").to_pylist(), strict=False))
    parsed: dict[str, dict[Any, Any]] = {}
    for id, fields in items:
        if not isinstance(id, str):
            raise InvalidInput(f"ids must be text, not {id!r}")
        if parsed.setdefault(id, fields) is not fields:
            raise InvalidInput(f"graph id {id!r} occurs twice in the update")
    return parsed


def _convert_to_table(updates: Any) -> pa.Table:
    try:
        table = pa.table(updates)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidInput(f"{_EXPECTED}: {error}") from error
    # pandas adds an unnamed index as a column, which is not a field.
    table = table.select(
        [i for i, name in enumerate(table.column_names) if not name.startswith(PANDAS_INDEX_PREFIX)]
    )
    if table.column_names.count("id") != 1 or table.num_columns < 2:
        raise InvalidInput(f"{_EXPECTED} and at least one field; its columns are {table.column_names}")
    return table
