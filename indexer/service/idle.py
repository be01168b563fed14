"""Cancels calls whose clients have stopped sending or reading, so that they cannot block other calls."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from indexer.service.admission import AdmissionQueue
from indexer.service.call import ServerCall
from indexer.service.telemetry import log_event

_SCAN_INTERVAL_SECONDS = 0.2
_STALL_SECONDS = 1
_SLOT_STALL_SECONDS = 5
_MAX_STALLED_WITHOUT_REQUEST = 32


class IdleMonitor:
    """A call is cancelled when it has waited for its client:

    - for `idle_seconds`, to receive a request;
    - for `_SLOT_STALL_SECONDS`, while it holds an execution slot that another call needs;
    - for `_STALL_SECONDS`, if its queue is full and such calls fill more than half of it.

    Otherwise a client may read responses as slowly as it likes.
    """

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._calls: set[ServerCall] = set()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._scan_calls, name="indexer-idle", daemon=True)
        self._thread.start()

    @contextmanager
    def track_call(self, call: ServerCall) -> Iterator[None]:
        self._calls.add(call)
        try:
            yield
        finally:
            self._calls.discard(call)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _scan_calls(self) -> None:
        while not self._closed.wait(_SCAN_INTERVAL_SECONDS):
            for call in set(self._select_idle_calls()):
                self._calls.discard(call)
                log_event(logging.WARNING, "idle call cancelled", collection=call.collection_name)
                call.cancel()

    def _select_idle_calls(self) -> Iterator[ServerCall]:
        stalled_calls: dict[AdmissionQueue | None, list[ServerCall]] = defaultdict(list)
        for call in sorted(self._calls.copy(), key=ServerCall.get_idle_seconds):
            idle_seconds, queue = call.get_idle_seconds(), call.admission_queue
            blocks_slot = call.has_slot and queue is not None and queue.has_waiters
            if call.receive_timer.elapsed_seconds > self._idle_seconds or (
                blocks_slot and idle_seconds > _SLOT_STALL_SECONDS
            ):
                yield call
            elif idle_seconds > _STALL_SECONDS:
                stalled_calls[queue].append(call)
        for queue, calls in stalled_calls.items():
            if queue is None:  # These calls have sent no request yet, but each occupies a thread.
                yield from calls[_MAX_STALLED_WITHOUT_REQUEST:]
            elif queue.is_full:
                yield from calls[max(queue.capacity // 2, 1) :]
