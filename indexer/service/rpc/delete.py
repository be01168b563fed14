"""Delete."""

from collections.abc import Sequence

from indexer.service.call import ServerCall
from indexer.service.codec.messages import (
    get_present_fields,
)
from indexer.service.codec.values import (
    encode_ids,
)
from indexer.service.codec.writes import decode_write_result, encode_write_result
from indexer.service.remote import RemoteCollection, ensure_request_id
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.result import WriteResult


def request_delete(
    remote: RemoteCollection, ids: Sequence[str] | None, where: str | None, request_id: str | None
) -> WriteResult:
    request = pb.DeleteRequest(
        **remote.get_write_fields(),
        ids=encode_ids(ids),
        where=where,
        request_id=ensure_request_id(request_id),
    )
    return decode_write_result(remote.call_unary("Delete", request).written)


@register_handler("Delete", is_write=True)
def handle_delete(request: pb.DeleteRequest, call: ServerCall) -> pb.DeleteResponse:
    ids = list(request.ids) if request.ids or not request.HasField("where") else None
    with call.hold_slot(call.queues.write), call.open_writable_index(request) as index:
        result = index.delete(ids, **get_present_fields(request, "where", "request_id"))
    return pb.DeleteResponse(written=encode_write_result(result))
