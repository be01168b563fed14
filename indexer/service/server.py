"""A gRPC server of one collection, or of a directory of them."""

import logging
import os
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Self

import grpc
import pyarrow as pa
from grpc_health.v1.health_pb2 import HealthCheckResponse

from indexer.cluster import start_executor
from indexer.errors import IndexerError, InvalidInput, NotFound, Unavailable
from indexer.service.access import AccessControl
from indexer.service.admission import AdmissionQueues
from indexer.service.call import ServerResources
from indexer.service.catalog import Catalog
from indexer.service.config import ServerConfig, format_address
from indexer.service.dispatch import SERVICE, Dispatcher
from indexer.service.idle import IdleMonitor
from indexer.service.memory import limit_heap_arenas, trim_heap_periodically
from indexer.service.sql_pool import SqlWorkerPool
from indexer.service.standard_services import StandardServices
from indexer.service.telemetry import Telemetry, configure_logging, log_event, serve_metrics
from indexer.store.location import Location

_DEFAULT_CONFIG = ServerConfig()
_SPARE_THREADS = 64  # For health checks, reflection and rejections when every queue is full.


class Server:
    """Serves until `stop` is called. The constructor returns once the collections are warmed up."""

    def __init__(self, target: str | os.PathLike[str], config: ServerConfig = _DEFAULT_CONFIG) -> None:
        root, credentials = Location.from_target(target), _load_credentials(config)
        if root.is_local and not Path(root.uri).is_dir():
            raise NotFound(f"there is no collection or directory at {root}")
        configure_logging(config.log_level)
        limit_heap_arenas()
        self._stopped = threading.Event()
        access, queues = AccessControl(config), AdmissionQueues.from_config(config)
        telemetry, thread_count = Telemetry(queues), sum(queue.capacity for queue in queues) + _SPARE_THREADS
        with ExitStack() as stack:  # `stop` unwinds it.
            stack.callback(self._stopped.set)
            executor = stack.enter_context(
                closing(
                    start_executor(
                        config.ray, config.shards, config.replicas, preloaded_module="indexer.index.local"
                    )
                )
            )
            catalog = Catalog(root, executor, config.staleness)
            sql_workers = stack.enter_context(closing(SqlWorkerPool(config)))
            stack.enter_context(trim_heap_periodically())
            idle_monitor = stack.enter_context(closing(IdleMonitor(config.idle_seconds)))
            pool = stack.enter_context(ThreadPoolExecutor(thread_count, "indexer-grpc"))
            server = grpc.server(
                pool, options=_build_channel_options(config), maximum_concurrent_rpcs=thread_count
            )
            resources = ServerResources(catalog, queues, sql_workers)
            dispatcher = Dispatcher(resources, access, telemetry, idle_monitor)
            server.add_registered_method_handlers(SERVICE.full_name, dispatcher.build_method_handlers())
            standard_services = StandardServices(resources, access, idle_monitor)
            standard_services.add_to_server(server)
            standard_services.set_health(HealthCheckResponse.NOT_SERVING)

            self.address = _bind_port(server, config, credentials)
            """The bound address, as `host:port`."""
            server.start()
            stack.callback(lambda: server.stop(config.grace_seconds).wait())
            self.metrics_address: str | None = None
            if config.metrics_port is not None:
                self.metrics_address = stack.enter_context(serve_metrics(telemetry.registry, access, config))
            _warm_up_collections(catalog)
            standard_services.set_health(HealthCheckResponse.SERVING)
            stack.callback(standard_services.health.enter_graceful_shutdown)
            stack.callback(log_event, logging.INFO, "stopping")
            log_event(
                logging.INFO,
                "serving",
                address=self.address,
                target=root.uri,
                metrics=self.metrics_address,
                allocator=pa.default_memory_pool().backend_name,
            )
            self._exit_stack = stack.pop_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the server has stopped or `timeout` seconds have passed. Return whether it stopped."""
        return self._stopped.wait(timeout)

    def stop(self) -> None:
        """Reject new calls, wait up to `grace_seconds` for running calls, and then cancel them."""
        self._exit_stack.pop_all().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.wait()  # Another thread may be in `stop`.


def _build_channel_options(config: ServerConfig) -> list[tuple[str, int]]:
    return [
        ("grpc.so_reuseport", 0),  # Otherwise a second server would silently share the port.
        ("grpc.max_receive_message_length", config.max_message_mb << 20),
        ("grpc.keepalive_time_ms", 60_000),  # Ends the calls of clients that have disappeared.
        ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    ]


def _load_credentials(config: ServerConfig) -> grpc.ServerCredentials | None:
    if not (config.tls_cert and config.tls_key):
        return None
    try:  # gRPC would only report that it cannot bind the port.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(config.tls_cert, config.tls_key, password="")
    except OSError as error:
        raise InvalidInput(
            f"{config.tls_cert} and {config.tls_key} are not a certificate and its key: {error}"
        ) from error
    return grpc.ssl_server_credentials(
        [(Path(config.tls_key).read_bytes(), Path(config.tls_cert).read_bytes())]
    )


def _bind_port(server: grpc.Server, config: ServerConfig, credentials: grpc.ServerCredentials | None) -> str:
    address = format_address(config.host, config.port)
    try:
        port = (
            server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        )
    except RuntimeError as error:
        raise Unavailable(
            f"cannot listen on {address}: the port is in use, or the host is not a local address"
        ) from error
    return format_address(config.host, port)


def _warm_up_collections(catalog: Catalog) -> None:
    """Load each collection and the kernels with one search. A damaged collection is logged and skipped."""
    for name in catalog.list_names():
        try:
            index = catalog.get_collection(name).latest
            for graph in islice(index.graphs(), 1):
                index.search(graph)
        except IndexerError as error:
            log_event(logging.ERROR, "warm-up failed", collection=name, error=str(error))
