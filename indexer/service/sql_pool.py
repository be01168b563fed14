"""Runs clients' SQL in worker processes that can be killed, as DuckDB's own limits are soft."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from multiprocessing import Pipe

import psutil

from indexer.errors import Cancelled, IndexerError, LimitExceeded, Unavailable
from indexer.index.local import LocalIndex
from indexer.index.table_functions import call_table_function
from indexer.progress import raise_if_cancelled, watch
from indexer.service.admission import POLL_SECONDS
from indexer.service.config import ServerConfig
from indexer.service.sql_worker import CALL_FRAME, DATA_FRAME, DONE_FRAME, SqlTask
from indexer.service.status import build_error
from indexer.sql.functions import TABLE_FUNCTIONS
from indexer.sql.sandbox import check_query
from indexer.v1 import indexer_pb2 as pb

_MONITOR_INTERVAL_SECONDS = 0.02
_CANCEL_DELAY_SECONDS = 2


class SqlWorkerPool:
    """Reuses the workers whose queries completed, to save the start-up time of a process."""

    def __init__(self, config: ServerConfig) -> None:
        self._config = config
        self._idle_workers: list[_SqlWorker] = []

    def run_query(
        self, index: LocalIndex, query: str, *, plain_rows: bool, cancel_call: Callable[[], object]
    ) -> Iterator[pb.SqlResponse]:
        """Yield a query's responses. `cancel_call` is called if the client stops reading them."""
        check_query(query, TABLE_FUNCTIONS)
        snapshot = index.get_snapshot()
        worker = self._acquire_worker()
        try:
            yield from worker.run_task(
                SqlTask(snapshot, query, plain_rows, self._config.sql_memory_mb, self._config.sql_rows),
                index.open_snapshot(snapshot),
                cancel_call,
            )
        finally:
            if worker.is_reusable():
                self._idle_workers.append(worker)
            else:
                worker.close()

    def close(self) -> None:
        while self._idle_workers:
            self._idle_workers.pop().close()

    def _acquire_worker(self) -> _SqlWorker:
        with suppress(IndexError):
            while not (worker := self._idle_workers.pop()).is_reusable():
                worker.close()
            return worker
        return _SqlWorker(self._config)


class _SqlWorker:
    def __init__(self, config: ServerConfig) -> None:
        self._config, self._is_busy = config, False
        self._kill_reason: IndexerError | None = None
        self._connection, worker_connection = Pipe()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("INDEXER_")}
        with worker_connection:  # A new interpreter, as gRPC and delta-rs are not fork-safe.
            self._process = psutil.Popen(
                [sys.executable, "-P", "-m", "indexer.service.sql_worker", str(worker_connection.fileno())],
                env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[worker_connection.fileno()],
                process_group=0,  # The terminal's signals go to the server only.
            )
        try:
            while not self._connection.poll(POLL_SECONDS):
                raise_if_cancelled()
            self._receive_frame()
        except IndexerError:
            self.close()
            raise
        self._baseline_bytes = self._process.memory_info().rss

    def run_task(
        self, task: SqlTask, index: LocalIndex, cancel_call: Callable[[], object]
    ) -> Iterator[pb.SqlResponse]:
        self._is_busy, finished = True, threading.Event()
        monitor = threading.Thread(
            target=copy_context().run, args=[self._enforce_limits, finished, cancel_call], daemon=True
        )
        monitor.start()
        try:
            self._send_message(task)
            while (frame := self._receive_frame()).startswith((DATA_FRAME, CALL_FRAME)):
                if frame.startswith(CALL_FRAME):
                    self._serve_function_call(index, *frame[1:].decode().split(" ", 1))
                else:
                    yield pb.SqlResponse.FromString(frame[1:])
        finally:
            finished.set()
            monitor.join()
        self._is_busy = False
        if frame != DONE_FRAME:
            name, _, message = frame[1:].decode().partition(" ")
            raise build_error(name, message)

    def is_reusable(self) -> bool:
        """Memory that a worker has not released would count against the next query's limit."""
        is_healthy = not self._is_busy and self._kill_reason is None and self._process.poll() is None
        return is_healthy and self._get_used_mb() < self._config.sql_memory_mb / 4

    def close(self) -> None:
        self._kill_process()
        self._process.wait()
        self._connection.close()

    def _serve_function_call(self, index: LocalIndex, name: str, arguments: str) -> None:
        """Send a table function's batches, then None or the error. Only the worker accumulates the rows."""
        try:
            with watch(wanted=lambda: self._kill_reason is None):
                for batch in call_table_function(index, name, arguments):
                    self._send_message(batch)
            self._send_message(None)
        except IndexerError as error:
            self._send_message(error)

    def _send_message(self, message: object) -> None:
        with suppress(OSError):  # If the worker has died, the next read reports it.
            self._connection.send(message)

    def _receive_frame(self) -> bytes:
        try:
            return self._connection.recv_bytes()
        except EOFError, OSError:
            raise self._kill_reason or Unavailable("the SQL worker process exited unexpectedly") from None

    def _enforce_limits(self, finished: threading.Event, cancel_call: Callable[[], object]) -> None:
        timeout, memory_mb = self._config.sql_seconds, self._config.sql_memory_mb
        deadline = time.monotonic() + timeout
        try:
            while not finished.wait(_MONITOR_INTERVAL_SECONDS):
                raise_if_cancelled()
                if time.monotonic() > deadline:
                    raise LimitExceeded(f"the query exceeded the time limit of {timeout:g} s")
                if self._get_used_mb() > memory_mb:
                    raise LimitExceeded(f"the query exceeded the memory limit of {memory_mb:,} MiB")
        except (Cancelled, LimitExceeded) as error:
            self._kill_reason = error
            self._kill_process()
            if not finished.wait(_CANCEL_DELAY_SECONDS):
                cancel_call()

    def _get_used_mb(self) -> float:
        try:
            return float(self._process.memory_info().rss - self._baseline_bytes) / 2**20
        except psutil.NoSuchProcess:
            return 0

    def _kill_process(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
