"""Replaces lost workers, balances workers over the nodes, and warms their caches."""

import importlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import ray

from indexer.cluster.access import check_worker_access
from indexer.cluster.worker import POLL_INTERVAL_SECONDS, Call, Payload, Worker, serialize_call
from indexer.errors import IndexerError, Unavailable
from indexer.progress import raise_if_cancelled
from indexer.store.location import Location

STARTUP_TIMEOUT_SECONDS = 300
_HEARTBEAT_INTERVAL_SECONDS = 1.0
_QUARANTINE_SECONDS = 60  # Ray lists a dead node as alive for about this long

_logger = logging.getLogger(__name__)


def get_cpus_by_node() -> dict[str, float]:
    """Return the CPU count of each live node that has CPUs."""
    cpus = {node["NodeID"]: node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]}
    return {node_id: count for node_id, count in cpus.items() if count}


def _import_module(name: str) -> None:
    importlib.import_module(name)  # a module cannot be pickled as the result


class _PlacementCost(NamedTuple):
    """The cost of starting a worker on a node, compared lexicographically."""

    is_quarantined: bool
    colocated_replica_count: int
    workers_per_cpu: float


class _Migration(NamedTuple):
    shard: int
    old_worker: Worker
    new_worker: Worker


class Supervisor:
    """Only its own thread changes `_workers`, by replacing a shard's list, so readers need no lock."""

    def __init__(self, shard_count: int, replica_count: int, preloaded_module: str) -> None:
        self.required_locations: set[Location] = set()
        """Storage that a new worker must be able to read."""
        self.warmup_calls: list[dict[Hashable, Payload]] = [{} for _ in range(shard_count)]
        """For each shard, the serialized calls that a new worker replays."""
        self._replica_count, self._preloaded_module = replica_count, preloaded_module
        self._workers: list[list[Worker]] = [[] for _ in range(shard_count)]
        self._draining_workers: list[Worker] = []
        self._quarantine_deadlines: dict[str, float] = {}
        self._migration: _Migration | None = None
        self._failure_count, self._last_failure = 0, "no node with a CPU is alive"
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, name="indexer-supervisor", daemon=True)
        self._thread.start()

    def get_ready_workers(self, shard: int | None = None) -> list[Worker]:
        """Return the workers that accept calls, of one shard or of all."""
        groups = self._workers if shard is None else [self._workers[shard]]
        return [worker for group in groups for worker in group if worker.is_ready and not worker.failure]

    def wait_for_workers(self, shard: int | None, timeout: float) -> list[Worker]:
        """Return `get_ready_workers(shard)` as soon as it is not empty."""
        return self._wait_until(lambda: self.get_ready_workers(shard), timeout)

    def wait_until_started(self) -> None:
        worker_count = len(self._workers) * self._replica_count

        def has_started() -> bool:
            if self._failure_count > 2 * worker_count:
                raise Unavailable(f"the shards cannot start on Ray: {self._last_failure}")
            return len(self.get_ready_workers()) >= worker_count

        self._wait_until(has_started, STARTUP_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _wait_until[Value](self, condition: Callable[[], Value], timeout: float) -> Value:
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if not self._thread.is_alive():
                raise Unavailable("the connection to Ray is closed")
            if time.monotonic() > deadline:
                raise Unavailable(f"a shard has had no actor for {timeout:.0f} seconds: {self._last_failure}")
            raise_if_cancelled()
            time.sleep(POLL_INTERVAL_SECONDS / 5)
        return value

    def _run_loop(self) -> None:
        try:
            while ray.is_initialized():
                self._remove_dead_workers()
                if cpus_by_node := get_cpus_by_node():
                    self._start_missing_workers(cpus_by_node)
                    self._rebalance_workers(cpus_by_node)
                if self._closed.wait(_HEARTBEAT_INTERVAL_SECONDS):
                    break
        except Exception:
            _logger.exception("the supervisor of the Ray workers failed; stopping all workers")
        finally:
            for worker in self._list_workers():
                worker.kill_actor()

    def _list_workers(self) -> list[Worker]:
        return [worker for group in (*self._workers, self._draining_workers) for worker in group]

    def _remove_worker(self, shard: int, worker: Worker) -> None:
        self._workers[shard] = [other for other in self._workers[shard] if other is not worker]

    def _remove_dead_workers(self) -> None:
        for worker in self._list_workers():
            worker.check_heartbeat()
        for shard, group in enumerate(self._workers):
            for worker in [worker for worker in group if worker.failure]:
                _logger.warning(
                    "shard %d lost its worker on node %s: %s", shard, worker.node_id, worker.failure
                )
                self._remove_worker(shard, worker)
                self._quarantine_deadlines[worker.node_id] = time.monotonic() + _QUARANTINE_SECONDS
                self._failure_count, self._last_failure = self._failure_count + 1, str(worker.failure)
                worker.kill_actor()
        for worker in list(self._draining_workers):
            if worker.failure or not worker.active_call_ids:
                self._draining_workers.remove(worker)
                worker.kill_actor()

    def _start_missing_workers(self, cpus_by_node: dict[str, float]) -> None:
        loads = self._count_workers_by_node()
        for shard, group in enumerate(self._workers):
            for _ in range(self._replica_count - len(group)):
                costs = {
                    node_id: self._compute_cost(node_id, cpus, loads[node_id], self._workers[shard])
                    for node_id, cpus in cpus_by_node.items()
                }
                worker = self._start_worker(shard, min(costs, key=costs.__getitem__))
                loads[worker.node_id] += 1

    def _rebalance_workers(self, cpus_by_node: dict[str, float]) -> None:
        """Migrate one worker at a time. The old worker serves until its replacement is warm."""
        if all(worker.is_warm for worker in self._list_workers()):
            self._finish_migration()
            self._migration = self._start_migration(cpus_by_node)

    def _finish_migration(self) -> None:
        if self._migration:
            shard, old_worker, new_worker = self._migration
            has_surplus = len(self._workers[shard]) > self._replica_count
            if has_surplus and not old_worker.failure and not new_worker.failure:
                self._remove_worker(shard, old_worker)
                self._draining_workers.append(old_worker)

    def _start_migration(self, cpus_by_node: dict[str, float]) -> _Migration | None:
        """Start a replacement for the first worker that would cost less on another node."""
        loads = self._count_workers_by_node()

        def compute_cost(node_id: str, replicas: Sequence[Worker] = (), excluded: int = 0) -> _PlacementCost:
            return self._compute_cost(node_id, cpus_by_node[node_id], loads[node_id] - excluded, replicas)

        candidate_node_ids = sorted(cpus_by_node, key=compute_cost)[: self._replica_count]
        for shard, group in enumerate(self._workers):
            for worker in (worker for worker in group if worker.node_id in cpus_by_node):
                replicas = [other for other in group if other is not worker]
                # A quarantine blocks new workers, but is no reason to move one that is running.
                current_cost = compute_cost(worker.node_id, replicas, 1)._replace(is_quarantined=False)
                for node_id in candidate_node_ids:
                    if compute_cost(node_id, replicas) < current_cost:
                        return _Migration(shard, worker, self._start_worker(shard, node_id))
        return None

    def _count_workers_by_node(self) -> Counter[str]:
        return Counter(worker.node_id for group in self._workers for worker in group)

    def _compute_cost(
        self, node_id: str, cpu_count: float, worker_count: int, replicas: Sequence[Worker]
    ) -> _PlacementCost:
        return _PlacementCost(
            is_quarantined=self._quarantine_deadlines.get(node_id, 0) > time.monotonic(),
            colocated_replica_count=sum(replica.node_id == node_id for replica in replicas),
            workers_per_cpu=(worker_count + 1) / cpu_count,
        )

    def _start_worker(self, shard: int, node_id: str) -> Worker:
        worker = Worker(node_id)
        self._workers[shard] = [*self._workers[shard], worker]
        threading.Thread(target=self._initialize_worker, args=(shard, worker), daemon=True).start()
        return worker

    def _initialize_worker(self, shard: int, worker: Worker) -> None:
        try:
            Call(worker, serialize_call(_import_module, self._preloaded_module)).get_result()
            for location in list(self.required_locations):
                check_worker_access(location, [worker])
            worker.is_ready = True
            for payload in list(self.warmup_calls[shard].values()):
                try:
                    Call(worker, payload).get_result()
                except IndexerError as error:  # the call was invalid, or its version has expired
                    _logger.info("a warm-up call of shard %d failed: %s", shard, error)
            worker.is_warm = True
        except Exception as error:
            worker.mark_lost(str(error) or repr(error))  # logged by `_remove_dead_workers`
