"""The life of a write: prepare it, rebase it on newer versions, and commit it with concurrent ones."""

import logging
from collections.abc import Callable
from typing import Self

from indexer.errors import AlreadyExists, IndexerError, InvalidInput, NotFound, Unavailable
from indexer.progress import raise_if_cancelled
from indexer.shard.snapshot_reader import open_snapshot
from indexer.store.array_files import DamagedArrayFile
from indexer.store.location import MissingFile
from indexer.store.log import Log
from indexer.store.requests import Request
from indexer.store.snapshot import Snapshot
from indexer.writes.commit_queue import CommitQueue
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.result import WriteResult

_MAX_RESTARTS = 50
_logger = logging.getLogger(__name__)


class _JobRevoked(MissingFile):
    """Clean-up has deleted files that the job wrote."""


class WriteTransaction:
    """One write. As a context manager, it deletes whatever its job wrote and did not commit."""

    def __init__(self, job: Job, start_version: int) -> None:
        """`start_version` must have been read before the job wrote any file."""
        self.job, self._checked_version = job, start_version
        self.committed_names: set[str] | None = set()
        """The files that its commit added, or None while that is unknown."""
        self.request: Request | None = None
        self.operation: Operation | None = None
        self._collection_id: str | None = None
        self._last_application: tuple[Operation, Snapshot, Change] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, _: object
    ) -> None:
        try:
            if error is None or self.committed_names is None or self.committed_names:
                self.job.close(committed_names=self.committed_names)
            else:
                self.job.abort(allow_resume=not isinstance(error, InvalidInput | AlreadyExists | NotFound))
        except IndexerError:
            _logger.warning("cannot delete the temporary files of job %s", self.job.name, exc_info=True)

    def run(
        self,
        queue: CommitQueue,
        operation: Operation,
        recreate_operation: Callable[[], Operation],
        request: Request | None = None,
    ) -> WriteResult:
        """Commit an operation. It is created again if clean-up deletes files that it has used."""
        self.request, log = request, queue.log
        for restart in range(_MAX_RESTARTS):
            operation = self.operation = recreate_operation() if restart else operation
            base = operation.get_base(log)
            try:
                if request and not restart:
                    request.register(base)
                if operation.shares_commit:
                    open_snapshot(base)  # keeps the id index loaded between writes
                # The first application does the expensive work, outside the queue's lock.
                if isinstance(outcome := self.rebase(log, operation, base, base), WriteResult):
                    return outcome
                return queue.commit(self, operation)
            except DamagedArrayFile:  # the next attempt reads Parquet instead
                continue
            except MissingFile as error:
                latest = log.get_latest_intact()
                if log.is_job_revoked(self.job.name, self._checked_version, latest):
                    self.job.restart()
                elif latest.cleanup_version <= base.version and not isinstance(error, _JobRevoked):
                    raise
                self._checked_version = latest.version
        raise Unavailable(f"clean-up interrupted the write {_MAX_RESTARTS} times; no data was written")

    def rebase(
        self, log: Log, operation: Operation, committed: Snapshot, base: Snapshot
    ) -> Change | WriteResult:
        """Apply the operation to `base`, or return the result of the request if it was already committed."""
        self._collection_id = self._collection_id or committed.collection_id
        if committed.collection_id != self._collection_id:
            raise Unavailable(f"the collection at {log.location} was replaced; no data was written")
        if self.request and (outcome := self.request.find_outcome(log, committed)):
            return WriteResult(outcome.version, outcome.graph_count, outcome.added, outcome.removed)
        if log.is_job_revoked(self.job.name, self._checked_version, committed):
            raise _JobRevoked(f"clean-up deleted the files of job {self.job.name}")
        self._checked_version = max(self._checked_version, committed.version)
        if self._last_application is None or self._last_application[:2] != (operation, base):
            self._last_application = (
                None  # if `build_change` fails, the operation's state no longer matches it
            )
            self._last_application = operation, base, operation.build_change(base)
        raise_if_cancelled()
        return self._last_application[2]
