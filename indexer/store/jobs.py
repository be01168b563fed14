"""A long write's directory: its lease, its staged input, and the results of its finished tasks.

Clean-up spares the files of a job whose lease is live. Safety does not depend on that judgement: clean-up
commits the names of the jobs whose files it deletes, and such a job cannot commit.
"""

import hashlib
import logging
import os
import re
import secrets
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
import psutil
import pyarrow as pa

from indexer.errors import Damaged, IndexerError
from indexer.store.checksums import add_checksum, read_checksummed
from indexer.store.location import PRIVATE_DIRECTORY, Location

JOBS_DIRECTORY = f"{PRIVATE_DIRECTORY}/jobs"

_JOB_NAME = re.compile("[0-9a-f]+")
_LEASE_PREFIX = "lease-"
_LEASE_SECONDS = 60
_COMMIT_MARKER = "committing"
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class JobDirectory:
    location: Location
    name: str
    is_resumable: bool

    @classmethod
    def create(cls, location: Location, fingerprint: str | None = None) -> JobDirectory:
        """Name a new job. The names of jobs with the same `fingerprint` share a prefix."""
        prefix = compute_digest(fingerprint)[:16] if fingerprint else ""
        return cls(location, prefix + secrets.token_hex(6), fingerprint is not None)

    def list_interrupted_runs(self) -> list[JobDirectory]:
        """Return the earlier jobs with this one's fingerprint that never began to commit."""
        names = list_job_names(self.location) if self.is_resumable else []
        runs = (JobDirectory(self.location, name, True) for name in names if name[:16] == self.name[:16])
        return [run for run in runs if not self.location.exists(run.get_file_name(_COMMIT_MARKER))]

    def get_file_name(self, name: str) -> str:
        return f"{JOBS_DIRECTORY}/{self.name}/{name}"

    def write_table(self, name: str, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_file(sink, table.schema, options=options) as writer:
            writer.write_table(table)
        self.location.write(self.get_file_name(name), add_checksum(sink.getvalue()), sync=False)

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Return those of `columns` that a saved table has."""
        content = read_checksummed(self.location, self.get_file_name(name))
        names = pa.ipc.open_file(content).schema.names
        included = [i for i, column in enumerate(names) if columns is None or column in columns]
        options = pa.ipc.IpcReadOptions(included_fields=included, use_threads=False)
        return pa.ipc.open_file(content, options=options).read_all()

    def write_result(self, name: str, result: Any) -> None:
        self.location.write(self.get_file_name(name), add_checksum(orjson.dumps(result)), sync=False)

    def read_result(self, name: str) -> Any:
        """Return what an interrupted run saved, or None. A file that a power failure damaged is redone."""
        with suppress(Damaged):
            return orjson.loads(bytes(read_checksummed(self.location, self.get_file_name(name))))
        return None

    def claim_commit(self) -> bool:
        """End resumability, so that no two runs commit the same files. Return False if another run did."""
        return self.location.write_if_absent(self.get_file_name(_COMMIT_MARKER), b"")

    def has_live_lease(self) -> bool:
        return any(self._is_lease_live(name) for name in self.list_leases())

    def list_leases(self) -> list[str]:
        names = self.location.list_names(self.get_file_name(""))
        return [name for name in names if name.startswith(_LEASE_PREFIX)]

    def get_modification_time(self) -> float:
        entries = self.location.list_directory(self.get_file_name(""))
        return float(max((entry.mtime.timestamp() for entry in entries if entry.mtime), default=0))

    def delete(self) -> None:
        self.location.delete_directory(self.get_file_name(""))

    def _is_lease_live(self, name: str) -> bool:
        """On its holder's host the process is checked, so a killed job's lease ends at once."""
        try:
            holder = orjson.loads(bytes(read_checksummed(self.location, self.get_file_name(name))))
            if holder["host"] != socket.gethostname():
                return bool(time.time() - holder["renewed_at"] < _LEASE_SECONDS)
            process = psutil.Process(holder["pid"])
            return bool(
                abs(process.create_time() - holder["started_at"]) < 2
                and process.status() != psutil.STATUS_ZOMBIE
            )
        except Damaged, psutil.Error:
            return False


class Lease:
    """A job's claim on its directory and files, which a thread renews until `release`."""

    def __init__(self, directory: JobDirectory, file_name: str) -> None:
        self._location, self._file_name, self._released = directory.location, file_name, threading.Event()
        self._thread = threading.Thread(target=self._renew, name="indexer-lease", daemon=True)
        self._thread.start()

    @classmethod
    def acquire(cls, directory: JobDirectory) -> Lease | None:
        """Return None if another process holds the lease, or takes it over first."""
        generations = [int(name.removeprefix(_LEASE_PREFIX)) for name in directory.list_leases()]
        file_name = directory.get_file_name(f"{_LEASE_PREFIX}{max(generations, default=0) + 1}")
        if directory.has_live_lease() or not directory.location.write_if_absent(
            file_name, _describe_holder(), sync=False
        ):
            return None
        return cls(directory, file_name)

    def release(self) -> None:
        self._released.set()
        self._thread.join()
        self._location.delete(self._file_name)

    def _renew(self) -> None:
        while not self._released.wait(_LEASE_SECONDS / 4):
            try:
                self._location.write(self._file_name, _describe_holder(), sync=False)
            except IndexerError:
                _logger.warning("cannot renew the lease %s", self._file_name, exc_info=True)


def list_job_names(location: Location) -> list[str]:
    return list(filter(_JOB_NAME.fullmatch, location.list_names(JOBS_DIRECTORY)))


def compute_digest(value: Any) -> str:
    """Return a digest of a value whose `repr` is the same in every process."""
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()


def _describe_holder() -> bytes:
    holder = {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "started_at": psutil.Process().create_time(),
        "renewed_at": time.time(),
    }
    return add_checksum(orjson.dumps(holder))
