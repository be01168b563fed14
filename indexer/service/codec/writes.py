"""The request streams and results of writes."""

from collections.abc import Iterable, Iterator
from typing import Any

from indexer.errors import InvalidInput
from indexer.formats.source import Reject
from indexer.service.codec.messages import decode_dataclass, get_dataclass_fields
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.result import WriteResult


def require_commit(requests: Iterable[Any]) -> Iterator[Any]:
    """Yield the requests up to the one that sets `commit`, and raise if there is none.

    The end of a stream is not enough: gRPC may report a broken stream as ended, and only later as cancelled.
    """
    for request in requests:
        yield request
        if request.commit:
            return
    raise InvalidInput("the stream ended without commit; no data was written")


def encode_write_result(result: WriteResult) -> pb.Written:
    return pb.Written(**get_dataclass_fields(result, exclude=["rejects"]))


def encode_rejects(result: WriteResult) -> list[pb.Reject]:
    return [pb.Reject(origin=origin, reason=reason) for origin, reason in result.rejects]


def decode_write_result(message: pb.Written, rejects: Iterable[pb.Reject] = ()) -> WriteResult:
    return decode_dataclass(
        WriteResult, message, rejects=[Reject(reject.origin, reject.reason) for reject in rejects]
    )
