"""History, Restore, Refit, Compact, SetRetention, Migrate and Verify."""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from indexer.errors import InvalidInput
from indexer.index.api import Index
from indexer.service.call import ServerCall
from indexer.service.codec.messages import (
    decode_dataclass,
    get_present_fields,
    split_into_chunks,
)
from indexer.service.codec.writes import decode_write_result, encode_write_result
from indexer.service.remote import RemoteCollection, ensure_request_id
from indexer.service.rpc import register_handler
from indexer.store.entries import Commit
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.result import WriteResult
from indexer.writes.retention import check_retention_days


def request_history(remote: RemoteCollection, limit: int | None) -> list[Commit]:
    request = pb.HistoryRequest(collection=remote.ensure_created(), limit=limit)
    return [
        decode_dataclass(Commit, commit, time=commit.time.ToDatetime(datetime.UTC))
        for response in remote.call_streaming("History", request)
        for commit in response.commits
    ]


@register_handler("History", is_write=False)
def handle_history(request: pb.HistoryRequest, call: ServerCall) -> Iterator[pb.HistoryResponse]:
    if request.limit < 0:
        raise InvalidInput(f"limit must not be negative, got {request.limit}")
    with call.hold_slot(call.queues.read):
        commits = call.open_index(request).history(**get_present_fields(request, "limit"))
    for chunk in split_into_chunks(pb.Commit(**asdict(commit)) for commit in commits):
        yield pb.HistoryResponse(commits=chunk)


def request_restore(remote: RemoteCollection, version: int, request_id: str | None) -> WriteResult:
    request = pb.RestoreRequest(
        **remote.get_write_fields(), version=version, request_id=ensure_request_id(request_id)
    )
    return decode_write_result(remote.call_unary("Restore", request).written)


@register_handler("Restore", is_write=True)
def handle_restore(request: pb.RestoreRequest, call: ServerCall) -> pb.RestoreResponse:
    if not request.HasField("version"):
        raise InvalidInput("version is required")
    with call.hold_slot(call.queues.write), call.open_writable_index(request) as index:
        result = index.restore(request.version, request_id=request.request_id or None)
    return pb.RestoreResponse(written=encode_write_result(result))


def request_refit(remote: RemoteCollection) -> WriteResult:
    [response] = remote.call_streaming(
        "Refit", pb.RefitRequest(**remote.get_write_fields()), idempotent=False
    )
    return decode_write_result(response.written)


@register_handler("Refit", is_write=True)
def handle_refit(request: pb.RefitRequest, call: ServerCall) -> Iterator[pb.RefitResponse]:
    return stream_write(request, call, lambda index: index.refit(), pb.RefitResponse)


def request_compact(remote: RemoteCollection, forget: bool) -> WriteResult:
    request = pb.CompactRequest(**remote.get_write_fields(), forget=forget)
    [response] = remote.call_streaming("Compact", request, idempotent=False)
    return decode_write_result(response.written)


@register_handler("Compact", is_write=True)
def handle_compact(request: pb.CompactRequest, call: ServerCall) -> Iterator[pb.CompactResponse]:
    return stream_write(request, call, lambda index: index.compact(forget=request.forget), pb.CompactResponse)


def request_set_retention(remote: RemoteCollection, days: int) -> WriteResult:
    check_retention_days(days)
    request = pb.SetRetentionRequest(**remote.get_write_fields(), days=int(days))
    return decode_write_result(remote.call_unary("SetRetention", request).written)


@register_handler("SetRetention", is_write=True)
def handle_set_retention(request: pb.SetRetentionRequest, call: ServerCall) -> pb.SetRetentionResponse:
    if not request.HasField("days"):
        raise InvalidInput("days is required")
    with call.hold_slot(call.queues.write), call.open_writable_index(request) as index:
        return pb.SetRetentionResponse(written=encode_write_result(index.set_retention(request.days)))


def request_migrate(remote: RemoteCollection) -> WriteResult:
    [response] = remote.call_streaming("Migrate", pb.MigrateRequest(**remote.get_write_fields()))
    return decode_write_result(response.written)


@register_handler("Migrate", is_write=True)
def handle_migrate(request: pb.MigrateRequest, call: ServerCall) -> Iterator[pb.MigrateResponse]:
    return stream_write(request, call, lambda index: index.migrate(), pb.MigrateResponse)


def request_verify(remote: RemoteCollection) -> list[str]:
    responses = remote.call_streaming("Verify", pb.VerifyRequest(**remote.get_read_fields()))
    return [problem for response in responses for problem in response.problems]


@register_handler("Verify", is_write=False)
def handle_verify(request: pb.VerifyRequest, call: ServerCall) -> Iterator[pb.VerifyResponse]:
    index = call.open_index(request)
    problems = yield from call.run_with_progress(call.queues.heavy, index.verify, pb.VerifyResponse)
    yield from (pb.VerifyResponse(problems=chunk) for chunk in split_into_chunks(problems, len))


def stream_write[Response](
    request: Any,
    call: ServerCall,
    write: Callable[[Index], WriteResult],
    response_type: Callable[..., Response],
) -> Iterator[Response]:
    """Run a long write. Yield its progress, and then a response with the field `written`."""

    def run_write() -> WriteResult:
        with call.open_writable_index(request) as index:
            return write(index)

    result = yield from call.run_with_progress(call.queues.write, run_write, response_type)
    yield response_type(written=encode_write_result(result))
