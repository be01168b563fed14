"""Generic helpers for messages: chunking, and conversion to and from dataclasses."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from typing import Any

CHUNK_BYTES = 1 << 20
"""The size of a stream's messages, unless a single item is larger. gRPC's default limit is 4 MB."""

_ITEM_OVERHEAD_BYTES = 4  # The tag and length of a repeated field's item.


def split_into_chunks[Item](
    items: Iterable[Item], get_size: Callable[[Any], int] = lambda item: item.ByteSize()
) -> Iterator[list[Item]]:
    """Group `items`, in order, into lists of about `CHUNK_BYTES`."""
    chunk: list[Item] = []
    chunk_bytes = 0
    for item in items:
        item_bytes = get_size(item) + _ITEM_OVERHEAD_BYTES
        if chunk and chunk_bytes + item_bytes > CHUNK_BYTES:
            yield chunk
            chunk, chunk_bytes = [], 0
        chunk.append(item)
        chunk_bytes += item_bytes
    if chunk:
        yield chunk


def get_present_fields(message: Any, *names: str) -> dict[str, Any]:
    """Return the fields that are set, among `names` if any are given, so that others keep their defaults."""
    return {
        field.name: list(value) if field.is_repeated else value
        for field, value in message.ListFields()
        if not names or field.name in names
    }


def decode_dataclass[Record](record_type: type[Record], message: Any, **overrides: Any) -> Record:
    """Build a dataclass from the message's fields of the same names. An unset optional field is None."""
    arguments: dict[str, Any] = {}
    for field in fields(record_type):  # type: ignore[arg-type]
        descriptor = message.DESCRIPTOR.fields_by_name.get(field.name)
        if descriptor is None or field.name in overrides:
            continue
        if descriptor.has_presence and not message.HasField(field.name):
            arguments[field.name] = None
        else:
            value = getattr(message, field.name)
            arguments[field.name] = list(value) if descriptor.is_repeated else value
    return record_type(**arguments, **overrides)


def get_dataclass_fields(record: Any, *, exclude: Iterable[str] = ()) -> dict[str, Any]:
    """Return a dataclass's fields by name, without copying their values."""
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in exclude}


def escape_surrogates(text: str) -> str:
    """A file name need not be valid Unicode, but a protobuf string must be."""
    return text.encode(errors="backslashreplace").decode()
