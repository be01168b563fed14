"""`migrate`: rewriting a collection of an earlier format in the current one, as one new version."""

import time
from contextlib import suppress
from dataclasses import replace

from indexer.errors import Damaged
from indexer.store.collection import reserve_disk_space
from indexer.store.log import Log, list_versions
from indexer.store.manifest import FORMAT_VERSION, save_manifest
from indexer.store.migrations import list_format1_request_ids
from indexer.store.requests import REQUEST_RETENTION_SECONDS, Request, RequestOutcome
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.rewrite import SegmentRewriter


class SnapshotConverter:
    """Copies rows without embedding them again, so every distance stays the same."""

    def __init__(self, job: Job) -> None:
        self._rewriter = SegmentRewriter(job)

    def convert(self, snapshot: Snapshot) -> Snapshot:
        if snapshot.format_version == FORMAT_VERSION:
            return snapshot
        # The manifest states the format, so its key changes, and no file of the old format is reused.
        key = save_manifest(snapshot.location, snapshot.manifest)
        return replace(self._rewriter.rewrite(snapshot, key), format_version=FORMAT_VERSION)


class MigrateOperation(Operation):
    name = "migrate"

    def __init__(self, job: Job, log: Log) -> None:
        self._converter, self._log = SnapshotConverter(job), log

    def build_change(self, base: Snapshot) -> Change:
        if base.format_version < FORMAT_VERSION:
            reserve_disk_space(base.location)
            self._copy_recent_requests()
        return Change(self._converter.convert(base))

    def _copy_recent_requests(self) -> None:
        """A request that was applied before the migration must not be applied again after it."""
        log = self._log
        for version in reversed(list_versions(log.location)):
            with suppress(Damaged):
                if (entry := log.read_entry(version)).timestamp < time.time() - REQUEST_RETENTION_SECONDS:
                    return
                commit = entry.to_commit()
                for request_id in list_format1_request_ids(log.read_entry_bytes(version)):
                    outcome = RequestOutcome(None, version, commit.graphs, commit.added, commit.removed)
                    Request(log.location, request_id, None).record_outcome(outcome)
