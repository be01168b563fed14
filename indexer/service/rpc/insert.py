"""Add and Ingest, which both add or upsert graphs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from indexer.formats.source import Source
from indexer.service.call import ServerCall
from indexer.service.codec.messages import (
    get_present_fields,
    split_into_chunks,
)
from indexer.service.codec.records import decode_source, encode_source
from indexer.service.codec.writes import (
    decode_write_result,
    encode_rejects,
    encode_write_result,
    require_commit,
)
from indexer.service.remote import RemoteCollection, ensure_request_id
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.options import CollectionOptions
from indexer.writes.result import WriteResult


def request_ingest(
    remote: RemoteCollection, source: Source, upsert: bool, skip_bad: bool, request_id: str | None
) -> WriteResult:
    remote.check_writable()
    header = pb.IngestRequest(
        collection=remote.collection_name,
        upsert=upsert,
        skip_bad=skip_bad,
        request_id=ensure_request_id(request_id),
        create=remote.pending_settings,
    )
    body = (pb.IngestRequest(records=chunk) for chunk in encode_source(source, for_storage=True))
    responses = list(remote.call_streaming("Ingest", chain([header], body, [pb.IngestRequest(commit=True)])))
    remote.pending_settings = None
    rejects = (reject for response in responses for reject in response.rejects)
    return decode_write_result(responses[-1].written, rejects)


@register_handler("Ingest", is_write=True)
def handle_ingest(request: pb.IngestRequest, call: ServerCall) -> Iterator[pb.IngestResponse]:
    chunks = (message.records for message in require_commit(call.receive_stream(request)))
    result = yield from call.run_with_progress(
        call.queues.write, lambda: _insert_records(request, call, chunks), pb.IngestResponse
    )
    yield from (pb.IngestResponse(rejects=chunk) for chunk in split_into_chunks(encode_rejects(result)))
    yield pb.IngestResponse(written=encode_write_result(result))


@register_handler("Add", is_write=True)
def handle_add(request: pb.AddRequest, call: ServerCall) -> pb.AddResponse:
    with call.hold_slot(call.queues.write):
        result = _insert_records(request, call, [[pb.Record(graph=graph) for graph in request.graphs]])
    return pb.AddResponse(written=encode_write_result(result), rejects=encode_rejects(result))


def _insert_records(
    request: pb.AddRequest | pb.IngestRequest, call: ServerCall, chunks: Iterable[Sequence[pb.Record]]
) -> WriteResult:
    create = CollectionOptions(**get_present_fields(request.create)) if request.HasField("create") else None
    with call.open_writable_index(request, create) as index:
        insert = index.upsert if request.upsert else index.add
        source = decode_source(chunks, is_upsert=request.upsert)
        return insert(source, skip_bad=request.skip_bad, request_id=request.request_id or None)
