"""An executor on threads of this process. Kernels release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain, islice, starmap
from typing import Any

from indexer.cluster.executor import MAX_CONCURRENT_QUERIES_PER_SHARD, Arguments, Executor
from indexer.errors import Cancelled
from indexer.progress import copy_cancellable_context
from indexer.store.location import Location

_MAX_DEFAULT_SIZE = 8  # with more threads, code that holds the GIL is the bottleneck


class ThreadExecutor(Executor):
    is_remote = False

    def __init__(self, size: int | None = None) -> None:
        self.size = size or min(os.process_cpu_count() or 1, _MAX_DEFAULT_SIZE)
        # Separate pools, so that a query never queues behind a bulk write.
        self._bulk_pool = ThreadPoolExecutor(self.size, "indexer-bulk")
        self._query_pool = ThreadPoolExecutor(self.size * MAX_CONCURRENT_QUERIES_PER_SHARD, "indexer-query")

    def map[Result](self, function: Callable[..., Result], tasks: Iterable[Arguments]) -> Iterator[Result]:
        tasks = iter(tasks)
        first_tasks = list(islice(tasks, 2))
        if len(first_tasks) < 2 or self.size == 1:
            yield from starmap(function, chain(first_tasks, tasks))
            return
        futures: deque[Future[Result]] = deque()
        abort = threading.Event()
        try:
            for task in chain(first_tasks, tasks):
                futures.append(self._bulk_pool.submit(copy_cancellable_context(abort).run, function, *task))
                if len(futures) > 2 * self.size:
                    yield _pop_result(futures)
            while futures:
                yield _pop_result(futures)
        finally:
            abort.set()
            wait([future for future in futures if not future.cancel()])

    def call_shards[Result](
        self,
        function: Callable[..., Result],
        arguments_by_shard: Mapping[int, Arguments],
        *,
        warmup_key: Hashable | None = None,
    ) -> list[Result]:
        tasks = list(arguments_by_shard.values())
        if len(tasks) < 2:
            return list(starmap(function, tasks))
        abort, errors = threading.Event(), list[Exception]()

        def run_or_abort(task: Arguments) -> Result:
            try:
                return function(*task)
            except Exception as error:
                errors.append(error)
                abort.set()
                raise

        try:
            futures = [
                self._query_pool.submit(copy_cancellable_context(abort).run, run_or_abort, task)
                for task in tasks[1:]
            ]
            first_result = copy_cancellable_context(abort).run(run_or_abort, tasks[0])
            return [first_result, *(future.result() for future in futures)]
        except Cancelled:
            if errors and not isinstance(errors[0], Cancelled):
                raise errors[0] from errors[0].__cause__  # the failure that cancelled the other shards
            raise
        finally:
            abort.set()

    def broadcast(
        self, function: Callable[..., object], *arguments: Any, drop_warmup_key: Hashable | None = None
    ) -> None:
        function(*arguments)

    def check_access(self, location: Location) -> None:
        """Threads share this process's file system and credentials."""

    def close(self) -> None:
        self._bulk_pool.shutdown(cancel_futures=True)
        self._query_pool.shutdown(cancel_futures=True)


def _pop_result[Result](futures: deque[Future[Result]]) -> Result:
    """The future stays in `futures` while it runs, so that it is awaited after a `KeyboardInterrupt`."""
    wait([futures[0]])
    return futures.popleft().result()
