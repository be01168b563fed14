"""Group commit: the concurrent writes of one handle become one version."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from indexer.errors import IndexerError, Unavailable
from indexer.progress import raise_if_cancelled, watch
from indexer.store.entries import CommitSummary
from indexer.store.log import CommitOutcomeUnknown, Log
from indexer.store.requests import Request, RequestOutcome
from indexer.store.snapshot import Snapshot
from indexer.writes.operation import Change, Operation
from indexer.writes.result import WriteResult
from indexer.writes.segments import append_rows
from indexer.writes.sources import StagedRows

if TYPE_CHECKING:
    from indexer.writes.transaction import WriteTransaction

_MAX_CONFLICTS = 200
_MAX_BATCH_SIZE = 256
_POLL_SECONDS = 0.1
_MAX_COMMIT_DELAY_SECONDS = 0.15


@dataclass(eq=False)
class _PendingWrite:
    transaction: WriteTransaction
    operation: Operation
    run_in_context: Callable[..., Change | WriteResult] = field(default_factory=lambda: copy_context().run)
    """Runs a function with the caller's progress listener and cancellation, on any thread."""
    outcome: WriteResult | Exception | None = None


class CommitQueue:
    """The commits of one handle. One waiting thread at a time commits all that wait, as one version."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._condition, self._is_committing = threading.Condition(), False
        self._queue: list[_PendingWrite] = []
        self._preparation_starts: dict[int, float] = {}
        """When each thread that is preparing a write began, by its identifier."""

    @contextmanager
    def announce_write(self) -> Iterator[None]:
        """Within the block, a commit may wait briefly for this thread's write to join it."""
        self._preparation_starts[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            with self._condition:
                self._end_preparation()

    def commit(self, transaction: WriteTransaction, operation: Operation) -> WriteResult:
        pending = _PendingWrite(transaction, operation)
        if batch := self._wait_for_turn(pending):
            try:
                self._commit_batch(batch)
            finally:
                with self._condition:
                    self._is_committing = False
                    self._condition.notify_all()
        if not isinstance(pending.outcome, WriteResult):
            assert pending.outcome
            raise pending.outcome
        return pending.outcome

    def _wait_for_turn(self, pending: _PendingWrite) -> list[_PendingWrite]:
        """Return the batch that this thread must commit, or none if another has committed its write."""
        with self._condition:
            self._queue.append(pending)
            self._end_preparation()
            try:
                deadline = time.monotonic() + _MAX_COMMIT_DELAY_SECONDS
                while pending.outcome is None and (seconds := self._get_wait_seconds(pending, deadline)) > 0:
                    self._condition.wait(seconds)
                    if pending in self._queue:
                        raise_if_cancelled()
            except BaseException:
                if pending in self._queue:
                    self._queue.remove(pending)
                else:  # its files must not be deleted while another thread commits them
                    self._condition.wait_for(lambda: pending.outcome is not None)
                raise
            if pending.outcome is not None:
                return []
            self._is_committing = True
            return self._take_batch(pending)

    def _get_wait_seconds(self, pending: _PendingWrite, deadline: float) -> float:
        """A commit costs more than a small write's preparation, so it waits for those that began recently."""
        if self._is_committing:
            return _POLL_SECONDS
        if not pending.operation.shares_commit:
            return 0
        latest_start = max(self._preparation_starts.copy().values(), default=-math.inf)
        return min(deadline, latest_start + _MAX_COMMIT_DELAY_SECONDS) - time.monotonic()

    def _end_preparation(self) -> None:
        if self._preparation_starts.pop(threading.get_ident(), None) and not self._preparation_starts:
            self._condition.notify_all()

    def _take_batch(self, first: _PendingWrite) -> list[_PendingWrite]:
        """Two attempts at one request never share a batch: the second must find the first's outcome."""
        batch: dict[object, _PendingWrite] = {}
        for pending in (first, *(self._queue if first.operation.shares_commit else ())):
            request = pending.transaction.request
            if (pending is first or pending.operation.shares_commit) and len(batch) < _MAX_BATCH_SIZE:
                batch.setdefault(request.digest if request else pending, pending)
        self._queue = [pending for pending in self._queue if pending not in batch.values()]
        return list(batch.values())

    def _commit_batch(self, batch: list[_PendingWrite]) -> None:
        failure: Exception = CommitOutcomeUnknown("the thread that was committing this write was interrupted")
        try:
            for attempt in range(_MAX_CONFLICTS):
                if _CommitAttempt(self.log, batch).run():
                    return
                time.sleep(random.uniform(0, min(0.005 * 2**attempt, 0.1)))
            failure = Unavailable(
                f"commit failed after {_MAX_CONFLICTS} version conflicts; no data was written"
            )
        except Exception as error:
            failure = error
        finally:
            for pending in batch:
                pending.outcome = pending.outcome or failure


class _CommitAttempt:
    """Applies a batch of writes to the latest version, each validated on its own, and commits them."""

    def __init__(self, log: Log, batch: list[_PendingWrite]) -> None:
        self._log, self._batch = log, batch
        self._base = self._snapshot = batch[0].operation.get_base(log)
        self._changes: dict[_PendingWrite, Change] = {}
        self._deferred_rows: list[StagedRows] = []

    def run(self) -> bool:
        """Set each write's outcome, or return False on a version conflict."""
        outcomes: dict[_PendingWrite, WriteResult | Exception] = {}
        for pending in self._batch:
            if not pending.operation.is_independent_of(self._deferred_rows, self._snapshot):
                self._write_deferred_rows()
            try:
                if result := self._apply_write(pending):
                    outcomes[pending] = result
            except Exception as error:
                outcomes[pending] = error
        self._write_deferred_rows()
        committed = self._base if self._snapshot is self._base else self._write_version()
        if committed is None:
            return False
        # An error is final only now, as it may have been caused by another write of the batch.
        for pending in self._batch:
            pending.outcome = outcomes.get(pending) or self._build_result(pending, committed)
        return True

    def _apply_write(self, pending: _PendingWrite) -> WriteResult | None:
        """Return the result of a request that was already committed."""
        rebase = pending.transaction.rebase
        outcome = pending.run_in_context(rebase, self._log, pending.operation, self._base, self._snapshot)
        if isinstance(outcome, WriteResult):
            return outcome
        pending.transaction.job.claim_commit()
        self._changes[pending], self._snapshot = outcome, outcome.snapshot
        self._deferred_rows += outcome.deferred_rows
        return None

    def _write_deferred_rows(self) -> None:
        if self._deferred_rows:
            job = next(iter(self._changes)).transaction.job
            with watch(wanted=lambda: True):  # one caller's cancellation must not fail the others' writes
                self._snapshot = append_rows(job, self._snapshot, self._deferred_rows)
            self._deferred_rows = []

    def _write_version(self) -> Snapshot | None:
        base, new, changes = self._base, self._snapshot, self._changes
        for directory in set().union(*(pending.transaction.job.list_directories() for pending in changes)):
            self._log.location.sync(directory)
        summary = CommitSummary(
            ", ".join(dict.fromkeys(pending.operation.name for pending in changes)),
            sum(change.added for change in changes.values()),
            sum(change.removed for change in changes.values()),
            {
                request.digest: list(self._build_request_outcome(request, change, base.version + 1))
                for pending, change in changes.items()
                if (request := pending.transaction.request)
            },
            sorted(job for change in changes.values() for job in change.revoked_jobs),
        )
        self._set_committed_names(None)
        try:
            committed = self._log.commit(base, new, summary, full=self._batch[0].operation.writes_full_entry)
        except IndexerError as error:
            if not isinstance(error, CommitOutcomeUnknown):
                self._set_committed_names(set())
            raise
        changed_segments = set(new.segments).difference(base.segments) if committed else ()
        self._set_committed_names(
            {file.name for segment in changed_segments for file in segment.list_files()}
        )
        return committed

    def _set_committed_names(self, names: set[str] | None) -> None:
        for pending in self._changes:
            pending.transaction.committed_names = names

    def _build_request_outcome(self, request: Request, change: Change, version: int) -> RequestOutcome:
        return RequestOutcome(
            request.fingerprint, version, self._snapshot.graph_count, change.added, change.removed
        )

    def _build_result(self, pending: _PendingWrite, committed: Snapshot) -> WriteResult:
        base, change = self._base, self._changes[pending]
        if committed is base and (request := pending.transaction.request):
            request.record_outcome(self._build_request_outcome(request, change, base.version))
        is_migration = committed.format_version != base.format_version
        is_refitted = committed.manifest_key != base.manifest_key and not is_migration
        return WriteResult(
            committed.version, committed.graph_count, change.added, change.removed, is_refitted
        )
