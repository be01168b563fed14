"""Which segments to merge, which versions have expired, and which files no version needs."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from indexer.errors import Damaged
from indexer.store.delta import LOG_DIRECTORY, get_checkpoint_name
from indexer.store.files import FILE_NAME, SEGMENT_DIRECTORY, STRIPE_DIRECTORY
from indexer.store.jobs import JobDirectory, list_job_names
from indexer.store.location import Location, MissingFile
from indexer.store.log import Log, list_versions
from indexer.store.requests import REQUEST_DIRECTORY, REQUEST_RETENTION_SECONDS
from indexer.store.segment import Segment
from indexer.store.snapshot import Snapshot

DAY_SECONDS = 86_400
_RESUMABLE_SECONDS = 7 * DAY_SECONDS
_MIN_RECLAIMED_ROWS = 256
_MIN_UPDATED_STRIPES = 16


class _Tier(NamedTuple):
    max_fill_ratio: float
    min_segment_count: int


# Segments merge with others of their size, so that a row is rewritten only a few times.
_TIERS = (_Tier(1 / 1_024, 8), _Tier(1 / 64, 8), _Tier(1 / 8, 6), _Tier(1 / 2, 4))


def plan_compaction(
    segments: Iterable[Segment], retention_days: int, *, thorough: bool
) -> list[list[Segment]]:
    """Return the groups of segments to rewrite: all that would gain, or only those that are due."""
    tiers: dict[_Tier, list[Segment]] = defaultdict(list)
    segments = list(segments)
    for segment in segments:
        if tier := next((tier for tier in _TIERS if segment.fill_ratio < tier.max_fill_ratio), None):
            tiers[_Tier(1, 2) if thorough else tier].append(segment)
    groups = [members for tier, members in tiers.items() if len(members) >= tier.min_segment_count]
    merged = {segment for group in groups for segment in group}
    stale = (segment for segment in segments if segment.stale_since is not None and segment not in merged)
    return groups + [[segment] for segment in stale if thorough or _is_rewrite_due(segment, retention_days)]


def is_public_copy_outdated(segment: Segment) -> bool:
    """Tell whether so many stripes were updated that reading them slows down filters and hits."""
    threshold = max(len(segment.stripes) / 3, _MIN_UPDATED_STRIPES)
    return bool(segment.structure_files) and segment.updated_stripe_count >= threshold


def find_oldest_retained_version(log: Log, snapshot: Snapshot, cutoff: float) -> int:
    """Return the oldest version that had not been superseded at the time `cutoff`."""
    versions = list_versions(log.location)
    oldest = max(snapshot.oldest_version, versions[0])
    for version in versions:
        if oldest < version <= snapshot.version:
            with suppress(MissingFile):
                if log.get_commit_time(version) > cutoff:
                    break
                oldest = version
    return oldest


def list_retained_files(log: Log, oldest_version: int, latest: Snapshot) -> set[str]:
    """Return the base names of the files that the versions from `oldest_version` to `latest` may need."""
    files, names = latest.list_files(), set[str]()
    versions = [v for v in list_versions(log.location) if oldest_version <= v <= latest.version]
    for version in versions[:-1]:
        with suppress(Damaged):
            files |= log.load_snapshot(version).list_files()
            break
    for version in versions:
        if version > oldest_version:  # every file that a version adds is named in its entry, in any format
            names.update(
                match[0] for match in FILE_NAME.finditer(log.read_entry_bytes(version).decode("latin-1"))
            )
    return names | {file.name.rpartition("/")[2] for file in files}


def list_stored_files(location: Location) -> list[tuple[str, str]]:
    """Return the name and job of each file that a write has created, committed or not."""
    return [
        (f"{directory}/{name}".lstrip("/"), match["job"])
        for directory in (STRIPE_DIRECTORY, SEGMENT_DIRECTORY)
        for name in location.list_names(directory)
        if (match := FILE_NAME.match(name))
    ]


def delete_abandoned_jobs(location: Location, *, keep_resumable: bool) -> set[str]:
    """Delete the directories of jobs that have ended, and return the names of the others."""
    kept = set()
    for name in list_job_names(location):
        job = JobDirectory(location, name, False)
        may_resume = keep_resumable and time.time() - job.get_modification_time() < _RESUMABLE_SECONDS
        if may_resume or job.has_live_lease():
            kept.add(name)
        else:
            job.delete()
    return kept


def delete_expired_log_files(log: Log, snapshot: Snapshot) -> None:
    """Delete the request markers and log entries that no retained version or repeated request needs."""
    location, cutoff = log.location, time.time() - REQUEST_RETENTION_SECONDS
    for marker in location.list_directory(REQUEST_DIRECTORY):
        if marker.mtime and marker.mtime.timestamp() < cutoff:
            location.delete(f"{REQUEST_DIRECTORY}/{marker.base_name}")
    first_needed = 0
    with suppress(Damaged):
        first_needed = log.read_entry(snapshot.oldest_version).record.get("full_version", 0)
    if not location.exists(get_checkpoint_name(first_needed)):
        return
    # In ascending order: `Log.find_latest_version` relies on an entry's predecessor being deleted first.
    for entry in sorted(location.list_directory(LOG_DIRECTORY), key=lambda entry: entry.base_name):
        version = entry.base_name.partition(".")[0]
        if version.isdecimal() and (int(version) >= first_needed or entry.mtime.timestamp() >= cutoff):
            break
        if version.isdecimal():
            location.delete(f"{LOG_DIRECTORY}/{entry.base_name}")


def _is_rewrite_due(segment: Segment, retention_days: int) -> bool:
    """Tell whether a third of its rows are deleted, or some have been for longer than the retention."""
    assert segment.stale_since is not None
    deleted_count = segment.row_count - segment.live_count
    is_overdue = time.time() - segment.stale_since > max(retention_days, 1) * DAY_SECONDS
    return is_overdue or deleted_count >= max(segment.row_count / 3, _MIN_RECLAIMED_ROWS)
