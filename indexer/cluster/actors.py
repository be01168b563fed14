"""An executor on Ray actors. They hold only caches, so a call whose actor is lost is retried on another."""

import atexit
import os
import random
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import ray

from indexer.cluster.access import check_worker_access
from indexer.cluster.connection import LOCAL, acquire_connection
from indexer.cluster.executor import Arguments, Executor
from indexer.cluster.supervisor import STARTUP_TIMEOUT_SECONDS, Supervisor, get_cpus_by_node
from indexer.cluster.worker import (
    POLL_INTERVAL_SECONDS,
    Call,
    ConcurrencyGroup,
    Payload,
    Worker,
    WorkerLost,
    serialize_call,
)
from indexer.errors import Unavailable
from indexer.progress import raise_if_cancelled
from indexer.store.location import Location

_QUERY_TIMEOUT_SECONDS = 30  # how long a query waits for a shard that has no actor
_MAX_ATTEMPTS = 4  # a call that loses this many actors is probably what crashes them
_MAX_RUNNING_PER_WORKER = 2  # one task runs and one is queued, so the actor never waits for the coordinator
_MAX_BUFFERED_PER_WORKER = 4  # running tasks, plus results that wait for an earlier task


class RayExecutor(Executor):
    is_remote = True

    def __init__(
        self, address: str, shard_count: int | None, replica_count: int, preloaded_module: str
    ) -> None:
        with ExitStack() as resources:
            resources.enter_context(acquire_connection(address))
            cpu_count = _wait_for_cpus()
            if address == LOCAL:  # Ray ignores the CPU affinity mask
                cpu_count = min(cpu_count, os.process_cpu_count() or 1)
            self.size = shard_count or max(1, cpu_count // replica_count)
            self._supervisor = Supervisor(self.size, replica_count, preloaded_module)
            resources.callback(self._supervisor.close)
            self._supervisor.wait_until_started()
            self._resources = resources.pop_all()
        atexit.register(self.close)

    def map[Result](self, function: Callable[..., Result], tasks: Iterable[Arguments]) -> Iterator[Result]:
        payloads = (serialize_call(function, *task) for task in tasks)
        first_payloads = list(islice(payloads, 2))
        # A single task is a small write, which must not queue behind a large one.
        group: ConcurrencyGroup = "bulk" if len(first_payloads) > 1 else "query"
        unsent = chain(first_payloads, payloads)
        select_worker = partial(self._select_worker, None, STARTUP_TIMEOUT_SECONDS)
        buffered: deque[_RetryingCall] = deque()
        running: list[_RetryingCall] = []
        try:
            while True:
                worker_count = max(1, len(self._supervisor.get_ready_workers()))
                capacity = min(
                    _MAX_RUNNING_PER_WORKER * worker_count - len(running),
                    _MAX_BUFFERED_PER_WORKER * worker_count - len(buffered),
                )
                for payload in islice(unsent, max(0, capacity)):
                    buffered.append(_RetryingCall(payload, group, select_worker))
                    running.append(buffered[-1])
                if not buffered:
                    return
                if buffered[0] in running:
                    raise_if_cancelled()
                    finished = _poll_finished([call.attempt for call in running])
                    running = [
                        call for call in running if not (call.attempt in finished and call.finish_attempt())
                    ]
                else:
                    yield buffered.popleft().get_result()
        finally:
            _cancel_and_wait([call.attempt for call in running])

    def call_shards[Result](
        self,
        function: Callable[..., Result],
        arguments_by_shard: Mapping[int, Arguments],
        *,
        warmup_key: Hashable | None = None,
    ) -> list[Result]:
        calls: list[_RetryingCall] = []
        try:
            for shard, arguments in arguments_by_shard.items():
                payload = serialize_call(function, *arguments)
                select_worker = partial(self._select_worker, shard, _QUERY_TIMEOUT_SECONDS)
                calls.append(_RetryingCall(payload, "query", select_worker))
                if warmup_key is not None:
                    self._record_warmup_call(shard, warmup_key, payload, calls[-1].attempt.worker)
            return [call.get_result() for call in calls]
        finally:
            for call in calls:
                call.attempt.cancel()

    def broadcast(
        self, function: Callable[..., object], *arguments: Any, drop_warmup_key: Hashable | None = None
    ) -> None:
        for warmup_calls in self._supervisor.warmup_calls:
            warmup_calls.pop(drop_warmup_key, None)
        payload = serialize_call(function, *arguments)
        calls = [Call(worker, payload) for worker in self._supervisor.get_ready_workers()]
        try:
            for call in calls:
                with suppress(WorkerLost):
                    call.get_result()
        finally:
            for call in calls:
                call.cancel()

    def check_access(self, location: Location) -> None:
        worker_by_node = {worker.node_id: worker for worker in self._supervisor.get_ready_workers()}
        try:
            check_worker_access(location, list(worker_by_node.values()))
        except WorkerLost:
            self.check_access(location)  # the lost worker is no longer listed as ready
        self._supervisor.required_locations.add(location)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._resources.close()

    def _select_worker(self, shard: int | None, timeout: float) -> Worker:
        """Return the least loaded worker of a shard, or of all. Random tie-breaks keep all replicas warm."""
        return min(
            self._supervisor.wait_for_workers(shard, timeout),
            key=lambda worker: (not worker.is_warm, len(worker.active_call_ids), random.random()),
        )

    def _record_warmup_call(self, shard: int, key: Hashable, payload: Payload, called_worker: Worker) -> None:
        """Keep a call for future workers. The first call with a key is also sent to the other replicas."""
        warmup_calls = self._supervisor.warmup_calls[shard]
        if key not in warmup_calls:
            for worker in set(self._supervisor.get_ready_workers(shard)) - {called_worker}:
                Call(worker, payload).release_worker()
        warmup_calls[key] = payload


class _RetryingCall:
    """A call that is sent again to another worker when its worker is lost."""

    def __init__(
        self, payload: Payload, group: ConcurrencyGroup, select_worker: Callable[[], Worker]
    ) -> None:
        self._start_attempt: Callable[[], Call] = lambda: Call(select_worker(), payload, group)
        self.attempt, self._attempt_count = self._start_attempt(), 1
        self._outcome: Future[Any] = Future()

    def finish_attempt(self) -> bool:
        """Wait for the current attempt. Return False if it was lost and a new attempt has started."""
        try:
            self._outcome.set_result(self.attempt.get_result())
        except WorkerLost as error:
            if self._attempt_count == _MAX_ATTEMPTS:
                raise Unavailable(f"one task lost its actor {_MAX_ATTEMPTS} times: {error}") from error
            self.attempt, self._attempt_count = self._start_attempt(), self._attempt_count + 1
        except Exception as error:  # raised in task order, so that the first error in the input is reported
            self._outcome.set_exception(error)
        return self._outcome.done()

    def get_result(self) -> Any:
        while not self._outcome.done():
            self.finish_attempt()
        return self._outcome.result()


def _poll_finished(calls: list[Call]) -> set[Call]:
    """Wait up to one poll interval for a call to finish or to lose its worker, and return those that did."""
    if lost_calls := {call for call in calls if call.worker.failure}:
        return lost_calls
    call_by_reference = {call.reference: call for call in calls}
    ready, _ = ray.wait(list(call_by_reference), timeout=POLL_INTERVAL_SECONDS)
    return {call_by_reference[reference] for reference in ready}


def _cancel_and_wait(calls: list[Call]) -> None:
    for call in calls:
        call.cancel()
    while calls:
        calls = list(set(calls) - _poll_finished(calls))


def _wait_for_cpus() -> int:
    """Return the cluster's CPU count once it is positive, as worker nodes may still be joining."""
    deadline = time.monotonic() + _QUERY_TIMEOUT_SECONDS
    while not (cpus_by_node := get_cpus_by_node()):
        if time.monotonic() > deadline:
            raise Unavailable("the Ray cluster has no node with a CPU")
        time.sleep(POLL_INTERVAL_SECONDS)
    return max(1, int(sum(cpus_by_node.values())))
