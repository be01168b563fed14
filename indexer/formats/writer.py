"""Export of graphs to a file, which appears atomically."""

import gzip
import importlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from indexer.atomic import replace_atomically
from indexer.errors import AlreadyExists, InvalidInput, Unavailable
from indexer.formats import registry
from indexer.graph.graph import Graph

_WRITER_MODULES = {
    "graphml": "graph_files.graphml_writer",
    "jsonl": "graph_files.nodelink_writer",
    "tudataset": "graph_files.tudataset_writer",
    "parquet": "tables.parquet",
    "smiles": "molecules.smiles_writer",
    "sdf": "molecules.sdf_writer",
}
WRITE_FORMATS = tuple(_WRITER_MODULES)


def write(graphs: Iterable[Graph], path: str | os.PathLike[str], format: str | None = None) -> int:
    """Stream `graphs` to `path`, replacing an existing file, and return their count.

    Without `format`, the suffix selects it: `.graphml`, `.jsonl`, `.smi` or `.sdf` (each with an optional
    `.gz`), `.parquet`, and `.zip` or no suffix for TUDataset as an archive or a directory.
    """
    target, graph_count = Path(path).expanduser(), 0
    format = _resolve_format(target, format)
    if target.is_dir() and (format != "tudataset" or any(target.iterdir())):
        raise AlreadyExists(f"{target} is an existing directory; choose another path")
    writer = importlib.import_module(f"indexer.formats.{_WRITER_MODULES[format]}")

    def count_graphs() -> Iterator[Graph]:
        nonlocal graph_count
        for graph in graphs:
            graph_count += 1
            yield graph

    compress = {".gz": _write_gzip, ".zip": _write_zip}.get(target.suffix.lower())
    try:
        with (
            replace_atomically(target) as temporary,
            tempfile.TemporaryDirectory(prefix=".writing-", dir=target.parent) as staging_directory,
        ):
            # TUDataset's files and a zip's entries are named after this path.
            output = Path(staging_directory, target.stem if compress else target.name)
            writer.write_graphs(count_graphs(), output)
            (compress or Path.rename)(output, temporary)
    except OSError as error:
        raise Unavailable(f"{target} could not be written: {error.strerror or error}") from error
    return graph_count


def _resolve_format(target: Path, requested: str | None) -> str:
    suffix = Path(target.name.lower().removesuffix(".gz")).suffix
    format = registry.resolve_format_name(requested or ("tudataset" if suffix in ("", ".zip") else suffix))
    if format not in _WRITER_MODULES:
        raise InvalidInput(f"{target}: graphs are written as {', '.join(WRITE_FORMATS)}; pass one as format")
    if format in ("tudataset", "parquet") and target.suffix.lower() == ".gz":
        raise InvalidInput(f"{target}: {format} cannot be written with gzip")
    return format


def _write_gzip(source: Path, archive: Path) -> None:
    with (
        source.open("rb") as stream,
        archive.open("wb") as raw,
        gzip.GzipFile(source.name, "wb", 6, raw) as compressed,
    ):
        shutil.copyfileobj(stream, compressed)


def _write_zip(source: Path, archive: Path) -> None:
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zip_file:
        for file in sorted(source.iterdir()) if source.is_dir() else [source]:
            zip_file.write(file, file.relative_to(source.parent))
