"""Files, shapes and other libraries' objects to graphs, and back."""

from indexer.formats.graph_files.nodelink_writer import to_node_link
from indexer.formats.objects.conversion import as_graph, as_source
from indexer.formats.options import ReadOptions
from indexer.formats.reader import read
from indexer.formats.registry import FORMATS
from indexer.formats.source import Part, Reject, Source
from indexer.formats.writer import WRITE_FORMATS, write

__all__ = [
    "FORMATS",
    "WRITE_FORMATS",
    "Part",
    "ReadOptions",
    "Reject",
    "Source",
    "as_graph",
    "as_source",
    "read",
    "to_node_link",
    "write",
]
