"""SQL results: an Arrow IPC stream, or plain rows for clients without an Arrow library."""

import io
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.service.codec.messages import CHUNK_BYTES, split_into_chunks
from indexer.service.codec.values import encode_value
from indexer.v1 import indexer_pb2 as pb

_ROWS_PER_CONVERSION = 1_024


def encode_arrow_stream(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pb.SqlResponse]:
    buffer = io.BytesIO()
    with pa.ipc.new_stream(buffer, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            if buffer.tell() >= CHUNK_BYTES:
                yield from _drain_buffer(buffer)
    yield from _drain_buffer(buffer)


def encode_plain_rows(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[pb.SqlResponse]:
    """Yield a response with the columns, and then responses with the rows."""
    yield pb.SqlResponse(columns=[pb.Field(name=field.name, type=str(field.type)) for field in schema])
    for chunk in split_into_chunks(row for batch in batches for row in _encode_batch(batch)):
        yield pb.SqlResponse(rows=chunk)


def _drain_buffer(buffer: io.BytesIO) -> Iterator[pb.SqlResponse]:
    buffer.seek(0)
    while content := buffer.read(CHUNK_BYTES):
        yield pb.SqlResponse(arrow=content)
    buffer.seek(0)
    buffer.truncate()


def _encode_batch(batch: pa.RecordBatch) -> Iterator[pb.Row]:
    for start in range(0, len(batch), _ROWS_PER_CONVERSION):
        columns = map(
            _convert_column, batch.schema.names, batch.slice(start, _ROWS_PER_CONVERSION).columns, strict=True
        )
        for cells in zip(*columns, strict=True):
            yield pb.Row(values=[encode_value(_simplify_value(cell)) for cell in cells])


def _convert_column(name: str, column: pa.Array) -> list[Any]:
    try:
        return column.to_pylist()  # type: ignore[no-any-return]
    except (ArithmeticError, ValueError, pa.ArrowException) as error:
        raise InvalidInput(
            f"column {name!r} has a value that a plain row cannot hold ({error}); cast it to VARCHAR"
        ) from error


def _simplify_value(value: Any) -> Any:
    """Reduce SQL's types to those of JSON, except for bytes, which `encode_value` tags."""
    match value:
        case None | int() | float() | str() | bytes():
            return value
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case pa.MonthDayNano():
            return {"months": value.months, "days": value.days, "nanoseconds": value.nanoseconds}
        case dict():
            return {name: _simplify_value(item) for name, item in value.items()}
        case list() | tuple():
            return [_simplify_value(item) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
