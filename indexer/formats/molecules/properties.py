"""Types of molecules' text properties. A property has one type in a whole file or collection."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from indexer.formats.tables.cells import ColumnProfile, ColumnType
from indexer.formats.tables.rows import table_to_rows


def profile_properties(rows: list[dict[str, str]], profiles: Mapping[str, ColumnProfile]) -> None:
    """Update `profiles`, which must create missing entries, with the properties of some molecules."""
    for name, cells in _build_columns(rows).items():
        profiles[name].observe_cells(cells)


def convert_properties(rows: list[dict[str, str]], types: Mapping[str, ColumnType]) -> list[dict[str, Any]]:
    """Return `rows` with typed values and without empty ones."""
    columns = {
        name: types[name].convert_cells(cells) if name in types else cells
        for name, cells in _build_columns(rows).items()
    }
    return table_to_rows(pa.table(columns)) or [{} for _ in rows]


def _build_columns(rows: list[dict[str, str]]) -> dict[str, pa.Array]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        name: pa.array([row.get(name, "").strip() or None for row in rows], pa.string()) for name in names
    }
