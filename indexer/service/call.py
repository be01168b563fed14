"""The server's state for one call: its requests, its collection, its admission and its progress."""

import queue
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, NamedTuple

import grpc
from google.protobuf.message import DecodeError

from indexer.errors import InvalidInput, LimitExceeded
from indexer.index.local import LocalIndex
from indexer.progress import Progress, raise_if_cancelled, watch
from indexer.service.admission import AdmissionQueue, AdmissionQueues
from indexer.service.catalog import Catalog
from indexer.service.sql_pool import SqlWorkerPool
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.options import CollectionOptions

MAX_UPLOAD_BYTES = 1 << 30
"""The limit for request streams that the server holds in memory."""

_PROGRESS_INTERVAL_SECONDS = 0.1


class ServerResources(NamedTuple):
    """What all the calls of a server share."""

    catalog: Catalog
    queues: AdmissionQueues
    sql_workers: SqlWorkerPool


class WaitTimer:
    """A context manager that lets other threads read how long its block has been running."""

    def __init__(self) -> None:
        self._start_time: float | None = None

    def __enter__(self) -> None:
        self._start_time = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._start_time = None

    @property
    def elapsed_seconds(self) -> float:
        return 0 if (start_time := self._start_time) is None else time.monotonic() - start_time


class ServerCall:
    def __init__(
        self,
        resources: ServerResources,
        context: grpc.ServicerContext,
        requests: Iterator[bytes],
        request_type: Any,
    ) -> None:
        self.catalog, self.queues, self.sql_workers = resources
        self.context, self._requests, self._request_type = context, requests, request_type
        self.collection_name = ""
        """For the log. It is set only once the requested name is known to be a collection's."""
        self.receive_timer, self.send_timer = WaitTimer(), WaitTimer()
        self._received_bytes = 0
        self.admission_queue: AdmissionQueue | None = None
        self.has_slot = self._is_cancelled = False

    def open_index(self, request: Any) -> LocalIndex:
        """Return the index of `request.collection`, at `request.version` if that field is set."""
        collection = self.catalog.get_collection(request.collection)
        self.collection_name = collection.name
        if "version" in request.DESCRIPTOR.fields_by_name and request.HasField("version"):
            return collection.open_version(request.version)
        return collection.latest

    @contextmanager
    def open_writable_index(
        self, request: Any, create: CollectionOptions | None = None
    ) -> Iterator[LocalIndex]:
        """Yield the index of `request.collection`, which cannot be dropped meanwhile."""
        with self.catalog.open_for_writing(request.collection, create=create) as collection:
            self.collection_name = collection.name
            yield collection.latest

    def receive_request(self) -> Any:
        """Return the next request, or None at the end of the stream. No slot is held during the wait."""
        had_slot = self._release_slot()
        try:
            with self.receive_timer:
                content = next(self._requests, None)
        except grpc.RpcError:
            content = None
        raise_if_cancelled()
        if had_slot:
            self._acquire_slot()
        if content is None:
            return None
        self._received_bytes += len(content)
        try:
            return self._request_type.FromString(content)
        except DecodeError as error:
            raise InvalidInput(f"the message is not a valid {self._request_type.__name__}") from error

    def receive_first_request(self) -> Any:
        if (request := self.receive_request()) is None:
            raise InvalidInput("the call contains no request")
        return request

    def receive_stream[Request](self, first_request: Request) -> Iterator[Request]:
        yield first_request
        while (request := self.receive_request()) is not None:
            yield request

    def receive_upload[Request](self, first_request: Request) -> Iterator[Request]:
        """Like `receive_stream`, up to `MAX_UPLOAD_BYTES`."""
        for request in self.receive_stream(first_request):
            if self._received_bytes > MAX_UPLOAD_BYTES:
                raise LimitExceeded(f"the requests of one call exceed {MAX_UPLOAD_BYTES >> 20:,} MiB")
            yield request

    @contextmanager
    def hold_slot(self, admission_queue: AdmissionQueue) -> Iterator[None]:
        """Wait for an execution slot, or raise `Overloaded`. A call stays in the first queue it enters."""
        self._enter_queue(admission_queue)
        self._acquire_slot()
        try:
            yield
        finally:
            self._release_slot()

    def stream_responses[Response](
        self, admission_queue: AdmissionQueue, responses: Iterable[Response]
    ) -> Iterator[Response]:
        """Hold a slot while each response is computed, and none while it is sent."""
        iterator = iter(responses)
        while True:
            with self.hold_slot(admission_queue):
                response = next(iterator, None)
            if response is None:
                return
            yield response

    def run_with_progress[Response, Result](
        self,
        admission_queue: AdmissionQueue,
        function: Callable[[], Result],
        response_type: Callable[..., Response],
    ) -> Generator[Response, None, Result]:
        """Yield progress responses while `function` runs, and return its result.

        It runs on its own thread, so that a slow client does not block it.
        """
        updates: queue.SimpleQueue[Progress | None] = queue.SimpleQueue()

        def run_function() -> Result:
            with watch(_throttle_progress(updates.put)), self.hold_slot(admission_queue):
                return function()

        self._enter_queue(admission_queue)
        with ThreadPoolExecutor(1, "indexer-call") as worker:
            future = worker.submit(copy_context().run, run_function)
            future.add_done_callback(lambda _: updates.put(None))
            while progress := updates.get():
                yield response_type(progress=pb.Progress(**progress._asdict()))
        return future.result()

    def is_active(self) -> bool:
        return not self._is_cancelled and bool(self.context.is_active())

    def cancel(self) -> None:
        self._is_cancelled = True  # gRPC ends the request stream before it marks the context as inactive.
        self.context.cancel()

    def get_idle_seconds(self) -> float:
        """Return how long the call has been waiting for its client to send or to read."""
        return max(self.receive_timer.elapsed_seconds, self.send_timer.elapsed_seconds)

    def close(self) -> None:
        if self.admission_queue:
            self.admission_queue.remove_call()

    def _enter_queue(self, admission_queue: AdmissionQueue) -> None:
        if self.admission_queue is None:
            admission_queue.admit_call()
            self.admission_queue = admission_queue

    def _acquire_slot(self) -> None:
        assert self.admission_queue is not None
        self.admission_queue.acquire_slot()
        self.has_slot = True

    def _release_slot(self) -> bool:
        had_slot, self.has_slot = self.has_slot, False
        if had_slot and self.admission_queue:
            self.admission_queue.release_slot()
        return had_slot


def _throttle_progress(listener: Callable[[Progress], None]) -> Callable[[Progress], None]:
    """Forward the first and last report of each stage, and a few reports per second in between."""
    stage, next_report_time = "", 0.0

    def forward_progress(progress: Progress) -> None:
        nonlocal stage, next_report_time
        if progress.stage != stage or progress.done == progress.total or time.monotonic() >= next_report_time:
            stage, next_report_time = progress.stage, time.monotonic() + _PROGRESS_INTERVAL_SECONDS
            listener(progress)

    return forward_progress
