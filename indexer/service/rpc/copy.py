"""CopyCollection.

The target is only ever the name of a collection on the same server. A path or an S3 prefix would let a client
write wherever the server can, or send the data to a bucket of its choice with the server's credentials.
"""

import os
from collections.abc import Iterator

from indexer.errors import InvalidInput
from indexer.index.api import Index
from indexer.service.call import ServerCall
from indexer.service.codec.writes import decode_write_result
from indexer.service.config import format_address
from indexer.service.connection import parse_target
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.service.rpc.maintenance import stream_write
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.result import WriteResult


def request_copy(remote: RemoteCollection, target: str | os.PathLike[str]) -> WriteResult:
    request = pb.CopyCollectionRequest(target=_parse_copy_target(remote, target), **remote.get_read_fields())
    [response] = remote.call_streaming("CopyCollection", request, idempotent=False)
    return decode_write_result(response.written)


@register_handler("CopyCollection", is_write=True)
def handle_copy_collection(
    request: pb.CopyCollectionRequest, call: ServerCall
) -> Iterator[pb.CopyCollectionResponse]:
    def copy_collection(_: Index) -> WriteResult:
        with call.catalog.reserve_location(request.target) as location:
            return call.open_index(request).copy_collection(location.uri)

    return stream_write(request, call, copy_collection, pb.CopyCollectionResponse)


def _parse_copy_target(remote: RemoteCollection, target: str | os.PathLike[str]) -> str:
    """Return the collection name in `target`, which is a bare name or an address on the same server."""
    if isinstance(target, str) and "/" not in target:
        return target
    if isinstance(target, str) and target.startswith(("grpc://", "grpcs://")):
        _, host, port, name = parse_target(target)
        if format_address(host, port) == remote.address:
            return name
    raise InvalidInput(
        f"a collection on {remote.address} can be copied only to a new name on that server; to copy it to a "
        "directory or an s3:// prefix, open its own directory or prefix instead of the server"
    )
