"""A client's streaming call, driven from the caller's thread.

gRPC consumes a request iterator on its own thread, where the iterator's exceptions are lost and a
thread-bound source, such as a database cursor, fails. A caller blocked in gRPC also cannot poll for
cancellation.
"""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from typing import Any

import grpc

from indexer.progress import raise_if_cancelled

_POLL_SECONDS = 0.1
_HEARTBEAT_SECONDS = 20
_MAX_BUFFERED_RESPONSES = 2
_REQUEST_NEEDED, _END_OF_STREAM = object(), object()


def run_streaming_call(start_call: Callable[[Any], Any], request: Any) -> Generator[Any]:
    """Yield the responses to a request or an iterator of requests. Closing the generator cancels the call."""
    events: queue.SimpleQueue[Any] = queue.SimpleQueue()
    pending_requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    buffer_slots = threading.Semaphore(_MAX_BUFFERED_RESPONSES)

    def generate_requests() -> Iterator[Any]:
        """While the caller's source is slow, send empty requests, so that the call is not idle."""
        events.put(_REQUEST_NEEDED)
        message = pending_requests.get()
        while message is not None:
            yield message
            events.put(_REQUEST_NEEDED)
            heartbeat = type(message)()
            while (message := _get_or_default(pending_requests, _HEARTBEAT_SECONDS, heartbeat)) is heartbeat:
                yield heartbeat

    def read_responses() -> None:
        try:
            for response in call:
                events.put(response)
                buffer_slots.acquire()
            events.put(_END_OF_STREAM)
        except grpc.RpcError as error:
            events.put(error)

    call = start_call(generate_requests() if isinstance(request, Iterator) else request)
    threading.Thread(target=read_responses, name="indexer-responses", daemon=True).start()
    try:
        while (event := _wait_for_event(events)) is not _END_OF_STREAM:
            if isinstance(event, grpc.RpcError):
                raise event
            if event is _REQUEST_NEEDED:
                pending_requests.put(next(request, None))
            else:
                buffer_slots.release()
                yield event
    finally:
        call.cancel()
        pending_requests.put(None)
        buffer_slots.release(_MAX_BUFFERED_RESPONSES)


def _wait_for_event(events: queue.SimpleQueue[Any]) -> Any:
    while (event := _get_or_default(events, _POLL_SECONDS, None)) is None:
        raise_if_cancelled()
    return event


def _get_or_default(items: queue.SimpleQueue[Any], timeout: float, default: Any) -> Any:
    try:
        return items.get(timeout=timeout)
    except queue.Empty:
        return default
