"""Metadata as typed columns, for filters and SQL. Each row also keeps its metadata as given."""

import datetime
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput, LimitExceeded

MAX_FIELDS = 1_000
MAX_EXACT_FLOAT = 2**53
BUILT_IN_COLUMNS = ("id", "nodes", "edges", "signature", "spectrum")

type Fields = dict[str, pa.DataType]
"""The type of each metadata column, by name."""

UTC_TIMESTAMP = pa.timestamp("us", "UTC")
WIDE_INTEGER = pa.decimal128(38, 0)
"""For integers beyond int64, such as unsigned hashes. Delta has no wider exact type."""
_SCALAR_TYPES: list[tuple[Any, pa.DataType]] = [
    (bool | np.bool_, pa.bool_()),
    (str, pa.string()),
    (Integral, pa.int64()),
    (Real | Decimal, pa.float64()),
    (datetime.datetime | np.datetime64, UTC_TIMESTAMP),
    (datetime.date, pa.date32()),
]
_WIDENINGS = {(pa.int64(), pa.float64()), (pa.int64(), WIDE_INTEGER), (pa.date32(), UTC_TIMESTAMP)}
_PYTHON_TYPES = {pa.bool_(): bool, pa.string(): str, pa.int64(): int, pa.float64(): float}


def get_column_name(field: str) -> str:
    """Return a metadata field's column name. Names that start with an underscore are reserved."""
    return f"meta_{field}" if field.lower() in BUILT_IN_COLUMNS or field[:1] in ("", "_") else field


def infer_fields(metadata: Mapping[Any, Any], known: Fields, graph_name: str) -> Fields:
    """Return `known` merged with one graph's fields. A value that has no SQL type gets no column."""
    inferred = {}
    for field, value in metadata.items():
        if isinstance(field, str) and (arrow_type := _infer_type(value)) is not None:
            name = get_column_name(field)
            if name != field and name in metadata:
                raise InvalidInput(f"{graph_name}: the metadata {field!r} and {name!r} would share a column")
            inferred[name] = arrow_type
    return merge_fields(known, inferred, graph_name)


def infer_all_fields(
    metadata: Sequence[Mapping[Any, Any]], known: Fields, get_name: Callable[[int], str]
) -> Fields:
    """Like `infer_fields` for many rows, which `get_name` names by index. Rows of one shape are read once."""
    seen_shapes = set()
    for row, values in enumerate(metadata):
        shape = (*values, *map(type, values.values()))
        if shape not in seen_shapes or any(map(_exceeds_int64, values.values())):
            known = infer_fields(values, known, get_name(row))
            if all(value is None or _infer_scalar_type(value) is not None for value in values.values()):
                seen_shapes.add(shape)
    return known


def merge_fields(known: Fields, new: Fields, graph_name: str) -> Fields:
    """Return fields that can hold the values of both: integers widen to floats, and dates to timestamps."""
    if new.items() <= known.items():
        return known
    fields, spellings = dict(known), {name.lower(): name for name in known}
    for name, arrow_type in new.items():
        if (spelling := spellings.setdefault(name.lower(), name)) != name:
            raise InvalidInput(f"{graph_name}: the metadata {name!r} and {spelling!r} differ only in case")
        if (common_type := _find_common_type(fields.get(name, arrow_type), arrow_type)) is None:
            raise InvalidInput(
                f"{graph_name}: the metadata {name!r} is {arrow_type} here, but {fields[name]} elsewhere"
            )
        fields[name] = common_type
    if len(fields) > MAX_FIELDS:
        raise LimitExceeded(f"{graph_name}: a collection has at most {MAX_FIELDS:,} metadata fields")
    return fields


def build_field_columns(
    metadata: Sequence[Mapping[Any, Any]], fields: Fields, only: Collection[str] | None = None
) -> dict[str, pa.Array]:
    """Return a typed column for each field that some row has, or for those among the columns `only`."""
    columns: dict[str, pa.Array] = {}
    for field in dict.fromkeys(chain.from_iterable(metadata)):
        name = get_column_name(field) if isinstance(field, str) else None
        if name in fields and (only is None or name in only):
            column = _build_column(name, [values.get(field) for values in metadata], fields[name])
            # Different rows may reach one column as `id` and as `meta_id`.
            columns[name] = columns[name].fill_null(column) if name in columns else column
    return columns


def has_content(value: Any) -> bool:
    """Return False for the values that null stands for: None, NaN, and a list with no other items."""
    return not all(map(_is_missing, value if _is_sequence(value) else [value]))


def cast_fields(table: pa.Table, fields: Fields) -> pa.Table:
    """Widen a table's metadata columns to the types in `fields`, unless that would change a value."""
    for index, field in enumerate(table.schema):
        if fields.get(field.name, field.type) != field.type:
            try:
                table = table.set_column(index, field.name, table[index].cast(fields[field.name]))
            except pa.ArrowInvalid as error:
                raise _build_widening_error(field.name) from error
    return table


def _build_column(name: str, values: list[Any], arrow_type: pa.DataType) -> pa.Array:
    if set(map(type, values)) <= {type(None), _PYTHON_TYPES.get(arrow_type)}:
        with suppress(OverflowError):
            return pa.array(values, arrow_type, from_pandas=True)  # NaN becomes null
    cells = [
        _convert_value(name, value, arrow_type) if _can_hold(arrow_type, value) else None for value in values
    ]
    return pa.array(cells, arrow_type)


def _can_hold(arrow_type: pa.DataType, value: Any) -> bool:
    """Release 0.1.0 stored integers beyond int64 without widening their column."""
    value_type = _infer_type(value)
    return value_type is not None and _find_common_type(value_type, arrow_type) == arrow_type


def _infer_type(value: Any) -> pa.DataType | None:
    """Return None for a missing value, NaN, an empty or mixed list, or anything nested."""
    if not _is_sequence(value):
        return _infer_scalar_type(value)
    item_types = [_infer_scalar_type(item) for item in value if not _is_missing(item)]
    common_type = item_types[0] if item_types else None
    for item_type in set(item_types):
        if item_type is None or common_type is None:
            return None
        common_type = _find_common_type(common_type, item_type)
    return None if common_type is None else pa.list_(common_type)


def _infer_scalar_type(value: Any) -> pa.DataType | None:
    if _exceeds_int64(value):
        return WIDE_INTEGER if abs(int(value)) < 10**WIDE_INTEGER.precision else None
    arrow_type = _map_python_type(type(value))  # type: ignore[arg-type]
    return None if arrow_type is None or value != value else arrow_type


def _exceeds_int64(value: Any) -> bool:
    return isinstance(value, (int, np.unsignedinteger)) and not -(2**63) <= value < 2**63


@cache
def _map_python_type(python_type: type) -> pa.DataType | None:
    return next((arrow for python, arrow in _SCALAR_TYPES if issubclass(python_type, python)), None)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _is_missing(value: Any) -> bool:
    return value is None or (_map_python_type(type(value)) is not None and bool(value != value))  # type: ignore[arg-type]


def _find_common_type(a: pa.DataType, b: pa.DataType) -> pa.DataType | None:
    if pa.types.is_list(a) and pa.types.is_list(b):
        item_type = _find_common_type(a.value_type, b.value_type)
        return None if item_type is None else pa.list_(item_type)
    return a if a == b or (b, a) in _WIDENINGS else b if (a, b) in _WIDENINGS else None


def _convert_value(name: str, value: Any, arrow_type: pa.DataType) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(arrow_type, pa.ListType):
        item_type = arrow_type.value_type
        return [None if _is_missing(item) else _convert_value(name, item, item_type) for item in value]
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(arrow_type, pa.TimestampType) and not isinstance(value, datetime.datetime):
        return datetime.datetime.combine(value, datetime.time())
    if arrow_type == WIDE_INTEGER:
        return int(value)
    if not pa.types.is_floating(arrow_type):
        return value
    if isinstance(value, int | np.integer) and abs(int(value)) > MAX_EXACT_FLOAT:
        raise _build_widening_error(name)
    return float(value)


def _build_widening_error(name: str) -> InvalidInput:
    return InvalidInput(
        f"the metadata {name!r} would hold both floats and integers above 2^53, which a float column cannot "
        "store exactly: use a separate field, or text"
    )
