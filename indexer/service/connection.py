"""A client's channel to a server: its address, TLS, token and retry policy."""

import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import grpc

from indexer.errors import Denied, InvalidInput, Unavailable, Unsupported
from indexer.progress import raise_if_cancelled, report_progress
from indexer.service.config import DEFAULT_PORT, format_address, is_loopback, validate_token
from indexer.service.status import ERROR_HEADER, Overloaded, decode_error
from indexer.service.streaming import run_streaming_call
from indexer.v1.indexer_pb2_grpc import IndexerServiceStub

MAX_RESPONSE_BYTES = 1 << 30
_RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
_MAX_REPLAY_REQUESTS = 8  # A longer upload is not buffered, so it is not retried.


class Connection:
    def __init__(self, target: str, token: str | None) -> None:
        use_tls, host, port, self.collection_name = parse_target(target)
        self.address = format_address(host, port)
        self._closed = threading.Event()  # Shared with shallow copies, like the channel.
        token = token or os.environ.get("INDEXER_TOKEN")
        if token and not (use_tls or is_loopback(host) or os.environ.get("INDEXER_CLEARTEXT") == "1"):
            raise Denied(
                f"the token would be sent to {self.address} unencrypted: use grpcs://, or set "
                "INDEXER_CLEARTEXT=1 if the network is private"
            )
        self._headers = [("authorization", f"Bearer {validate_token(token)}")] if token else None
        options = [
            ("grpc.max_receive_message_length", MAX_RESPONSE_BYTES),
            ("grpc.enable_http_proxy", not is_loopback(host)),
            ("grpc.enable_retries", 0),
            ("grpc.use_local_subchannel_pool", 1),  # Do not inherit another channel's backoff.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1_000),
            ("grpc.keepalive_time_ms", 30_000),  # Detect a server that has disappeared.
            ("grpc.http2.max_pings_without_data", 0),
        ]
        uri = f"dns:///{self.address}"  # Without the scheme, the host "unix" would name a socket file.
        self._channel = (
            grpc.secure_channel(uri, _load_credentials(), options)
            if use_tls
            else grpc.insecure_channel(uri, options)
        )
        self._stub = IndexerServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def call_unary(self, method: str, request: Any, *, idempotent: bool = True) -> Any:
        """Return a call's response. Only an `idempotent` call is retried after a lost connection."""
        for attempt in count():
            try:
                return self._get_stub_method(method)(request, metadata=self._headers)
            except grpc.RpcError as rpc_error:
                self._wait_or_raise(rpc_error, attempt, idempotent)

    def call_streaming(self, method: str, request: Any, *, idempotent: bool = True) -> Iterator[Any]:
        """Yield a call's responses, and report its progress. `request` may be an iterator of requests."""
        upload, has_responded = _ReplayableRequests(request) if isinstance(request, Iterator) else None, False
        for attempt in count():
            start_call = partial(self._get_stub_method(method), metadata=self._headers)
            try:
                with closing(
                    run_streaming_call(start_call, iter(upload) if upload else request)
                ) as responses:
                    for response in responses:
                        if not _forward_progress(response):
                            has_responded = True
                            yield response
                return
            except grpc.RpcError as rpc_error:
                is_final = has_responded or (upload is not None and not upload.is_replayable)
                self._wait_or_raise(rpc_error, len(_RETRY_DELAYS) if is_final else attempt, idempotent)

    def close(self) -> None:
        self._closed.set()
        self._channel.close()

    def _get_stub_method(self, name: str) -> Any:
        if self._closed.is_set():
            raise Unsupported("this index is closed")
        raise_if_cancelled()
        return getattr(self._stub, name)

    def _wait_or_raise(self, rpc_error: grpc.RpcError, attempt: int, idempotent: bool) -> None:
        """Back off, or raise. An overloaded server executed nothing; a lost call may have been applied."""
        raise_if_cancelled()
        error = decode_error(rpc_error, self.address)
        is_connection_lost = isinstance(error, Unavailable) and ERROR_HEADER not in dict(
            rpc_error.trailing_metadata() or ()
        )
        if attempt >= len(_RETRY_DELAYS) or not (
            isinstance(error, Overloaded) or (is_connection_lost and idempotent)
        ):
            raise error from None
        time.sleep(_RETRY_DELAYS[attempt] * random.uniform(0.5, 1))


class _ReplayableRequests:
    """A request stream that can be replayed from the start, up to `_MAX_REPLAY_REQUESTS` requests."""

    def __init__(self, requests: Iterator[Any]) -> None:
        self._unsent, self.is_replayable = requests, True
        self._sent: list[Any] = []

    def __iter__(self) -> Iterator[Any]:
        yield from self._sent
        for request in self._unsent:
            self.is_replayable &= len(self._sent) < _MAX_REPLAY_REQUESTS
            self._sent = [*self._sent, request] if self.is_replayable else []
            yield request


def _forward_progress(response: Any) -> bool:
    """Report the progress in `response`, and return whether it had any."""
    if "progress" not in response.DESCRIPTOR.fields_by_name or not response.HasField("progress"):
        return False
    progress = response.progress
    report_progress(progress.stage, progress.done, progress.total if progress.HasField("total") else None)
    return True


def parse_target(target: str) -> tuple[bool, str, int, str]:
    """Return whether an address uses TLS, and its host, port and collection name."""
    with suppress(ValueError):
        url = urlsplit(target)
        if (
            url.scheme in ("grpc", "grpcs")
            and url.hostname
            and not ("@" in url.netloc or url.query or url.fragment)
        ):
            port = DEFAULT_PORT if url.port is None else url.port
            return url.scheme == "grpcs", url.hostname, port, unquote(url.path.strip("/"))
    # The message omits the target, which may contain a password.
    raise InvalidInput("a server address must be grpc://host:port[/collection], or grpcs:// for TLS")


def _load_credentials() -> grpc.ChannelCredentials:
    path = os.environ.get("INDEXER_TLS_CA")
    try:
        return grpc.ssl_channel_credentials(Path(path).read_bytes() if path else None)
    except OSError as error:
        raise InvalidInput(f"cannot read INDEXER_TLS_CA={path}: {error.strerror}") from error
