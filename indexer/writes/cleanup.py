"""Clean-up: expiring versions, and deleting the files that no retained version needs.

It commits before it deletes. After that commit, no `restore` can reach an expired version, and no job whose
files are listed can commit them, however the processes are timed.
"""

import time
from dataclasses import replace

from indexer.store import maintenance
from indexer.store.cache import delete_cached_copy
from indexer.store.location import MissingFile
from indexer.store.log import Log
from indexer.store.maintenance import DAY_SECONDS
from indexer.store.snapshot import Snapshot
from indexer.writes.operation import Change, Operation

_MIN_EXPIRED_VERSIONS = 16
_EXPIRED_FRACTION = 1 / 8  # clean-up reads every retained entry, so it waits until that is worth it
_MIN_DELAY_SECONDS = 3_600


class CleanUpOperation(Operation):
    """With `forget`, every earlier version expires, and interrupted writes can no longer resume."""

    name = "clean up"
    writes_full_entry = False  # it must fit in the reserved disk space

    def __init__(self, log: Log, *, forget: bool) -> None:
        self._log, self._forget = log, forget
        # Files are listed first: a job that takes its lease after that has none among them.
        files = maintenance.list_stored_files(log.location)
        kept_jobs = maintenance.delete_abandoned_jobs(log.location, keep_resumable=not forget)
        self._candidates = [(name, job) for name, job in files if job not in kept_jobs]
        self._oldest_version: int | None = None
        self._checked_version = 0

    def build_change(self, base: Snapshot) -> Change:
        if self._oldest_version is None:
            cutoff = time.time() - base.retention_days * DAY_SECONDS
            oldest = (
                base.version
                if self._forget
                else maintenance.find_oldest_retained_version(self._log, base, cutoff)
            )
            self._oldest_version = self._checked_version = oldest
        retained = maintenance.list_retained_files(self._log, self._checked_version, base)
        self._candidates = [
            (name, job) for name, job in self._candidates if name.rpartition("/")[2] not in retained
        ]
        self._checked_version = base.version
        expires_data = self._oldest_version > base.oldest_version and not _is_last_clean_up(base)
        if not self._candidates and not expires_data:
            return Change(base)
        oldest_version = max(self._oldest_version, base.oldest_version)
        snapshot = replace(base, oldest_version=oldest_version, cleanup_version=base.version + 1)
        return Change(snapshot, revoked_jobs=sorted({job for _, job in self._candidates}))

    def delete_files(self) -> None:
        """Call this only after the commit."""
        for name, _ in self._candidates:
            self._log.location.delete(name)
            delete_cached_copy(self._log.location, name)
        maintenance.delete_expired_log_files(self._log, self._log.get_latest())


def is_clean_up_due(log: Log, snapshot: Snapshot) -> bool:
    """Tell whether many versions have expired, or one did some time ago."""
    retention_seconds, oldest = snapshot.retention_days * DAY_SECONDS, snapshot.oldest_version
    cutoff = time.time() - retention_seconds
    delay = max(retention_seconds * _EXPIRED_FRACTION, _MIN_DELAY_SECONDS)
    batch_size = max(_MIN_EXPIRED_VERSIONS, int((snapshot.version - oldest) * _EXPIRED_FRACTION))
    try:
        return any(
            version <= snapshot.version and log.get_commit_time(version) <= limit
            for version, limit in ((oldest + 1, cutoff - delay), (oldest + batch_size, cutoff))
        )
    except MissingFile:  # format 1 deleted old entries without recording it
        return True


def _is_last_clean_up(snapshot: Snapshot) -> bool:
    """Tell whether the only earlier version left is the one that the latest, a clean-up, repeats."""
    return snapshot.cleanup_version == snapshot.version == snapshot.oldest_version + 1
