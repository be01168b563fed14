"""JSON as other programs write it: with `NaN`, integers of any size, and their own `$` keys."""

import json
from contextlib import suppress
from typing import Any

from indexer.errors import InvalidInput
from indexer.formats.graph_files.tokens import check_depth
from indexer.graph import values

_MASK_DIGITS = bytes(
    ord("0") if chr(byte) in "0123456789" else byte if chr(byte) == "." else 32 for byte in range(256)
)
_LONG_INTEGER = b" " + b"0" * 19  # orjson converts integers beyond 64 bits to floats


def parse_json(content: bytes) -> Any:
    """Parse JSON, and decode the tagged values of `values.dumps`."""
    if _LONG_INTEGER not in content.translate(_MASK_DIGITS):
        with suppress(InvalidInput):
            return values.loads(content)
    try:
        return _decode_valid_tags(json.loads(content.decode()), 0)
    except json.JSONDecodeError as error:
        raise ValueError(f"invalid JSON: {error}") from None


def _decode_valid_tags(value: Any, depth: int) -> Any:
    """An object that resembles a tagged value but is not one, such as MongoDB's `$date`, is kept as it is."""
    check_depth(depth)
    if isinstance(value, list):
        return [_decode_valid_tags(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and next(iter(value)).startswith("$"):
        with suppress(InvalidInput):
            return values.loads(json.dumps(value))
    return {key: _decode_valid_tags(item, depth + 1) for key, item in value.items()}
