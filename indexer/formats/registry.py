"""The input formats: their names, suffixes and readers."""

import importlib
from typing import Any, NamedTuple

from indexer.formats.files import File


class Format(NamedTuple):
    reader: str
    """`module.function`, imported on first use. It takes a `File` and `ReadOptions`."""
    suffixes: str
    bytes_per_element: float = 0
    """The typical size of a node or an edge, if the reader yields records; 0 if it yields parts."""

    def load_reader(self) -> Any:
        module, function = self.reader.rsplit(".", 1)
        return getattr(importlib.import_module(f"indexer.formats.{module}"), function)


REGISTRY = {
    "tudataset": Format("graph_files.tudataset.read_parts", ""),
    "graphml": Format("graph_files.graphml.read_graphs", ".graphml", 60),
    "gexf": Format("graph_files.gexf.read_graphs", ".gexf", 60),
    "gml": Format("graph_files.gml.read_graphs", ".gml", 30),
    "dot": Format("graph_files.dot.read_graphs", ".dot .gv", 20),
    "pajek": Format("graph_files.pajek.read_graphs", ".net .paj .pajek", 8),
    "dl": Format("graph_files.ucinet.read_graphs", ".dl", 8),
    "graph6": Format("graph_files.graph6.read_parts", ".g6 .s6 .d6 .graph6 .sparse6"),
    "gspan": Format("graph_files.gspan.read_parts", ".gspan .lg"),
    "gxl": Format("graph_files.gxl.read_graphs", ".gxl", 60),
    "mtx": Format("graph_files.matrix_market.read_graphs", ".mtx", 8),
    "matrix": Format("tables.dispatch.read_matrix", "", 8),
    "json": Format("graph_files.nodelink.read_graphs", ".json .cyjs", 12),
    "jsonl": Format("graph_files.nodelink.read_parts", ".jsonl .ndjson"),
    "edgelist": Format("graph_files.edgelist.read_graphs", ".edgelist .edges .el .ncol", 6),
    "sif": Format("graph_files.sif.read_graphs", ".sif", 10),
    "csv": Format("tables.dispatch.read_parts", ".csv .tsv .tab"),
    "parquet": Format("tables.dispatch.read_parts", ".parquet .pq"),
    "excel": Format("tables.dispatch.read_parts", ".xlsx .xlsm"),
    "smiles": Format("molecules.smiles.read_parts", ".smi .smiles .ism .cxsmiles .cxsmi .inchi"),
    "sdf": Format("molecules.sdf.read_parts", ".sdf .sd .mol"),
    "image": Format("shapes.delaunay.read_image", ".png .jpg .jpeg .bmp .gif .tif .tiff .pgm .pbm .ppm", 5),
    "silhouette": Format("shapes.delaunay.read_silhouette", "", 5),
    "points": Format("shapes.delaunay.read_points", ".pts .xy", 3),
    "outline": Format("shapes.delaunay.read_outline", ".outline", 3),
}
FORMATS = tuple(REGISTRY)
TABLE_FORMATS = ("csv", "parquet", "excel")
SHAPE_FORMATS = ("image", "silhouette", "points", "outline")

_ALIASES = {"tu": "tudataset", "tsv": "csv", "sparse6": "graph6", "digraph6": "graph6", "ucinet": "dl"}
_FORMAT_BY_SUFFIX = {suffix: name for name, format in REGISTRY.items() for suffix in format.suffixes.split()}


def resolve_format_name(name: str) -> str | None:
    """Return the format that a name, an alias or a suffix denotes."""
    name = name.lower().lstrip(".")
    return name if name in REGISTRY else _ALIASES.get(name) or _FORMAT_BY_SUFFIX.get(f".{name}")


def get_format_by_name(file: File) -> str | None:
    """Return the format that the file's name implies."""
    is_tudataset = file.name.endswith("_A") and file.suffix == ".txt"
    return "tudataset" if is_tudataset else _FORMAT_BY_SUFFIX.get(file.suffix)
