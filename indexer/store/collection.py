"""Creating, detecting and deleting a collection at a location."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from indexer.errors import AlreadyExists
from indexer.store.delta import LOG_DIRECTORY
from indexer.store.entries import CommitSummary, get_entry_name
from indexer.store.fields import Fields
from indexer.store.location import PRIVATE_DIRECTORY, Location
from indexer.store.log import Log, list_versions
from indexer.store.manifest import Manifest, save_manifest
from indexer.store.segment import Segment
from indexer.store.snapshot import Snapshot

RESERVE_FILE = f"{PRIVATE_DIRECTORY}/reserve"
"""Disk space that clean-up can release, to commit on a full disk."""
_RESERVE_BYTES = 256 << 10
_TOLERATED_PREFIXES = (PRIVATE_DIRECTORY, LOG_DIRECTORY, "lost+found", ".", "part-")


def is_collection(location: Location) -> bool:
    return location.exists(get_entry_name(0)) or (
        location.exists(LOG_DIRECTORY) and bool(list_versions(location))
    )


def check_vacant(location: Location) -> None:
    """Refuse to create a collection among a user's other files."""
    if location.is_local and Path(location.uri).is_file():
        raise AlreadyExists(f"{location} is a file, and a collection is a directory")
    if foreign_names := [name for name in location.list_names() if not name.startswith(_TOLERATED_PREFIXES)]:
        raise AlreadyExists(f"{location} is not a collection, and not empty: it holds {min(foreign_names)}")


def create_collection(
    location: Location,
    manifest: Manifest,
    retention_days: int,
    segments: Sequence[Segment] = (),
    fields: Fields | None = None,
) -> Snapshot | None:
    """Commit version 0. Return None if another writer did so first."""
    location.check_conditional_writes()
    key = save_manifest(location, manifest)
    reserve_disk_space(location)
    snapshot = Snapshot(location, 0, str(uuid.uuid4()), tuple(segments), fields or {}, key, retention_days)
    return Log(location).commit(None, snapshot, CommitSummary("create", snapshot.graph_count))


def delete_collection(location: Location) -> None:
    location.delete_directory(LOG_DIRECTORY)  # first, so that a crash leaves no partial collection
    location.delete_directory("")


def reserve_disk_space(location: Location) -> None:
    if location.is_local and not location.exists(RESERVE_FILE):
        location.write(RESERVE_FILE, bytes(_RESERVE_BYTES), sync=False)
