"""Log entries: Delta commits whose `commitInfo` holds a checksum and the collection's own record.

The record has the whole state, or its difference from the previous version.
"""

import datetime
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from indexer.errors import Damaged
from indexer.store import delta
from indexer.store.location import Location
from indexer.store.manifest import FORMAT_VERSION, check_format_version
from indexer.store.segment import Segment, Stripe
from indexer.store.snapshot import Snapshot

_PREFIX = b'{"commitInfo":{"indexerChecksum":"'
_BODY_START = len(_PREFIX) + 8
_SCALARS = ("collection_id", "manifest_key", "retention_days", "oldest_version", "cleanup_version")
_RECOVERY_ADVICE = "restore an earlier version to recover"


@dataclass(frozen=True, slots=True)
class Commit:
    """One item of a collection's history."""

    version: int
    time: datetime.datetime
    operation: str
    added: int = 0
    removed: int = 0
    graphs: int = 0
    """The collection's size after the commit."""


@dataclass(frozen=True, slots=True)
class CommitSummary:
    """What a writer records about its commit."""

    operation: str
    added: int = 0
    removed: int = 0
    requests: Mapping[str, Any] = field(default_factory=dict)
    """The outcome of each request that the commit applies, by the digest of its id."""
    revoked_jobs: list[str] = field(default_factory=list)
    """The jobs whose uncommitted files clean-up deletes after this commit."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    version: int
    timestamp: float
    """In Unix seconds."""
    record: dict[str, Any]

    @property
    def format_version(self) -> int:
        return int(self.record.get("format", 1))

    def to_commit(self) -> Commit:
        counts = {name: self.record[name] for name in ("operation", "added", "removed", "graphs")}
        return Commit(self.version, datetime.datetime.fromtimestamp(self.timestamp, datetime.UTC), **counts)


def get_entry_name(version: int) -> str:
    return f"{delta.LOG_DIRECTORY}/{version:020}.json"


def encode_entry(base: Snapshot | None, new: Snapshot, summary: CommitSummary) -> bytes:
    """Return the entry that makes `new` follow `base`. It is full if `new.full_version` is its own."""
    timestamp, is_full = int(time.time() * 1000), new.full_version == new.version
    old_segments = {segment.name: segment for segment in base.segments} if base else {}
    changed = [segment for segment in new.segments if segment is not old_segments.get(segment.name)]
    old_stripes, new_stripes, segment_records = [], [], []
    for segment in changed:
        if old := old_segments.get(segment.name):
            indices = [i for i, stripe in enumerate(segment.stripes) if stripe is not old.stripes[i]]
            old_stripes += [old.stripes[i] for i in indices]
            new_stripes += [segment.stripes[i] for i in indices]
            stripes = [[i, segment.stripes[i].to_json()] for i in indices]
            segment_records.append(
                {"name": segment.name, "stripes": stripes, "stale_since": segment.stale_since}
            )
        else:
            new_stripes += segment.stripes
            segment_records.append(segment.to_json())
    dropped = sorted(old_segments.keys() - {segment.name for segment in new.segments})
    old_stripes += [stripe for name in dropped for stripe in old_segments[name].stripes]
    record = {
        "format": FORMAT_VERSION,
        "version": new.version,
        "full_version": new.full_version,
        "commit_id": new.commit_id,
        "parent_id": base and base.commit_id,
        "operation": summary.operation,
        "added": summary.added,
        "removed": summary.removed,
        "graphs": new.graph_count,
        "requests": summary.requests,
        "revoked_jobs": summary.revoked_jobs,
        "previous_cleanup_version": base.cleanup_version if base else 0,
        **{name: getattr(new, name) for name in _SCALARS},
        "dropped_segments": dropped,
        "segments": [segment.to_json() for segment in new.segments] if is_full else segment_records,
    }
    actions = delta.build_file_actions(old_stripes, new_stripes, timestamp)
    if is_full or base is None or _get_table_properties(base) != _get_table_properties(new):
        record["fields"] = {name: delta.encode_type(arrow_type) for name, arrow_type in new.fields.items()}
        actions = [*delta.build_table_actions(new), *actions]
    commit_info = {"timestamp": timestamp, "operation": summary.operation.upper(), "indexer": record}
    lines = [b'",' + orjson.dumps(commit_info)[1:] + b"}", *map(orjson.dumps, actions), b""]
    body = b"\n".join(lines)
    return b"%s%08x%s" % (_PREFIX, zlib.crc32(body), body)


def decode_entry(location: Location, version: int, content: bytes) -> LogEntry:
    """Parse an entry of any format, or raise `Damaged` if it is damaged or from another tool."""
    path = f"{location}/{get_entry_name(version)}"
    damage = Damaged(f"{path} is damaged: checksum mismatch; {_RECOVERY_ADVICE}")
    if content[:_BODY_START] == b"%s%08x" % (_PREFIX, zlib.crc32(memoryview(content)[_BODY_START:])):
        commit_info: Any = orjson.loads(content[: content.index(b"\n")])["commitInfo"]
        check_format_version(location, commit_info["indexer"]["format"])
        if commit_info["indexer"]["version"] != version:
            raise damage
        return LogEntry(version, commit_info["timestamp"] / 1000, commit_info["indexer"])
    try:
        actions: list[Any] = [orjson.loads(line) for line in content.splitlines()]
        commit_info = dict(*(action["commitInfo"] for action in actions if "commitInfo" in action))
        if "token" in commit_info.get("indexer", ()):  # format 1, which has no checksum
            entry = LogEntry(version, commit_info["timestamp"] / 1000, commit_info["indexer"])
            entry.to_commit()
            return entry
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise damage from error
    if not commit_info or "indexer" in commit_info or "indexerChecksum" in commit_info:
        raise damage
    raise Damaged(
        f"{path} is a commit of another Delta tool ({commit_info.get('operation', 'no operation named')}), "
        f"which a collection cannot contain; {_RECOVERY_ADVICE}"
    )


def apply_entry(location: Location, base: Snapshot | None, entry: LogEntry) -> Snapshot:
    """Return the snapshot of `entry`'s version. `base` is the previous one, unless the entry is full."""
    record = entry.record
    base = None if record["full_version"] == entry.version else base
    if base and base.commit_id != record["parent_id"]:
        raise Damaged(
            f"{location}/{get_entry_name(entry.version)} does not follow the entry before it, "
            f"which has been replaced; {_RECOVERY_ADVICE}"
        )
    segments = {segment.name: segment for segment in base.segments} if base else {}
    for name in record["dropped_segments"]:
        segments.pop(name, None)
    for change in record["segments"]:
        if "blocks" in change:
            segments[change["name"]] = Segment.from_json(change)
        else:
            stripes = {index: Stripe.from_json(stripe) for index, stripe in change["stripes"]}
            segments[change["name"]] = segments[change["name"]].replace_stripes(
                stripes, change["stale_since"]
            )
    state = {name: record[name] for name in (*_SCALARS, "version", "full_version", "commit_id")}
    if "fields" in record:
        state["fields"] = {name: delta.decode_type(encoded) for name, encoded in record["fields"].items()}
    state["segments"] = tuple(segments.values())
    return replace(base, **state) if base else Snapshot(location, **state)


def _get_table_properties(snapshot: Snapshot) -> tuple[Any, ...]:
    return snapshot.fields, snapshot.retention_days, snapshot.manifest_key
