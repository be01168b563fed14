"""Sql."""

from collections.abc import Iterator

import pyarrow as pa

from indexer.errors import Damaged, NotFound, Unavailable
from indexer.service.call import ServerCall
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb


def request_sql(remote: RemoteCollection, query: str) -> pa.Table:
    responses = remote.call_streaming("Sql", pb.SqlRequest(**remote.get_read_fields(), query=query))
    return pa.ipc.open_stream(b"".join(response.arrow for response in responses)).read_all()


@register_handler("Sql", is_write=False)
def handle_sql(request: pb.SqlRequest, call: ServerCall) -> Iterator[pb.SqlResponse]:
    with call.hold_slot(call.queues.sql):
        index = call.open_index(request)
        # The worker process cannot move to a later version if clean-up deletes this one's files.
        version = index.get_snapshot(refresh=True).version
        try:
            yield from call.sql_workers.run_query(
                index, request.query, plain_rows=request.plain_rows, cancel_call=call.cancel
            )
        except Damaged:
            try:
                index.open_version(version)
            except NotFound:
                if request.HasField("version"):
                    raise
                raise Unavailable(
                    f"version {version} expired while it was being read; repeat the call"
                ) from None
            raise
