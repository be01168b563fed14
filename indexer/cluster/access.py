"""Checks that workers read the same storage as the coordinator: an equal path may be another disk."""

import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from indexer.cluster.worker import Call, Worker, serialize_call
from indexer.errors import Damaged, InvalidInput, Unavailable
from indexer.store.location import Location

_CHECKSUM_BYTES = 65_536
_MAX_ATTEMPTS = 10


def check_worker_access(location: Location, workers: Sequence[Worker]) -> None:
    """Raise `InvalidInput` unless each worker computes the coordinator's checksum of a file at `location`."""
    for _ in range(_MAX_ATTEMPTS):
        with _select_probe_file(location) as (directory, name):
            expected = _read_checksum(directory, name)
            payload = serialize_call(_read_checksum, directory, name)
            checksums = [call.get_result() for call in [Call(worker, payload) for worker in workers]]
            # A concurrent writer may have replaced or deleted the file.
            if isinstance(expected, int) and _read_checksum(directory, name) == expected:
                break
    if isinstance(expected, str):
        raise Unavailable(expected)
    if mismatches := [checksum for checksum in checksums if checksum != expected]:
        cause = mismatches[0] if isinstance(mismatches[0], str) else f"{name} has different content"
        advice = (
            "use a directory that every node mounts at this path, or s3://"
            if location.is_local
            else f"give every node the same AWS_* variables ({cause})"
        )
        raise InvalidInput(f"not all Ray workers can read {location}: {advice}")


@contextmanager
def _select_probe_file(location: Location) -> Iterator[tuple[Location, str]]:
    """Yield an existing file, which needs no write permission, or else create a temporary one."""
    if name := _find_newest_file(location):
        yield location, name
        return
    if location.is_local:
        path = Path(location.uri)
        location = Location(next(str(ancestor) for ancestor in (path, *path.parents) if ancestor.is_dir()))
    name = f".indexer-{uuid.uuid4().hex}"
    location.write(name, name.encode())
    try:
        yield location, name
    finally:
        location.delete(name)


def _find_newest_file(location: Location, directory: str = "") -> str | None:
    """Search the first directory with a non-empty file. A stale copy is least likely to have its newest."""
    entries = location.list_directory(directory)
    prefix = f"{directory}/" if directory else ""
    if files := [entry for entry in entries if entry.is_file and entry.size]:
        return prefix + str(max(files, key=lambda entry: entry.mtime_ns).base_name)
    subdirectories = (prefix + entry.base_name for entry in entries if not entry.is_file)
    return next(filter(None, (_find_newest_file(location, name) for name in subdirectories)), None)


def _read_checksum(location: Location, name: str) -> int | str:
    """Return the CRC of the start of a file, or the message of the error that reading it raised."""
    try:
        with location.open(name) as file:
            return zlib.crc32(file.read(_CHECKSUM_BYTES))
    except (Damaged, InvalidInput, Unavailable) as error:
        return str(error)
