"""Prometheus metrics and a log of JSON lines. Neither contains a client's headers, queries or graphs."""

import datetime
import logging
import ssl
import threading
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from socket import AF_INET, AF_INET6
from socketserver import TCPServer
from typing import Any

import grpc
import orjson
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, MetricsHandler, ProcessCollector

from indexer.errors import Denied, Unavailable
from indexer.service.access import AccessControl
from indexer.service.admission import POLL_SECONDS, AdmissionQueues
from indexer.service.call import ServerCall
from indexer.service.codec.messages import escape_surrogates
from indexer.service.config import ServerConfig, format_address

_LOGGER = logging.getLogger("indexer.service")
_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60, 600)
_SLOW_CALL_SECONDS = 1
_SERVER_ERROR_CODES = (grpc.StatusCode.INTERNAL, grpc.StatusCode.DATA_LOSS, grpc.StatusCode.UNAVAILABLE)


def configure_logging(level: str) -> None:
    """Write the whole package's log to standard error, unless the program has configured logging."""
    package_logger = logging.getLogger("indexer")
    package_logger.setLevel(level.upper())
    if not package_logger.hasHandlers():
        (handler := logging.StreamHandler()).setFormatter(JsonFormatter())
        package_logger.addHandler(handler)


class JsonFormatter(logging.Formatter):
    """Formats the records of other modules, such as failures of background work, like the service's."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name == _LOGGER.name:
            return record.getMessage()
        message = escape_surrogates(super().format(record))
        return _format_event(record.levelno, "log", {"logger": record.name, "message": message})


def log_event(level: int, event: str, **fields: Any) -> None:
    _LOGGER.log(level, "%s", _format_event(level, event, fields))


def _format_event(level: int, event: str, fields: dict[str, Any]) -> str:
    header = {"time": datetime.datetime.now(datetime.UTC), "level": logging.getLevelName(level).lower()}
    return orjson.dumps({**header, "event": event, **fields}).decode()


def log_internal_error(method: str) -> str:
    """Log the current exception, and return an id by which the client can refer to it."""
    fault_id = uuid.uuid4().hex[:12]
    log_event(logging.ERROR, "fault", id=fault_id, method=method, trace=traceback.format_exc())
    return fault_id


class Telemetry:
    """Labels come from the proto and the queues, so a client cannot create new time series."""

    def __init__(self, queues: AdmissionQueues) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._call_counter = Counter(
            "indexer_calls", "Completed calls", ["method", "code"], registry=registry
        )
        self._latency_histogram = Histogram(
            "indexer_call_seconds",
            "Call latency, including time in the queue",
            ["method"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )
        running = Gauge(
            "indexer_lane_running", "Calls that hold an execution slot", ["lane"], registry=registry
        )
        admitted = Gauge(
            "indexer_lane_calls", "Calls that are running or waiting", ["lane"], registry=registry
        )
        for queue in queues:
            running.labels(queue.name).set_function(partial(getattr, queue, "running_count"))
            admitted.labels(queue.name).set_function(partial(getattr, queue, "admitted_count"))

    def record_call(
        self, method: str, is_write: bool, call: ServerCall, code: grpc.StatusCode, seconds: float
    ) -> None:
        self._call_counter.labels(method, code.name).inc()
        self._latency_histogram.labels(method).observe(seconds)
        is_routine = code is grpc.StatusCode.OK and not is_write and seconds < _SLOW_CALL_SECONDS
        level = (
            logging.DEBUG if is_routine else logging.ERROR if code in _SERVER_ERROR_CODES else logging.INFO
        )
        if _LOGGER.isEnabledFor(level):
            fields = {"collection": call.collection_name, "code": code.name, "seconds": round(seconds, 6)}
            log_event(level, "call", method=method, peer=call.context.peer(), **fields)


@contextmanager
def serve_metrics(registry: CollectorRegistry, access: AccessControl, config: ServerConfig) -> Iterator[str]:
    """Serve the metrics with the host, tokens and TLS of the service, and yield their address."""

    class AuthorisedHandler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            try:
                access.authorise_caller(self.headers.get("Authorization", ""))
            except Denied:
                return self.send_error(HTTPStatus.UNAUTHORIZED)
            return super().do_GET()

    class MetricsServer(ThreadingHTTPServer):
        address_family = AF_INET6 if ":" in config.host else AF_INET

        def server_bind(self) -> None:
            TCPServer.server_bind(self)  # HTTPServer.server_bind would do a DNS lookup.

        def handle_error(self, request: Any, client_address: Any) -> None:
            log_event(logging.INFO, "scrape failed", peer=client_address[0])

    try:
        http_server = MetricsServer(
            (config.host, config.metrics_port or 0), AuthorisedHandler.factory(registry)
        )
    except OSError as error:
        address = format_address(config.host, config.metrics_port or 0)
        raise Unavailable(f"cannot serve metrics on {address}: {error.strerror}") from error
    with http_server:
        if config.tls_cert:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(config.tls_cert, config.tls_key)
            http_server.socket = tls.wrap_socket(
                http_server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=http_server.serve_forever, args=[POLL_SECONDS], daemon=True).start()
        try:
            yield format_address(config.host, http_server.server_address[1])
        finally:
            http_server.shutdown()
