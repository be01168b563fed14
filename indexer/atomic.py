"""Atomic, durable replacement of local files."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# On macOS, fsync() leaves the data in the drive's write cache.
_FULL_SYNC_COMMAND: int | None = getattr(fcntl, "F_FULLFSYNC", None)


def sync_path(path: Path) -> None:
    """Flush a file, or a directory's entries, to stable storage."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if _FULL_SYNC_COMMAND is None:
            os.fsync(descriptor)
        else:
            fcntl.fcntl(descriptor, _FULL_SYNC_COMMAND)
    finally:
        os.close(descriptor)


def create_directory(directory: Path) -> None:
    """Create a directory and its parents, durably."""
    if not directory.is_dir():
        create_directory(directory.parent)
        directory.mkdir(exist_ok=True)
        sync_path(directory.parent)


@contextmanager
def replace_atomically(target: Path, *, overwrite: bool = True, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path, and move the file or directory created there to `target` on success.

    With `overwrite=False`, an existing `target` raises `FileExistsError`. With `sync`, the result survives
    a power failure.
    """
    create_directory(target.parent)
    temporary = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield temporary
        if sync:
            for path in (*(temporary.iterdir() if temporary.is_dir() else ()), temporary):
                sync_path(path)
        if overwrite:
            temporary.replace(target)
        else:
            target.hardlink_to(temporary)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        else:
            temporary.unlink(missing_ok=True)
    if sync:
        sync_path(target.parent)
