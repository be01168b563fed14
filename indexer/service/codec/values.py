"""Attribute and metadata values."""

from collections.abc import Iterable, Mapping
from typing import Any

from indexer.graph import values
from indexer.store.ids import build_id_array
from indexer.v1 import indexer_pb2 as pb

_SCALAR_FIELDS = {str: "text", float: "number", bool: "flag"}


def encode_value(value: Any) -> pb.Value:
    if value is None:
        return pb.Value()
    if type(value) in _SCALAR_FIELDS:
        return pb.Value(**{_SCALAR_FIELDS[type(value)]: value})
    if type(value) is int and -(2**63) <= value < 2**63:
        return pb.Value(integer=value)
    if type(value) is list and all(type(item) is float for item in value):
        return pb.Value(vector=pb.Vector(numbers=value))
    return pb.Value(json=values.dumps(value).decode())


def decode_value(message: pb.Value) -> Any:
    match message.WhichOneof("kind"):
        case None:
            return None
        case "vector":
            return list(message.vector.numbers)
        case "json":
            return values.loads(message.json)
        case scalar_field:
            return getattr(message, scalar_field)


def encode_value_map(values_by_name: Mapping[Any, Any]) -> dict[str, pb.Value]:
    return {str(name): encode_value(value) for name, value in values_by_name.items()}


def decode_value_map(messages: Mapping[str, pb.Value]) -> dict[str, Any]:
    # A protobuf map iterates in random order.
    return {name: decode_value(messages[name]) for name in sorted(messages)}


def encode_metadata(metadata: Mapping[str, Any], *, packed: bool) -> dict[str, Any]:
    """Return the field `packed_metadata` or `metadata` of a result message."""
    return {"packed_metadata": values.dumps(metadata)} if packed else {"metadata": encode_value_map(metadata)}


def decode_packed_metadata(message: Any) -> dict[str, Any]:
    return values.loads(message.packed_metadata)  # type: ignore[no-any-return]


def encode_ids(ids: Iterable[str] | None) -> list[str]:
    """Reject ids that are not strings, with the same error as the embedded index."""
    return build_id_array(() if ids is None else ids).to_pylist()  # type: ignore[no-any-return]
