"""The commit log: which versions exist, and the compare-and-swap that creates the next one."""

import copyreg
import logging
import os
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Integral
from typing import NamedTuple

from indexer.errors import Damaged, IndexerError, InvalidInput, NotFound, Unavailable
from indexer.store import delta, migrations
from indexer.store.entries import (
    Commit,
    CommitSummary,
    LogEntry,
    apply_entry,
    decode_entry,
    encode_entry,
    get_entry_name,
)
from indexer.store.location import Location, MissingFile
from indexer.store.manifest import FORMAT_VERSION
from indexer.store.snapshot import Snapshot

_ENTRY_NAME = re.compile(r"(\d{20})\.json")
_MIN_FULL_ENTRY_INTERVAL = 64
_STRIPES_PER_ENTRY = 32  # full entries are spaced so that their cost per commit does not grow with the size
_logger = logging.getLogger(__name__)


class CommitOutcomeUnknown(Unavailable):
    """A commit failed in a way that does not show whether it took effect."""


class _LoadedVersion(NamedTuple):
    snapshot: Snapshot
    entry_revision: object
    """Its entry's size and modification time, which differ if the collection has been replaced."""


def list_versions(location: Location) -> list[int]:
    """Return the versions that have a log entry, in ascending order."""
    matches = map(_ENTRY_NAME.fullmatch, location.list_names(delta.LOG_DIRECTORY))
    return sorted(int(match[1]) for match in matches if match)


class Log:
    """A collection's versions. Threads may share one."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._lock = threading.RLock()
        self._latest: _LoadedVersion | None = None
        self._refreshed_at = 0.0
        self.get_commit_time = lru_cache(maxsize=16)(partial(_read_commit_time, location))

    def get_latest(self, staleness: float = 0) -> Snapshot:
        """Return a snapshot with this log's own commits, and all others older than `staleness` seconds."""
        cutoff = time.monotonic() - staleness
        if self._latest is None or self._refreshed_at <= cutoff:
            with self._lock:
                if self._latest is None or self._refreshed_at <= cutoff:  # waiting threads share one refresh
                    self._load_latest()
        assert self._latest
        return self._latest.snapshot

    def _load_latest(self) -> None:
        started_at = time.monotonic()
        version, earlier = self._probe_latest_version()
        if earlier is None:
            self.get_commit_time.cache_clear()
        if earlier is None or earlier.version != version:
            revision = self._read_entry_revision(version)
            self._latest = _LoadedVersion(self.load_snapshot(version, earlier), revision)
        self._refreshed_at = started_at

    def get_latest_intact(self) -> Snapshot:
        """Return the latest snapshot that does not depend on a damaged or foreign entry."""
        try:
            return self.get_latest()
        except Damaged:
            for version in reversed(list_versions(self.location)):
                with suppress(Damaged):
                    return self.load_snapshot(version)
            raise

    def get_snapshot(self, version: int) -> Snapshot:
        """Return a version that has not expired."""
        if not isinstance(version, Integral):
            raise InvalidInput(f"version must be an integer, not {version!r}")
        version, latest_version = int(version), self.find_latest_version()
        if not 0 <= version <= latest_version:
            raise NotFound(f"{self.location} has no version {version}: the latest is {latest_version}")
        latest = self.get_latest_intact()
        expired = NotFound(f"version {version} of {self.location} has expired")
        if version == latest.version:
            return latest
        if version < latest.oldest_version or version < list_versions(self.location)[0]:
            raise expired
        snapshot = self.load_snapshot(version)
        if snapshot.format_version == 1:  # it recorded no expiry
            files = snapshot.list_files() - latest.list_files()
            if not all(self.location.exists(file.name) for file in files):
                raise expired
        return snapshot

    def find_latest_version(self) -> int:
        return self._probe_latest_version()[0]

    def _probe_latest_version(self) -> tuple[int, Snapshot | None]:
        """Return the latest version, and the loaded snapshot if the log still continues from it."""
        if loaded := self._latest:  # probing is cheaper than a listing
            version = loaded.snapshot.version
            while self.location.exists(get_entry_name(version + 1)):
                version += 1
            # Checked last: clean-up deletes an entry before its successors.
            if self._read_entry_revision(loaded.snapshot.version) == loaded.entry_revision:
                return version, loaded.snapshot
        if versions := list_versions(self.location):
            return versions[-1], None
        raise NotFound(f"there is no collection at {self.location}")

    def _read_entry_revision(self, version: int) -> object:
        """The revision of an entry that does not exist equals no other."""
        status = self.location.stat(get_entry_name(version))
        return (status.size, status.mtime_ns) if status.is_file else object()

    def load_snapshot(self, version: int, earlier: Snapshot | None = None) -> Snapshot:
        """Replay the log up to `version`, from the snapshot `earlier` if that is nearer than a full entry."""
        try:
            last = self.read_entry(version)
        except Damaged:
            migrations.check_is_collection(self.location)
            raise
        if last.format_version < FORMAT_VERSION:
            return migrations.load_format1_snapshot(self.location, last)
        if earlier and last.record["full_version"] <= earlier.version < version:
            with suppress(Damaged):  # the log may no longer continue from `earlier`
                return self._replay_entries(earlier, earlier.version + 1, last)
        return self._replay_entries(None, last.record["full_version"], last)

    def _replay_entries(self, snapshot: Snapshot | None, first_version: int, last: LogEntry) -> Snapshot:
        for number in range(first_version, last.version):
            snapshot = apply_entry(self.location, snapshot, self.read_entry(number))
        return apply_entry(self.location, snapshot, last)

    def read_entry(self, version: int) -> LogEntry:
        return decode_entry(self.location, version, self.read_entry_bytes(version))

    def read_entry_bytes(self, version: int) -> bytes:
        return bytes(self.location.read(get_entry_name(version)))

    def iterate_history(self) -> Iterator[Commit]:
        """Yield the commits, newest first. An entry that cannot be read is listed as `unreadable`."""
        for version in reversed(list_versions(self.location)):
            try:
                yield self.read_entry(version).to_commit()
            except MissingFile:
                return
            except Damaged:
                yield Commit(version, self.location.stat(get_entry_name(version)).mtime, "unreadable")

    def is_job_revoked(self, job_name: str, since_version: int, snapshot: Snapshot) -> bool:
        """Tell whether a clean-up after `since_version`, and up to `snapshot`, deleted the job's files."""
        version = snapshot.cleanup_version
        while version > since_version:
            try:
                record = self.read_entry(version).record
            except Damaged:
                return True
            if job_name in record["revoked_jobs"]:
                return True
            version = record["previous_cleanup_version"]
        return False

    def commit(
        self, base: Snapshot | None, new: Snapshot, summary: CommitSummary, *, full: bool | None = None
    ) -> Snapshot | None:
        """Commit `new` as the version after `base`. Return None if `base` is no longer the latest.

        `full` chooses whether the entry holds the whole state; by default it does when one is due.
        """
        if base and self._is_replaced(base):
            return None
        version = base.version + 1 if base else 0
        if base is None or base.format_version < FORMAT_VERSION:
            full = True
        elif full is None:
            stripe_count = sum(len(segment.stripes) for segment in new.segments)
            full = version - base.full_version >= max(
                _MIN_FULL_ENTRY_INTERVAL, stripe_count / _STRIPES_PER_ENTRY
            )
        full_version = version if full or not base else base.full_version
        new = replace(new, version=version, full_version=full_version, commit_id=secrets.token_hex(8))
        if not self._write_entry(version, encode_entry(base, new, summary)):
            return None
        revision = None
        with suppress(Unavailable):  # the commit has succeeded, and the next refresh loads it again
            revision = self._read_entry_revision(version)
        with self._lock:
            if self._latest is None or self._latest.snapshot.version < version:
                self._latest = _LoadedVersion(new, revision)
        if full:
            try:
                delta.write_checkpoint(new, int(time.time() * 1000))
            except IndexerError:
                _logger.warning("cannot write the Delta checkpoint of version %d", version, exc_info=True)
        return new

    def _is_replaced(self, base: Snapshot) -> bool:
        """Tell whether the entry of `base` is gone, so that a free successor would not show a conflict."""
        if (loaded := self._latest) is None:
            return False
        if loaded.snapshot is base:
            return self._read_entry_revision(base.version) != loaded.entry_revision
        return loaded.snapshot.collection_id != base.collection_id

    def _write_entry(self, version: int, content: bytes) -> bool:
        name = get_entry_name(version)
        try:
            if self.location.write_if_absent(name, content):
                return True
            # The S3 client retries a request whose response was lost, and then conflicts with itself.
            return not self.location.is_local and self.read_entry_bytes(version) == content
        except IndexerError as error:
            if self.location.is_local and not os.path.lexists(self.location.get_path(name)):
                raise
            raise CommitOutcomeUnknown(f"{error}; the write may or may not have been committed") from error


def _read_commit_time(location: Location, version: int) -> float:
    """For a damaged or foreign entry, return its file's modification time, so that it expires too."""
    name = get_entry_name(version)
    content = bytes(location.read(name))
    try:
        return decode_entry(location, version, content).timestamp
    except Damaged:
        return float(location.stat(name).mtime_ns or 0) / 1e9


class _ReplicaLog(Log):
    """Loads the snapshots that another process sends, each from the one before."""

    def load_reference(self, key: tuple[str, int, str]) -> Snapshot:
        _, version, _ = key
        with self._lock:
            latest = self._latest.snapshot if self._latest else None
            snapshot = self.load_snapshot(version, latest)
            if not latest or latest.version < version or latest.collection_id != snapshot.collection_id:
                self._latest = _LoadedVersion(snapshot, None)
        if snapshot.key != key:
            raise Unavailable(f"the collection at {self.location} was replaced during the call")
        return snapshot


_get_replica_log = lru_cache(maxsize=64)(_ReplicaLog)


@lru_cache(maxsize=16)
def _load_reference(location: Location, key: tuple[str, int, str]) -> Snapshot:
    return _get_replica_log(location).load_reference(key)


# A snapshot lists every file, so it is sent to other processes by reference. It must be a committed one.
copyreg.pickle(Snapshot, lambda snapshot: (_load_reference, (snapshot.location, snapshot.key)))
