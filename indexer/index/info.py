"""A summary of a collection."""

from dataclasses import dataclass

from indexer.graph.settings import Settings


@dataclass(frozen=True, slots=True)
class CollectionInfo:
    version: int
    graphs: int
    files: int
    """The number of files in the Delta table."""
    bytes: int
    """The size of all of this version's files."""
    format_version: int
    settings: Settings
    retention_days: int
    fields: dict[str, str]
    """The Arrow type of each metadata column."""
    frame: str
    fitted_on: int
    """The collection's size when the frame was fitted."""
