"""Node and edge attributes as typed columns.

Attributes are stored as one JSON document per graph and have no declared schema, so their types are inferred
from the live graphs. An attribute whose values have no common SQL type is text.
"""

import datetime
from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.errors import LimitExceeded
from indexer.graph import values
from indexer.graph.graph import AttributeColumns
from indexer.graph.table import build_list_array
from indexer.kernels import compute_offsets
from indexer.progress import raise_if_cancelled
from indexer.store.fields import MAX_EXACT_FLOAT, MAX_FIELDS, UTC_TIMESTAMP
from indexer.store.files import read_parquet
from indexer.store.location import Location
from indexer.store.segment import Block
from indexer.store.snapshot import Snapshot

type _ValueTypes = set[tuple[type, bool]]
"""The Python types of an attribute's values, each with whether it occurs as the item of a list."""


class _LargeInteger:
    """Marks an int64 value that a float column would round."""


_JSON_TYPES = {NoneType, bool, int, float, str, list}
_ARROW_TYPES: dict[frozenset[type], pa.DataType] = {
    frozenset(): pa.string(),
    frozenset({str}): pa.string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({int, _LargeInteger}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({datetime.date}): pa.date32(),
    frozenset({datetime.datetime}): UTC_TIMESTAMP,
    frozenset({datetime.date, datetime.datetime}): UTC_TIMESTAMP,
}


def infer_attribute_types(snapshot: Snapshot, column: str) -> dict[str, pa.DataType]:
    """Return the type of each attribute in `_node_attributes` or `_edge_attributes`, sorted by name."""
    value_types: dict[str, _ValueTypes] = defaultdict(set)
    for segment in snapshot.segments:
        for block in segment.blocks:
            raise_if_cancelled()
            for name, block_types in _read_value_types(snapshot.location, block, column).items():
                value_types[name] |= block_types
            if len(value_types) > MAX_FIELDS:
                raise LimitExceeded(
                    f"the graphs have more than {MAX_FIELDS:,} different {column.replace('_', ' ').strip()}, "
                    "which is the column limit of a SQL view"
                )
    return {name: _choose_arrow_type(value_types[name]) for name in sorted(value_types)}


def parse_documents(documents: Sequence[bytes]) -> list[AttributeColumns]:
    return list(map(values.loads, documents))


def build_attribute_lists(graphs: Sequence[AttributeColumns], name: str, arrow_type: pa.DataType) -> pa.Array:
    """Return one attribute as a list for each graph, which is empty if the graph lacks the attribute."""
    columns = [attributes.get(name, ()) for attributes in graphs]
    items = _build_array(list(chain.from_iterable(columns)), arrow_type)
    return build_list_array(compute_offsets(list(map(len, columns))), items)


@lru_cache(maxsize=1 << 13)
def _read_value_types(location: Location, block: Block, column: str) -> dict[str, _ValueTypes]:
    documents = read_parquet(location, block.file, [column])[column].filter(block.live_mask).unique()
    items_by_name: AttributeColumns = defaultdict(list)
    for attributes in parse_documents(documents.cast(pa.binary()).to_pylist()):
        for name, items in attributes.items():
            items_by_name[name] += items
    return {name: _find_value_types(items) for name, items in items_by_name.items() if isinstance(name, str)}


def _find_value_types(items: list[Any], *, is_in_list: bool = False) -> _ValueTypes:
    items, python_types = _normalise_items(items)
    if int in python_types:
        integers = [item for item in items if type(item) is int]
        if (magnitude := max(-min(integers), max(integers))) > MAX_EXACT_FLOAT:
            python_types.add(_LargeInteger if magnitude < 2**63 else object)
    value_types = {(python_type, is_in_list) for python_type in python_types - {NoneType}}
    if list in python_types and not is_in_list:
        list_items = list(chain.from_iterable(item for item in items if type(item) is list))
        value_types |= _find_value_types(list_items, is_in_list=True)
    return value_types


def _choose_arrow_type(value_types: Collection[tuple[type, bool]]) -> pa.DataType:
    outer_types = frozenset(python_type for python_type, is_in_list in value_types if not is_in_list)
    item_types = frozenset(python_type for python_type, is_in_list in value_types if is_in_list)
    if outer_types == {list} and item_types in _ARROW_TYPES:
        return pa.list_(_ARROW_TYPES[item_types])
    return _ARROW_TYPES.get(outer_types, pa.string())


def _build_array(items: list[Any], arrow_type: pa.DataType) -> pa.Array:
    items, python_types = _normalise_items(items)
    if isinstance(arrow_type, pa.ListType):
        return pa.ListArray.from_arrays(
            compute_offsets([len(item or ()) for item in items]).astype(np.int32),
            _build_array(list(chain.from_iterable(filter(None, items))), arrow_type.value_type),
            mask=pa.array([item is None for item in items], pa.bool_()),
        )
    if arrow_type == pa.float64():  # NaN becomes null, as in metadata
        return pa.array(np.array(items, np.float64), from_pandas=True)
    if arrow_type == UTC_TIMESTAMP and datetime.date in python_types:
        midnight = datetime.time()
        items = [datetime.datetime.combine(x, midnight) if type(x) is datetime.date else x for x in items]
    if arrow_type == pa.string() and not python_types <= {str, NoneType}:
        items = [item if item is None or type(item) is str else values.dumps(item) for item in items]
    return pa.array(items, arrow_type)


def _normalise_items(items: list[Any]) -> tuple[list[Any], set[type]]:
    """Return the items with JSON's equivalent of each value that has one, and their types."""
    if not (python_types := set(map(type, items))) <= _JSON_TYPES:
        items = list(map(_normalise_value, items))
        python_types = set(map(type, items))
    return items, python_types


def _normalise_value(value: Any) -> Any:
    match value:
        case np.ndarray():
            return value.tolist()
        case tuple():
            return list(value)
        case Decimal():
            return float(value)
    return None if value is values.ABSENT else value
