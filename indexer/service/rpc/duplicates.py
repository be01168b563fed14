"""Duplicates."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain

from indexer.errors import InvalidInput
from indexer.formats.source import Source
from indexer.query.results import DuplicateGroup
from indexer.service.call import ServerCall
from indexer.service.codec.messages import (
    decode_dataclass,
    split_into_chunks,
)
from indexer.service.codec.records import decode_source, encode_source
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb


def request_duplicates(
    remote: RemoteCollection, others: Source | None, max_edits: int, ignore: Sequence[str]
) -> list[DuplicateGroup]:
    header = pb.DuplicatesRequest(
        **remote.get_read_fields(), max_edits=max_edits, ignore=ignore, against_records=others is not None
    )
    chunks = () if others is None else encode_source(others, for_storage=False)
    requests = chain([header], (pb.DuplicatesRequest(records=chunk) for chunk in chunks))
    responses = remote.call_streaming("Duplicates", requests)
    return [decode_dataclass(DuplicateGroup, group) for response in responses for group in response.groups]


@register_handler("Duplicates", is_write=False)
def handle_duplicates(request: pb.DuplicatesRequest, call: ServerCall) -> Iterator[pb.DuplicatesResponse]:
    if request.records and not request.against_records:
        raise InvalidInput("records requires against_records to be true")
    index, chunks = call.open_index(request), (message.records for message in call.receive_upload(request))
    others = decode_source(chunks) if request.against_records else None
    groups = yield from call.run_with_progress(
        call.queues.heavy,
        lambda: index.duplicates(others, max_edits=request.max_edits, ignore=request.ignore),
        pb.DuplicatesResponse,
    )
    for chunk in split_into_chunks(pb.Group(**asdict(group)) for group in groups):
        yield pb.DuplicatesResponse(groups=chunk)
