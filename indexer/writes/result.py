"""What a write returns."""

from dataclasses import dataclass, field

from indexer.formats.source import Reject


@dataclass(frozen=True, slots=True)
class WriteResult:
    """A write that is committed and synced."""

    version: int
    graphs: int
    """The collection's size after the write."""
    added: int = 0
    removed: int = 0
    """A graph that an upsert replaced counts as removed and as added."""
    refitted: bool = False
    set_aside: list[str] = field(default_factory=list)
    """Properties of the new graphs that are stored but not compared."""
    rejects: list[Reject] = field(default_factory=list)
