"""A database of graphs that finds those most like a given one."""

import importlib

TYPE_CHECKING = False  # importing typing, let alone the rest, would slow `indexer --help`
if TYPE_CHECKING:
    from indexer.errors import IndexerError
    from indexer.formats import read, write
    from indexer.formats.shapes.delaunay import from_image, from_outline, from_points
    from indexer.geometry.divergences import henze_penrose, kdp
    from indexer.graph.graph import Graph
    from indexer.index.api import Index, Stored
    from indexer.index.standalone import coverage_tensors, distance, node_histories, saliency
    from indexer.matching.smarts.toolkit import Smarts
    from indexer.progress import watch
    from indexer.query.hits import Hit, Hits
    from indexer.query.matches import Match, Matches
    from indexer.targets import connect

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "Hit",
    "Hits",
    "Index",
    "IndexerError",
    "Match",
    "Matches",
    "Smarts",
    "Stored",
    "connect",
    "coverage_tensors",
    "distance",
    "from_image",
    "from_outline",
    "from_points",
    "henze_penrose",
    "kdp",
    "node_histories",
    "read",
    "saliency",
    "watch",
    "write",
]
_EXPORTS_BY_MODULE = {
    "errors": "IndexerError",
    "formats": "read write",
    "formats.shapes.delaunay": "from_image from_outline from_points",
    "geometry.divergences": "henze_penrose kdp",
    "graph.graph": "Graph",
    "index.api": "Index Stored",
    "index.standalone": "coverage_tensors distance node_histories saliency",
    "matching.smarts.toolkit": "Smarts",
    "progress": "watch",
    "query.hits": "Hit Hits",
    "query.matches": "Match Matches",
    "targets": "connect",
}


def __getattr__(name: str) -> object:
    for module, names in _EXPORTS_BY_MODULE.items():
        if name in names.split():
            return globals().setdefault(name, getattr(importlib.import_module(f"indexer.{module}"), name))
    raise AttributeError(f"module 'indexer' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
