"""A bounded local cache of S3 files, which must be on disk to be memory-mapped."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow.fs as fs

from indexer.atomic import replace_atomically
from indexer.errors import InvalidInput
from indexer.store.files import StoredFile
from indexer.store.location import Location

_DEFAULT_GIGABYTES = 16
_DOWNLOAD_TIMEOUT_SECONDS = 3_600


def open_local_file(location: Location, file: StoredFile) -> BinaryIO:
    """Open a file or, for S3, its cached copy."""
    if location.is_local:
        return Path(location.get_path(file.name)).open("rb")
    path = _get_cache_path(file.name)
    with suppress(FileNotFoundError):
        os.utime(path)
        return path.open("rb")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _evict_least_recently_used(path.parent, _read_size_limit() - file.size)
    with replace_atomically(path, sync=False) as temporary:
        fs.copy_files(location.get_path(file.name), str(temporary), source_filesystem=location.filesystem)
        return temporary.open("rb")  # before the rename, after which another process can evict it


def delete_cached_copy(location: Location, name: str) -> None:
    if not location.is_local:
        _get_cache_path(name).unlink(missing_ok=True)


def _get_cache_path(name: str) -> Path:
    """File names are random and files immutable, so the name alone identifies the content."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "indexer")
    return Path(os.environ.get("INDEXER_CACHE_DIRECTORY") or default, "segments", name.rpartition("/")[2])


def _read_size_limit() -> float:
    text = os.environ.get("INDEXER_CACHE_GB") or str(_DEFAULT_GIGABYTES)
    try:
        return float(text) * 1e9
    except ValueError:
        raise InvalidInput(f"INDEXER_CACHE_GB must be a number, not {text!r}") from None


def _evict_least_recently_used(directory: Path, max_bytes: float) -> None:
    """A process that has mapped an evicted file can still read it."""
    statuses = []
    for path in directory.iterdir():
        with suppress(FileNotFoundError):
            statuses.append((path.stat(), path))
    total_bytes = 0
    for status, path in sorted(statuses, key=lambda item: -item[0].st_mtime):
        total_bytes += status.st_size
        if path.name.startswith("."):  # a download that is running, or was killed
            is_evicted = time.time() - status.st_mtime > _DOWNLOAD_TIMEOUT_SECONDS
        else:
            is_evicted = total_bytes > max_bytes
        if is_evicted:
            path.unlink(missing_ok=True)
