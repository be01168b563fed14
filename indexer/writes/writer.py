"""The writes of one handle, each followed by the maintenance that has become due."""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pyarrow as pa

from indexer.cluster.executor import Executor
from indexer.errors import Cancelled, IndexerError, Unavailable
from indexer.formats.source import Source
from indexer.graph import values
from indexer.lazy import lazy_property
from indexer.store.collection import RESERVE_FILE, reserve_disk_space
from indexer.store.jobs import compute_digest
from indexer.store.maintenance import is_public_copy_outdated, plan_compaction
from indexer.store.manifest import FORMAT_VERSION
from indexer.store.requests import Request
from indexer.writes.cleanup import CleanUpOperation, is_clean_up_due
from indexer.writes.commit_queue import CommitQueue
from indexer.writes.compact import CompactOperation
from indexer.writes.delete import DeleteOperation
from indexer.writes.insert import InsertOperation
from indexer.writes.job import Job
from indexer.writes.migrate import MigrateOperation
from indexer.writes.operation import Operation
from indexer.writes.refresh import RefreshMetadataOperation
from indexer.writes.restore import RestoreOperation
from indexer.writes.result import WriteResult
from indexer.writes.staging import IngestConstraints, plan_source, stage_source
from indexer.writes.state import CollectionState
from indexer.writes.statistics import describe_uncompared_properties
from indexer.writes.transaction import WriteTransaction
from indexer.writes.update import MetadataUpdates, UpdateMetadataOperation

_logger = logging.getLogger(__name__)


class Writer:
    def __init__(self, state: CollectionState, executor: Executor) -> None:
        self._state, self._executor = state, executor
        self._maintenance_lock = threading.Lock()

    def run(
        self,
        create_operation: Callable[[Job], Operation],
        request_id: str | None = None,
        arguments: object = None,
    ) -> WriteResult:
        """Commit an operation. `arguments` identify the request that `request_id` may be repeated for."""
        self.migrate()
        result = self._commit(create_operation, self._create_request(request_id, arguments))
        self._run_due_maintenance()
        return result

    def insert(self, source: Source, *, upsert: bool, skip_bad: bool, request_id: str | None) -> WriteResult:
        state = self._state
        base = state.log.get_latest() if state.exists else None
        manifest = base.manifest if base else state.initial_manifest
        constraints = IngestConstraints(
            manifest.settings,
            manifest.pending_settings,
            manifest.feature_count,
            requires_own_ids=upsert,
            skip_bad=skip_bad,
            computes_digest=bool(request_id),
            fields=base.fields if base else {},
        )
        source = plan_source(source, self._executor)
        job = Job(
            state.location, self._executor, source.fingerprint and repr((source.fingerprint, constraints))
        )
        announcement = self._queue.announce_write() if base else nullcontext()
        with WriteTransaction(job, base.version if base else 0) as transaction, announcement:
            parts = stage_source(job, source, constraints)
            create_operation = partial(InsertOperation, job, parts, upsert=upsert, skip_bad=skip_bad)
            operation = create_operation()  # invalid input must not create or migrate the collection
            self.migrate()
            request = self._create_request(
                request_id, (operation.name, sum(part.digest for part in parts) % 2**64)
            )
            result = transaction.run(self._queue, operation, create_operation, request)
            assert isinstance(transaction.operation, InsertOperation)
            rejects = transaction.operation.list_rejects()
        self._run_due_maintenance()
        settings = state.log.get_latest(staleness=float("inf")).manifest.settings
        uncompared = describe_uncompared_properties(settings, [part.statistics for part in parts])
        return replace(result, set_aside=uncompared, rejects=rejects)

    def delete(self, ids: pa.Array | None, where: str | None, request_id: str | None) -> WriteResult:
        arguments = request_id and ("delete", where if ids is None else sorted(set(ids.to_pylist())))
        return self.run(lambda job: DeleteOperation(job, ids, where), request_id, arguments)

    def update_metadata(self, updates: MetadataUpdates, request_id: str | None) -> WriteResult:
        arguments = request_id and (
            "update metadata",
            [(id, values.dumps(updates[id])) for id in sorted(updates)],
        )
        return self.run(lambda job: UpdateMetadataOperation(job, updates), request_id, arguments)

    def restore(self, version: int, request_id: str | None) -> WriteResult:
        """Unlike other writes, it does not migrate first, as the latest version may be damaged."""
        request = self._create_request(request_id, ("restore", version))
        return self._commit(lambda job: RestoreOperation(job, self._state.log, version), request)

    def compact(self, *, forget: bool) -> WriteResult:
        self.migrate()
        self._clean_up(forget=forget)  # first, in case the disk is full
        self._commit(partial(CompactOperation, thorough=True))
        return self._clean_up(forget=forget)

    def migrate(self) -> WriteResult:
        log = self._state.log
        if (latest := log.get_latest(staleness=float("inf"))).format_version == FORMAT_VERSION:
            return WriteResult(latest.version, latest.graph_count)
        return self._commit(
            lambda job: MigrateOperation(job, log), fingerprint=f"migrate {latest.collection_id}"
        )

    @lazy_property
    def _queue(self) -> CommitQueue:
        self._state.location.check_conditional_writes()
        return CommitQueue(self._state.log)

    def _commit(
        self,
        create_operation: Callable[[Job], Operation],
        request: Request | None = None,
        fingerprint: str | None = None,
    ) -> WriteResult:
        queue = self._queue
        start_version = queue.log.find_latest_version()
        job = Job(self._state.location, self._executor, fingerprint)
        with WriteTransaction(job, start_version) as transaction:
            operation = create_operation(job)
            with queue.announce_write() if operation.shares_commit else nullcontext():
                return transaction.run(queue, operation, partial(create_operation, job), request)

    def _create_request(self, request_id: str | None, arguments: object) -> Request | None:
        return Request(self._state.location, request_id, compute_digest(arguments)) if request_id else None

    def _clean_up(self, *, forget: bool) -> WriteResult:
        location, operation = self._state.location, CleanUpOperation(self._state.log, forget=forget)
        try:
            result = self._commit(lambda _: operation)
        except Unavailable:
            location.delete(RESERVE_FILE)
            result = self._commit(lambda _: operation)
        operation.delete_files()
        reserve_disk_space(location)
        return result

    def _run_due_maintenance(self) -> None:
        """The write is committed, so a failure here is logged and not raised."""
        if not self._maintenance_lock.acquire(blocking=False):
            return
        try:
            log = self._state.log
            latest = log.get_latest(staleness=float("inf"))
            if is_clean_up_due(log, latest):
                self._clean_up(forget=False)
            if plan_compaction(latest.segments, latest.retention_days, thorough=False):
                self._commit(partial(CompactOperation, thorough=False))
            if any(map(is_public_copy_outdated, latest.segments)):
                self._commit(RefreshMetadataOperation)
        except Cancelled:
            pass
        except IndexerError:
            _logger.warning("automatic maintenance of %s failed", self._state.location, exc_info=True)
        finally:
            self._maintenance_lock.release()
