"""gRPC's health and reflection services, under the same idle timeout as other calls.

gRPC's own handlers would wait for a request without limit, each on a thread.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from indexer.errors import IndexerError
from indexer.progress import watch
from indexer.service.access import AccessControl
from indexer.service.call import ServerCall, ServerResources
from indexer.service.dispatch import SERVICE, abort_call, get_authorization
from indexer.service.idle import IdleMonitor


class StandardServices:
    def __init__(self, resources: ServerResources, access: AccessControl, idle_monitor: IdleMonitor) -> None:
        self._resources, self._access, self._idle_monitor = resources, access, idle_monitor
        self.health = health.HealthServicer()
        self._reflection = reflection.ReflectionServicer(
            [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        )

    def add_to_server(self, server: grpc.Server) -> None:
        serialize_status = health_pb2.HealthCheckResponse.SerializeToString
        serialize_reflection = reflection_pb2.ServerReflectionResponse.SerializeToString
        server.add_registered_method_handlers(
            health.SERVICE_NAME,
            {
                "Check": grpc.stream_unary_rpc_method_handler(self._check_health, None, serialize_status),
                "Watch": grpc.stream_stream_rpc_method_handler(self._watch_health, None, serialize_status),
            },
        )
        handler = grpc.stream_stream_rpc_method_handler(self._serve_reflection, None, serialize_reflection)
        server.add_registered_method_handlers(reflection.SERVICE_NAME, {"ServerReflectionInfo": handler})

    def set_health(self, status: int) -> None:
        for service in (health.OVERALL_HEALTH, SERVICE.full_name):
            self.health.set(service, status)

    def _check_health(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Any:
        with self._track_call(requests, context, health_pb2.HealthCheckRequest) as call:
            request = call.receive_first_request()
        return self.health.Check(request, context)

    def _watch_health(
        self, requests: Iterator[bytes], context: grpc.ServicerContext, send_response: Callable[[Any], None]
    ) -> None:
        with self._track_call(requests, context, health_pb2.HealthCheckRequest) as call:
            request = call.receive_first_request()
        self.health.Watch(request, context, send_response)

    # As for gRPC's own Watch, the stream then stays open without a thread.
    _watch_health.experimental_non_blocking = True  # type: ignore[attr-defined]

    def _serve_reflection(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Any]:
        with self._track_call(requests, context, reflection_pb2.ServerReflectionRequest) as call:
            self._access.authorise_caller(get_authorization(context))
            for response in self._reflection.ServerReflectionInfo(iter(call.receive_request, None), context):
                with call.send_timer:
                    yield response

    @contextmanager
    def _track_call(
        self, requests: Iterator[bytes], context: grpc.ServicerContext, request_type: Any
    ) -> Iterator[ServerCall]:
        call = ServerCall(self._resources, context, requests, request_type)
        try:
            with self._idle_monitor.track_call(call), watch(wanted=call.is_active):
                yield call
        except IndexerError as error:
            abort_call(context, error)
