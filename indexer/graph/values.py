"""Node ids, attributes and metadata as lossless JSON.

Other values are encoded as an object with one key that starts with `$`, such as `{"$tuple": [0, 1]}`.
"""

import base64
import datetime
import decimal
import enum
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

import numpy as np
import orjson

from indexer.errors import InvalidInput, LimitExceeded
from indexer.graph.limits import MAX_NESTING

_SUBMICROSECOND_UNITS = ("ns", "ps", "fs", "as")


class _Absent(enum.Enum):
    ABSENT = "absent"


ABSENT: Final = _Absent.ABSENT
"""The placeholder in an attribute column where a node or an edge has no value."""

_TAG = b'"$'
_BRACES_TO_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'[]{}"'))
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "$absent": lambda _: ABSENT,
    "$array": lambda array: np.array(array[0], dtype=_validate_dtype(array[1])).reshape(array[2]),
    "$bytes": base64.b64decode,
    "$date": datetime.date.fromisoformat,
    "$datetime": datetime.datetime.fromisoformat,
    "$decimal": decimal.Decimal,
    "$dict": dict,
    "$float": float,
    "$frozenset": frozenset,
    "$int": int,
    "$set": set,
    "$tuple": tuple,
}
_ENCODERS: list[tuple[type, str, Callable[[Any], Any]]] = [
    (_Absent, "$absent", lambda _: True),
    (
        np.ndarray,
        "$array",
        lambda array: [array.tolist(), _validate_dtype(array.dtype).str, list(array.shape)],
    ),
    (bytes, "$bytes", lambda data: base64.b64encode(data).decode()),
    (datetime.datetime, "$datetime", datetime.datetime.isoformat),
    (datetime.date, "$date", datetime.date.isoformat),
    (decimal.Decimal, "$decimal", str),
    (Mapping, "$dict", lambda mapping: [list(item) for item in mapping.items()]),
    (float, "$float", str),
    (frozenset, "$frozenset", list),
    (int, "$int", str),
    (set, "$set", list),
    (tuple, "$tuple", list),
]


def dumps(value: Any) -> bytes:
    """Return a value's JSON. NumPy scalars become Python's; other unknown types are refused."""
    try:
        text = orjson.dumps(value)
        if value is None or text == b"{}":
            return text
        if _TAG not in text and _is_within_nesting_limit(text) and orjson.loads(text) == value:
            return text
    except TypeError, ValueError:
        pass
    try:
        return orjson.dumps(_encode_tags(value, 0))
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"a value cannot be stored: {error}") from error


def loads(text: bytes | str) -> Any:
    """Invert `dumps`."""
    if text == "{}":
        return {}
    try:
        text = text.encode() if isinstance(text, str) else text
        value = orjson.loads(text)
        return _decode_tags(value, 0) if _TAG in text or not _is_within_nesting_limit(text) else value
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InvalidInput(f"it is not valid JSON: {error}") from error


def dump_many(values: Sequence[Any]) -> list[bytes]:
    """Return `dumps` of each value, with one round-trip check for all where no value needs a tag."""
    with suppress(TypeError, ValueError):
        texts = list(map(orjson.dumps, values))
        if (array := _join_untagged(texts)) and orjson.loads(array) == list(values):
            return texts
    return list(map(dumps, values))


def load_many(texts: Sequence[bytes]) -> list[Any]:
    """Invert `dump_many`."""
    return orjson.loads(array) if (array := _join_untagged(texts)) else list(map(loads, texts))


def _join_untagged(texts: Sequence[bytes]) -> bytes | None:
    """Return JSON texts as one array, unless one has a tag or exceeds the nesting limit."""
    items = b",".join(texts)
    return b"[%s]" % items if _TAG not in items and _is_within_nesting_limit(items) else None


def _is_within_nesting_limit(text: bytes) -> bool:
    """Return whether JSON is nested at most `MAX_NESTING` deep, without parsing it."""
    if len(text) < 1 << 10 and text.count(b"[") + text.count(b"{") <= MAX_NESTING:
        return True
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    delimiters = text.translate(_BRACES_TO_BRACKETS, _NON_STRUCTURAL_BYTES)
    brackets = b"".join(delimiters.replace(b'""', b"").split(b'"')[::2])
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    return not brackets


def _encode_tags(value: Any, depth: int) -> Any:
    _check_depth(depth)
    if isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] in _SUBMICROSECOND_UNITS:
        value = value.astype("datetime64[us]")  # otherwise `item` returns an integer
    if isinstance(value, np.datetime64) and isinstance(value.item(), int):
        raise ValueError(f"the time {value} is outside the years 1 to 9999")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, datetime.datetime) and value != value:  # pandas.NaT
        return None
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, list):
        return [_encode_tags(item, depth + 1) for item in value]
    if isinstance(value, Mapping) and all(type(key) is str and not key.startswith("$") for key in value):
        return {key: _encode_tags(item, depth + 1) for key, item in value.items()}
    for value_type, tag, encode in _ENCODERS:
        if isinstance(value, value_type):
            return {tag: _encode_tags(encode(value), depth + 1)}
    raise TypeError(f"unsupported type {type(value).__name__}; use numbers, text, dates, or lists of them")


def _decode_tags(value: Any, depth: int) -> Any:
    _check_depth(depth)
    if isinstance(value, list):
        return [_decode_tags(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    items = {key: _decode_tags(item, depth + 1) for key, item in value.items()}
    tag = next(iter(items), "")
    return _DECODERS[tag](items[tag]) if len(items) == 1 and tag in _DECODERS else items


def _check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitExceeded(f"a value is nested more than {MAX_NESTING} levels deep")


def _validate_dtype(name: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(name)
    if dtype.kind not in "biufU":
        raise TypeError(f"unsupported array dtype {dtype}; expected numbers or text")
    return np.dtype(str) if dtype.kind == "U" else dtype
