"""UpdateMetadata."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from indexer.errors import InvalidInput
from indexer.index.api import Index
from indexer.service.call import ServerCall
from indexer.service.codec.messages import split_into_chunks
from indexer.service.codec.values import decode_packed_metadata, decode_value_map, encode_ids, encode_metadata
from indexer.service.codec.writes import decode_write_result, require_commit
from indexer.service.remote import RemoteCollection, ensure_request_id
from indexer.service.rpc import register_handler
from indexer.service.rpc.maintenance import stream_write
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.result import WriteResult
from indexer.writes.update import MetadataUpdates


def request_metadata_update(
    remote: RemoteCollection, updates: MetadataUpdates, request_id: str | None
) -> WriteResult:
    header = pb.UpdateMetadataRequest(**remote.get_write_fields(), request_id=ensure_request_id(request_id))
    messages = (
        pb.MetadataUpdate(id=id, **encode_metadata(updates[id], packed=True)) for id in encode_ids(updates)
    )
    body = (pb.UpdateMetadataRequest(updates=chunk) for chunk in split_into_chunks(messages))
    requests = chain([header], body, [pb.UpdateMetadataRequest(commit=True)])
    [response] = remote.call_streaming("UpdateMetadata", requests)
    return decode_write_result(response.written)


@register_handler("UpdateMetadata", is_write=True)
def handle_update_metadata(
    request: pb.UpdateMetadataRequest, call: ServerCall
) -> Iterator[pb.UpdateMetadataResponse]:
    def update_metadata(index: Index) -> WriteResult:
        requests = require_commit(call.receive_upload(request))
        updates = _decode_updates(update for message in requests for update in message.updates)
        return index.update_metadata(updates, request_id=request.request_id or None)

    return stream_write(request, call, update_metadata, pb.UpdateMetadataResponse)


def _decode_updates(messages: Iterable[pb.MetadataUpdate]) -> MetadataUpdates:
    updates: dict[str, dict[Any, Any]] = {}
    for message in messages:
        if message.id in updates:
            raise InvalidInput(f"graph id {message.id!r} occurs twice in the update")
        if message.metadata and message.packed_metadata:
            raise InvalidInput(f"graph {message.id!r}: set either metadata or packed_metadata")
        fields = (
            decode_packed_metadata(message) if message.packed_metadata else decode_value_map(message.metadata)
        )
        if not isinstance(fields, dict):
            raise InvalidInput(f"graph {message.id!r}: packed_metadata must be a JSON object")
        updates[message.id] = fields
    return updates
