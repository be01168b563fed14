"""A Ray actor, the coordinator's handle on it, and a call in flight.

Calls and results are sent as pickled bytes. Ray's own serializer is slower, and it makes arrays read-only,
for which numba would compile every kernel again.
"""

import copyreg
import io
import itertools
import pickle
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from indexer.cluster.executor import MAX_CONCURRENT_QUERIES_PER_SHARD
from indexer.errors import IndexerError
from indexer.progress import raise_if_cancelled, watch

POLL_INTERVAL_SECONDS = 0.1
_MAX_MISSED_HEARTBEATS = 20
_MAX_MISSED_HEARTBEATS_AT_STARTUP = 300
_SINGLE_THREAD_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

type ConcurrencyGroup = Literal["query", "bulk"]

_call_ids = itertools.count()
_call_references: ContextVar[Sequence[ray.ObjectRef[Any]]] = ContextVar("call_references")


class WorkerLost(Exception):
    """The actor died or missed its heartbeats before it returned a result."""


class Payload(NamedTuple):
    """A serialized call."""

    data: bytes
    references: list[ray.ObjectRef[Any]]
    """The call's references to Ray's object store. Ray must serialize them itself to track their owners."""


def serialize_call(function: Callable[..., Any], *arguments: Any) -> Payload:
    buffer, references = io.BytesIO(), []

    def reduce_reference(reference: ray.ObjectRef[Any]) -> tuple[Any, ...]:
        references.append(reference)
        return _get_reference, (len(references) - 1,)

    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | {ray.ObjectRef: reduce_reference}
    pickler.dump((function, arguments))
    return Payload(buffer.getvalue(), references)


def _get_reference(index: int) -> ray.ObjectRef[Any]:
    return _call_references.get()[index]


class ShardActor:
    """Each concurrency group has its own threads, so queries and heartbeats never queue behind bulk tasks."""

    def __init__(self) -> None:
        self._cancelled_ids: deque[int] = deque(maxlen=4 * MAX_CONCURRENT_QUERIES_PER_SHARD)

    def run_query(self, call_id: int, data: bytes, references: Sequence[ray.ObjectRef[Any]]) -> bytes:
        with _call_references.set(references):
            function, arguments = pickle.loads(data)
        outcome: tuple[Any, Exception | None]
        try:
            with watch(wanted=lambda: not self._cancelled_ids.count(call_id)):
                raise_if_cancelled()
                outcome = function(*arguments), None
        except (IndexerError, OSError) as error:  # if raised, Ray would add a traceback to the message
            outcome = None, error
        return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)

    @ray.method(concurrency_group="bulk")
    def run_bulk_task(self, call_id: int, data: bytes, references: Sequence[ray.ObjectRef[Any]]) -> bytes:
        return self.run_query(call_id, data, references)

    @ray.method(concurrency_group="control")
    def cancel_call(self, call_id: int) -> None:
        self._cancelled_ids.append(call_id)

    @ray.method(concurrency_group="control")
    def answer_heartbeat(self) -> None:
        pass


# The actor reserves no CPU: a lost node's shards must fit on the remaining nodes, and the tasks of a Ray
# Dataset that feeds an add must be schedulable beside them.
_RemoteShardActor: Any = ray.remote(  # type: ignore[call-overload]
    num_cpus=0,
    max_concurrency=MAX_CONCURRENT_QUERIES_PER_SHARD,
    concurrency_groups={"bulk": 1, "control": 1},
    runtime_env={"env_vars": _SINGLE_THREAD_ENVIRONMENT},
    enable_task_events=False,
)(ShardActor)


class Worker:
    """An actor pinned to a node. Ray never restarts it: the supervisor replaces it."""

    def __init__(self, node_id: str) -> None:
        self.node_id = node_id
        strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
        self.actor = _RemoteShardActor.options(scheduling_strategy=strategy).remote()
        self.active_call_ids: set[int] = set()
        self.failure: str | None = None
        """Why the worker is lost, or None while it is usable."""
        self.is_ready = False
        """It has started and passed the access checks."""
        self.is_warm = False
        """It has replayed its shard's warm-up calls."""
        self._heartbeat = self.actor.answer_heartbeat.remote()
        self._remaining_misses = _MAX_MISSED_HEARTBEATS_AT_STARTUP

    def check_heartbeat(self) -> None:
        """Check that the last heartbeat was answered. Ray itself takes a minute to detect a hung node."""
        try:
            ray.get(self._heartbeat, timeout=0)
            self._heartbeat = self.actor.answer_heartbeat.remote()
            self._remaining_misses = _MAX_MISSED_HEARTBEATS
        except GetTimeoutError:
            self._remaining_misses -= 1
            if not self._remaining_misses:
                self.mark_lost("the actor stopped answering heartbeats")
        except RayError as error:
            self.mark_lost(_extract_cause(error))

    def mark_lost(self, reason: str) -> None:
        self.failure = self.failure or reason

    def kill_actor(self) -> None:
        self.mark_lost("the actor was stopped")
        ray.kill(self.actor)


class Call:
    """One attempt to run a serialized call on one worker. Constructing it sends the call."""

    def __init__(self, worker: Worker, payload: Payload, group: ConcurrencyGroup = "query") -> None:
        self.worker, self._id = worker, next(_call_ids)
        method = worker.actor.run_bulk_task if group == "bulk" else worker.actor.run_query
        self.reference = method.remote(self._id, payload.data, payload.references)
        worker.active_call_ids.add(self._id)

    def get_result(self) -> Any:
        """Wait for the result. Raise what the function raised, or `WorkerLost`."""
        try:
            while (outcome := self._poll_outcome()) is None:
                raise_if_cancelled()
        except BaseException:
            self.cancel()
            raise
        self.release_worker()
        value, error = pickle.loads(outcome)
        if error:
            raise error
        return value

    def cancel(self) -> None:
        """Make the function's next `raise_if_cancelled()` raise."""
        if self._id in self.worker.active_call_ids and not self.worker.failure:
            self.worker.actor.cancel_call.remote(self._id)
        self.release_worker()

    def release_worker(self) -> None:
        """Stop counting this call in its worker's load."""
        self.worker.active_call_ids.discard(self._id)

    def _poll_outcome(self) -> bytes | None:
        if self.worker.failure:
            raise WorkerLost(self.worker.failure)
        try:
            outcome: bytes = ray.get(self.reference, timeout=POLL_INTERVAL_SECONDS)
        except GetTimeoutError:
            return None
        except RayTaskError:
            raise
        except RayError as error:
            self.worker.mark_lost(_extract_cause(error))
            raise WorkerLost(self.worker.failure) from error
        return outcome


def _extract_cause(error: RayError) -> str:
    """The last line of Ray's message names the cause, such as a failed import."""
    return str(error).strip().rpartition("\n")[2].strip()
