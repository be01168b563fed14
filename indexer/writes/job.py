"""The work of one write: the tasks that it has run, the files that they wrote, and its lease."""

import secrets
from collections.abc import Callable, Collection, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from indexer.cluster.executor import Executor
from indexer.errors import Unavailable
from indexer.progress import track_progress
from indexer.store.files import FileWriter
from indexer.store.jobs import JobDirectory, Lease
from indexer.store.location import Location
from indexer.store.maintenance import list_stored_files

_MIN_LEASED_TASKS = 4  # less work than this is simply redone if clean-up deletes its files


class TaskWriter(FileWriter):
    def __init__(self, directory: JobDirectory, saves_results: bool) -> None:
        super().__init__(directory.location, directory.name)
        self.result_directory = directory if saves_results else None
        """Where a task may save its result for a later run of the job."""


class Job:
    """Remembers each task's result, so that a retry after a conflict redoes only what changed."""

    def __init__(self, location: Location, executor: Executor, fingerprint: str | None = None) -> None:
        """With a `fingerprint`, resume an interrupted job that has the same one."""
        self.location, self.executor = location, executor
        self.directory = JobDirectory.create(location, fingerprint)
        self.file_names: set[str] = set()
        self._lease: Lease | None = None
        self._results: dict[Hashable, Any] = {}
        self._has_claimed_commit = False
        self.run_id = secrets.token_hex(8)
        """Unlike `name`, it differs from that of the run which this one resumes."""
        for run in self.directory.list_interrupted_runs():
            if lease := Lease.acquire(run):
                self.directory, self._lease = run, lease
                break

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def _shares_files(self) -> bool:
        """Whether another run may use its files. If so only clean-up, which checks the log, deletes them."""
        return self.directory.is_resumable and self._lease is not None

    def acquire_lease(self) -> None:
        """Protect the job's directory and files from clean-up."""
        self._lease = self._lease or Lease.acquire(self.directory)

    def run_tasks[Result](
        self, stage: str, function: Callable[..., Result], tasks: Sequence[tuple[Hashable, ...]]
    ) -> list[Result]:
        """Return `function(writer, *task)` for each task. The files that it writes are synced."""
        if pending := [task for task in tasks if (function, task) not in self._results]:
            if len(pending) >= _MIN_LEASED_TASKS:
                self.acquire_lease()
            results = self._run_pending_tasks(stage, function, pending)
            self._results.update(zip(((function, task) for task in pending), results, strict=True))
        return [self._results[function, task] for task in tasks]

    def _run_pending_tasks[Result](
        self, stage: str, function: Callable[..., Result], tasks: Sequence[tuple[Hashable, ...]]
    ) -> list[Result]:
        """A local task's files are synced while the next task runs. A remote worker must sync its own."""
        defers_sync = len(tasks) > 1 and not self.executor.is_remote
        calls = ((function, self.directory, self._shares_files, defers_sync, task) for task in tasks)
        results, syncs = [], list[Future[None]]()
        with ThreadPoolExecutor(self.executor.size, "indexer-sync") as pool:
            for result, file_names in track_progress(stage, self.executor.map(_run_task, calls), len(tasks)):
                results.append(result)
                self.file_names.update(file_names)
                if defers_sync:
                    syncs += (pool.submit(self.location.sync, name) for name in file_names)
        for sync in syncs:
            sync.result()
        return results

    def list_directories(self) -> set[str]:
        """Return the directories of its files, which must be synced before the commit."""
        return {name.rpartition("/")[0] for name in self.file_names}

    def claim_commit(self) -> None:
        """End resumability before the first attempt to commit."""
        if self._shares_files and not self._has_claimed_commit and not self.directory.claim_commit():
            raise Unavailable(f"another process has taken over this write to {self.location}")
        self._has_claimed_commit = self._shares_files

    def restart(self) -> None:
        """Start again under a new name, after clean-up has deleted the job's files."""
        self.close(committed_names=())
        self.directory, self.run_id = JobDirectory.create(self.location), secrets.token_hex(8)
        self._results.clear()

    def close(self, *, committed_names: Collection[str] | None) -> None:
        """Delete the job's directory and the files that it did not commit; with None, that is unknown."""
        if committed_names is not None and not self._shares_files:
            for name in self.file_names.difference(committed_names):
                self.location.delete(name)
        if self._lease:
            self._release_lease()
            self.directory.delete()
        self.file_names.clear()

    def abort(self, *, allow_resume: bool) -> None:
        """End a job that has not committed. Its files stay only if a new run could use them."""
        if allow_resume and self._shares_files and not self._has_claimed_commit:
            self._release_lease()
            return
        if self._lease or self.file_names:  # other tasks may have finished after one failed
            self.file_names.update(name for name, job in list_stored_files(self.location) if job == self.name)
        self.close(committed_names=())

    def _release_lease(self) -> None:
        lease, self._lease = self._lease, None
        assert lease
        lease.release()


def _run_task[Result](
    function: Callable[..., Result],
    directory: JobDirectory,
    saves_results: bool,
    defers_sync: bool,
    task: tuple[Any, ...],
) -> tuple[Result, list[str]]:
    writer = TaskWriter(directory, saves_results)
    try:
        result = function(writer, *task)
        if not defers_sync:
            writer.sync_files()
    except BaseException:
        for name in () if saves_results else writer.file_names:
            writer.location.delete(name)
        raise
    return result, writer.file_names
