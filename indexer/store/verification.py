"""Checking every file of a version."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from indexer.errors import Damaged
from indexer.store.array_files import MappedArrays
from indexer.store.cache import delete_cached_copy
from indexer.store.delta import get_checkpoint_name
from indexer.store.files import StoredFile, verify_file
from indexer.store.location import Location
from indexer.store.log import Log
from indexer.store.manifest import read_manifest
from indexer.store.snapshot import Snapshot


def find_file_problem(location: Location, file: StoredFile) -> str | None:
    """Read a whole file, and describe what is wrong with it, if anything."""
    if file.name.endswith(".parquet"):
        return _describe_damage(verify_file, location, file)
    delete_cached_copy(location, file.name)
    return _describe_damage(lambda: MappedArrays(location, file).verify_all())


def find_log_problems(log: Log, snapshot: Snapshot, last_version: int) -> Iterator[str | None]:
    """Check the manifest, the Delta checkpoint, and the entries that `last_version` depends on."""
    yield _describe_damage(read_manifest, log.location, snapshot.manifest_key)
    yield _describe_damage(log.load_snapshot, last_version)
    if log.location.exists(name := get_checkpoint_name(snapshot.full_version)):
        try:
            pq.read_table(pa.BufferReader(log.location.read(name)), page_checksum_verification=True)
        except pa.ArrowException, OSError, ValueError:
            yield f"{log.location}/{name} is damaged; only other Delta tools read it, and restore repairs it"


def _describe_damage(check: Callable[..., object], *arguments: Any) -> str | None:
    try:
        check(*arguments)
    except Damaged as error:
        return str(error)
    return None
