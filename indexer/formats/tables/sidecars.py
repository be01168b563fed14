"""Files that describe graphs: metadata tables, node tables and class lists. Also classes in file names."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from indexer.errors import InvalidInput
from indexer.formats import registry
from indexer.formats.discovery import find_table_file
from indexer.formats.files import File
from indexer.formats.graph_files import markup
from indexer.formats.options import ReadOptions
from indexer.formats.source import DeferredPart, Record, Reject, translate_parser_errors
from indexer.formats.tables.dispatch import read_metadata
from indexer.formats.tables.metadata import Metadata, join_metadata

_METADATA_TABLE_NAMES = ("metadata", "classes", "labels", "target")
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


def exclude_sidecars(files: list[File], options: ReadOptions) -> list[File]:
    """Return `files` without node tables and metadata tables."""
    if paths := {Path(path).absolute() for path in (options.nodes, options.metadata) if path}:
        files = [file for file in files if Path(file.origin).absolute() not in paths]
    return [file for file in files if not _is_table_named(file, "nodes", *_METADATA_TABLE_NAMES)] or files


def find_node_table(files: list[File]) -> File | None:
    """Return the table named `nodes`, if there is one."""
    tables = [file for file in files if _is_table_named(file, "nodes")]
    if len(tables) > 1:
        raise InvalidInput(
            f"{tables[0].origin} and {tables[1].origin} are both node tables; read each directory separately"
        )
    return tables[0] if tables else None


def collect_metadata(
    files: list[File], graph_files: list[tuple[File, str | None]], options: ReadOptions
) -> Metadata:
    """Return the metadata in a directory's tables, class lists and file names."""
    metadata = _infer_classes([file for file, format in graph_files if format in registry.SHAPE_FORMATS])
    for file in files:
        if file.suffix == ".cxl":
            rows = _read_class_list(file)
        elif (
            _is_table_named(file, *_METADATA_TABLE_NAMES)
            and not options.metadata
            and file is not graph_files[0][0]
        ):
            rows = read_metadata(file, options)
        else:
            continue
        directory = file.name.rpartition("/")[0]
        for key, fields in rows.items():
            metadata.setdefault(f"{directory}/{key}".lstrip("/"), {}).update(fields)
    return metadata


def list_class_files(class_list: File) -> list[File]:
    """Return a CXL file and the GXL files that it lists."""
    directory = Path(class_list.origin).parent
    paths = (directory / f"{name}.gxl" for name in _read_class_list(class_list))
    return [class_list, *(File.from_path(path, encoding=class_list.encoding) for path in paths)]


def join_directory_metadata(
    parts: Iterator[DeferredPart], file: File, metadata: Metadata
) -> Iterator[DeferredPart]:
    """Add the result of `collect_metadata` to the graphs of `file`."""
    if file.name in metadata:
        return join_metadata(parts, {file.name: metadata[file.name]})
    directory = file.name.rpartition("/")[0]
    if metadata and registry.get_format_by_name(file) not in ("gxl", *registry.SHAPE_FORMATS):
        return join_metadata(parts, metadata, id_prefix=directory and f"{directory}/")
    return parts


def apply_metadata_options(parts: Iterator[DeferredPart], options: ReadOptions) -> Iterator[DeferredPart]:
    """Apply `options.metadata` and `options.class_column`."""
    if options.metadata is not None:
        table = find_table_file(options.metadata, options.encoding)
        parts = join_metadata(parts, read_metadata(table, options), required_by=table.origin)
    if field := options.class_column:
        parts = (DeferredPart(partial(_copy_class_field, part, field), part.fraction) for part in parts)
    return parts


def _copy_class_field(part: DeferredPart, field: str) -> Iterator[Record]:
    for record in part.read():
        if not isinstance(record, Reject):
            values = [value for name, value in record.metadata.items() if str(name).lower() == field.lower()]
            if values:
                record.metadata["class"] = values[0]
            else:
                record = Reject(record.origin, f"graph {record.id!r} has no value for class column {field!r}")
        yield record


def _is_table_named(file: File, *names: str) -> bool:
    has_name = file.name.rpartition("/")[2].lower() in names
    return has_name and registry.get_format_by_name(file) in registry.TABLE_FORMATS


def _read_class_list(file: File) -> Metadata:
    """Read a CXL file. Only the last component of each path in it is used."""
    with translate_parser_errors(file.origin):
        entries = [entry.attrib for entry in markup.parse_document(file).iter() if "file" in entry.attrib]
        split = file.name.rpartition("/")[2]
        return {
            PurePosixPath(entry["file"]).stem: {"class": entry["class"], "split": split} for entry in entries
        }


def _infer_classes(shape_files: list[File]) -> Metadata:
    """Take `cat` as the class of `cat__7.png`, or of `cat/7.png` if there are several such directories."""
    paths = [file.name.split("/") for file in shape_files]
    if all("__" in path[-1] for path in paths):
        classes = [path[-1].partition("__")[0] for path in paths]
    else:
        levels = [set(level) - _SPLIT_NAMES for level in zip(*(path[:-1] for path in paths), strict=False)]
        varying_depths = [depth for depth, level in enumerate(levels) if len(level) > 1]
        classes = [path[varying_depths[0]] for path in paths] if len(varying_depths) == 1 else []
    return {file.name: {"class": name} for file, name in zip(shape_files, classes, strict=False)}
