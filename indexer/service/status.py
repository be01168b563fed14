"""Conversion between the project's errors and gRPC statuses."""

from typing import NamedTuple

import grpc
from grpc import StatusCode

from indexer import errors
from indexer.errors import IndexerError

ERROR_HEADER = "indexer-error"
"""A trailer that names the error's class. A status without it did not come from the service itself."""

_MAX_MESSAGE_BYTES = 2_400  # Percent-encoding may triple a status, and clients reject headers over 8 KB.


class Overloaded(errors.Unavailable):
    """The server rejected a call before executing any of it."""


class ReadOnly(errors.Denied):
    """The token is valid, but does not permit writes."""


_STATUS_CODES: dict[type[BaseException], StatusCode] = {
    errors.InvalidInput: StatusCode.INVALID_ARGUMENT,
    errors.LimitExceeded: StatusCode.OUT_OF_RANGE,
    errors.NotFound: StatusCode.NOT_FOUND,
    errors.AlreadyExists: StatusCode.ALREADY_EXISTS,
    errors.Unsupported: StatusCode.FAILED_PRECONDITION,
    errors.Unavailable: StatusCode.UNAVAILABLE,
    errors.Damaged: StatusCode.DATA_LOSS,
    errors.Denied: StatusCode.UNAUTHENTICATED,
    errors.Cancelled: StatusCode.CANCELLED,
    Overloaded: StatusCode.RESOURCE_EXHAUSTED,
    ReadOnly: StatusCode.PERMISSION_DENIED,
    IndexerError: StatusCode.INTERNAL,
}
_ERROR_TYPES = {
    error_type.__name__: error_type for error_type in _STATUS_CODES if issubclass(error_type, IndexerError)
}


class Status(NamedTuple):
    code: StatusCode
    error_name: str
    message: str


def encode_error(error: IndexerError) -> Status:
    error_type = next(error_type for error_type in type(error).__mro__ if error_type in _STATUS_CODES)
    message = str(error).encode(errors="backslashreplace")
    if len(message) > _MAX_MESSAGE_BYTES:
        message = message[:_MAX_MESSAGE_BYTES] + b"..."
    return Status(_STATUS_CODES[error_type], error_type.__name__, message.decode(errors="ignore"))


def build_error(name: str, message: str) -> IndexerError:
    return _ERROR_TYPES.get(name, IndexerError)(message)


def decode_error(rpc_error: grpc.RpcError, address: str) -> IndexerError:
    """Return the error that the service raised, or one that describes the transport failure."""
    code, details = rpc_error.code(), rpc_error.details() or ""
    if name := dict(rpc_error.trailing_metadata() or ()).get(ERROR_HEADER):
        return build_error(name, details)
    if code is StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:
        return errors.LimitExceeded(f"a message exceeds the size limit of {address}: {details}")
    if code is StatusCode.CANCELLED:
        return errors.Unavailable(
            f"{address} cancelled the call: it was idle too long, or the server is stopping"
        )
    error_type = {
        StatusCode.RESOURCE_EXHAUSTED: Overloaded,
        StatusCode.UNIMPLEMENTED: errors.Unsupported,
        StatusCode.UNAUTHENTICATED: errors.Denied,
        StatusCode.PERMISSION_DENIED: errors.Denied,
        StatusCode.DEADLINE_EXCEEDED: errors.Cancelled,
    }.get(code, errors.Unavailable)
    return error_type(f"the call to {address} failed with {code.name}: {details}")
