"""What wraps every handler: authorisation, cancellation, error translation and telemetry."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import grpc

from indexer.errors import IndexerError
from indexer.progress import watch
from indexer.service.access import AccessControl
from indexer.service.call import ServerCall, ServerResources
from indexer.service.idle import IdleMonitor
from indexer.service.rpc import Handler, load_handlers
from indexer.service.status import ERROR_HEADER, encode_error
from indexer.service.telemetry import Telemetry, log_internal_error
from indexer.v1 import indexer_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["IndexerService"]


class Dispatcher:
    def __init__(
        self,
        resources: ServerResources,
        access: AccessControl,
        telemetry: Telemetry,
        idle_monitor: IdleMonitor,
    ) -> None:
        self._resources, self._access, self._telemetry = resources, access, telemetry
        self._idle_monitor = idle_monitor

    def build_method_handlers(self) -> dict[str, grpc.RpcMethodHandler]:
        handlers = load_handlers()
        return {method.name: self._wrap_handler(method, handlers[method.name]) for method in SERVICE.methods}

    def _wrap_handler(self, method: Any, handler: Handler) -> grpc.RpcMethodHandler:
        """Take all requests as streams, which is the same on the wire, to read none before authorisation."""
        request_type = getattr(pb, method.input_type.name)
        serializer = getattr(pb, method.output_type.name).SerializeToString

        def serve_unary(requests: Iterator[bytes], context: grpc.ServicerContext) -> Any:
            call = ServerCall(self._resources, context, requests, request_type)
            with self._supervise_call(method.name, handler.is_write, call) as request:
                return handler.function(request, call)

        def serve_stream(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Any]:
            call = ServerCall(self._resources, context, requests, request_type)
            with (
                self._supervise_call(method.name, handler.is_write, call) as request,
                closing(handler.function(request, call)) as responses,
            ):
                for response in responses:
                    with call.send_timer:
                        yield response

        if method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(serve_stream, response_serializer=serializer)
        return grpc.stream_unary_rpc_method_handler(serve_unary, response_serializer=serializer)

    @contextmanager
    def _supervise_call(self, method_name: str, is_write: bool, call: ServerCall) -> Iterator[Any]:
        """Yield the call's first request, and turn the outcome of the block into a status."""
        start_time, context = time.perf_counter(), call.context
        code = grpc.StatusCode.CANCELLED  # This remains if gRPC closes the response generator.
        try:
            self._access.authorise_caller(get_authorization(context), write=is_write)
            with self._idle_monitor.track_call(call), watch(wanted=call.is_active):
                yield call.receive_first_request()
            code = grpc.StatusCode.OK
        except Exception as error:
            if not isinstance(error, IndexerError):
                error = IndexerError(
                    f"internal server error; the log has fault {log_internal_error(method_name)}"
                )
            code = encode_error(error).code
            abort_call(context, error)
        finally:
            call.close()
            if code is grpc.StatusCode.CANCELLED and not context.time_remaining():
                code = grpc.StatusCode.DEADLINE_EXCEEDED
            self._telemetry.record_call(method_name, is_write, call, code, time.perf_counter() - start_time)


def get_authorization(context: grpc.ServicerContext) -> str:
    return str(dict(context.invocation_metadata()).get("authorization", ""))


def abort_call(context: grpc.ServicerContext, error: IndexerError) -> None:
    status = encode_error(error)
    context.set_trailing_metadata([(ERROR_HEADER, status.error_name)])
    context.abort(status.code, status.message)
