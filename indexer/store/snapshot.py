"""The state of a collection in one version."""

from dataclasses import dataclass

from indexer.store.fields import Fields
from indexer.store.files import StoredFile
from indexer.store.location import Location
from indexer.store.manifest import FORMAT_VERSION, Manifest, load_manifest
from indexer.store.segment import Segment


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """Immutable. Consecutive snapshots share the segments that did not change."""

    location: Location
    version: int
    collection_id: str
    """Distinguishes collections that were created at the same location, one after the other."""
    segments: tuple[Segment, ...]
    fields: Fields
    manifest_key: int
    retention_days: int
    oldest_version: int = 0
    """Versions before this one have expired, and clean-up may have deleted their files."""
    cleanup_version: int = 0
    """The latest version that clean-up committed."""
    full_version: int = 0
    """The latest version whose log entry holds the whole state."""
    commit_id: str = ""
    """Distinguishes commits of the same version, as after log entries were deleted or a backup copied in."""
    format_version: int = FORMAT_VERSION

    @property
    def key(self) -> tuple[str, int, str]:
        """Equal only for snapshots of the same commit."""
        return self.collection_id, self.version, self.commit_id

    @property
    def manifest(self) -> Manifest:
        return load_manifest(self.location, self.manifest_key)

    @property
    def graph_count(self) -> int:
        return sum(segment.live_count for segment in self.segments)

    def list_files(self) -> set[StoredFile]:
        return set().union(*(segment.list_files() for segment in self.segments))
