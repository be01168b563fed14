"""From paths to a source: which files hold graphs, in which format, and how they are partitioned."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from indexer.errors import InvalidInput
from indexer.formats import detection, registry, s3_files
from indexer.formats.discovery import find_files, find_table_file, list_archive_members
from indexer.formats.files import File
from indexer.formats.graph_files import tudataset
from indexer.formats.options import ReadOptions
from indexer.formats.planning import ReadPlanner
from indexer.formats.source import (
    DeferredPart,
    Record,
    Source,
    Workers,
    batch_by_fraction,
    build_reject,
    estimate_part_fraction,
    records_to_parts,
    translate_parser_errors,
)
from indexer.formats.tables import dispatch as tables
from indexer.formats.tables import sidecars

_FORMAT_LIST = ", ".join(registry.FORMATS)


def read(*paths: str | os.PathLike[str], format: str | None = None, **options: Any) -> Source:
    """Return the graphs in files, directories, globs and archives, local or on S3, to be read when iterated.

    `format` is one of `FORMATS`; by default each file's name selects it. `ReadOptions` lists the options.
    """
    option_names = [field.name for field in fields(ReadOptions)]
    if unknown := sorted(options.keys() - set(option_names)):
        raise InvalidInput(f"read has no option {unknown[0]!r}; it has format, {', '.join(option_names)}")
    if not paths or not all(isinstance(path, str | os.PathLike) and str(path) for path in paths):
        raise InvalidInput("read takes one or more paths")
    if format is not None and not registry.resolve_format_name(format):
        raise InvalidInput(f"there is no format {format!r}; choose from {_FORMAT_LIST}")
    format, read_options = format and registry.resolve_format_name(format), ReadOptions(**options)
    inputs = [(str(path), *find_files(path, read_options.encoding)) for path in paths]

    def generate_parts(planner: ReadPlanner | None = None) -> Iterator[DeferredPart]:
        parts = (_read_input(*input, format, read_options, len(inputs) == 1, planner) for input in inputs)
        return _merge_small_parts(sidecars.apply_metadata_options(chain.from_iterable(parts), read_options))

    def plan_for_workers(workers: Workers) -> Source | None:
        probe_files = [file for _, matches, _ in inputs for file in (*matches[:1], *matches[1:][-1:])]
        if not (planner := ReadPlanner.create_if_readable(workers, files, probe_files)):
            return None
        planned_fingerprint = f"{fingerprint}, planned with {planner.has_many_files=}"
        return Source(partial(generate_parts, planner), planned_fingerprint, has_unbounded_parts=True)

    files = [
        file for _, matches, is_single_file in inputs for file in _add_companions(matches, is_single_file)
    ]
    files += [
        find_table_file(path) for path in (read_options.nodes, read_options.metadata) if path is not None
    ]
    fingerprint = _compute_fingerprint(files, format, read_options)
    return Source(generate_parts, fingerprint, plan_for_workers)


def _compute_fingerprint(files: list[File], *settings: Any) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for file in files:
        digest.update(repr((file.uri, file.relative_path, file.size, file.modified_ns)).encode())
    return digest.hexdigest()


def _add_companions(files: list[File], is_single_file: bool) -> list[File]:
    """Add the rest of a TUDataset to its edge file, and to a class list the files that it names."""
    if not is_single_file:
        return files
    is_class_list = files[0].suffix == ".cxl"
    if not is_class_list and registry.get_format_by_name(files[0]) != "tudataset":
        return files
    if files[0].origin.startswith(s3_files.SCHEME):
        raise InvalidInput(f"{files[0].origin} is one of several files of a data set; pass their prefix")
    if is_class_list:
        return sidecars.list_class_files(files[0])
    siblings = sorted(Path(files[0].origin).parent.iterdir())
    return [File.from_path(path) for path in siblings if path.name.startswith(files[0].name[:-1])]


def _read_input(
    path: str,
    files: list[File],
    is_single_file: bool,
    format: str | None,
    options: ReadOptions,
    is_only_input: bool,
    planner: ReadPlanner | None,
) -> Iterator[DeferredPart]:
    """Read one of the user's paths. An unreadable file is an error only if it is the only input."""
    all_files = _add_companions(files, is_single_file)
    if is_single_file and files[0].suffix == ".cxl":
        parts = _read_file_group(path, all_files, "gxl", options, is_only_input, planner)
    elif is_single_file and files[0].suffix == ".zip":
        parts = _read_archive(files[0], "", format, options, is_only_input)
    elif is_single_file and (format or registry.get_format_by_name(files[0])) != "tudataset":
        parts = _plan_file(files[0], format, options, is_only_input, planner)
    else:
        parts = _read_directory(path, all_files, format, options, is_only_input, planner)
    return parts if is_only_input else _convert_errors_to_rejects(path, parts)


def _read_directory(
    path: str,
    files: list[File],
    format: str | None,
    options: ReadOptions,
    is_only_input: bool,
    planner: ReadPlanner | None,
) -> Iterator[DeferredPart]:
    archives = [file for file in files if file.suffix == ".zip"]
    other_files = [file for file in files if file.suffix != ".zip"]
    if not archives or _select_graph_files(other_files, format, options):
        yield from _read_file_group(
            path, other_files, format, options, is_only_input and not archives, planner
        )
    for archive in archives:
        parts = _read_archive(archive, f"{archive.name}/", format, options, is_only_input=False)
        yield from _convert_errors_to_rejects(archive.origin, parts)


def _read_archive(
    archive: File, prefix: str, format: str | None, options: ReadOptions, is_only_input: bool
) -> Iterator[DeferredPart]:
    with ExitStack() as stack:
        with translate_parser_errors(archive.origin):
            files = list_archive_members(archive, stack, prefix)
        yield from _read_file_group(archive.origin, files, format, options, is_only_input, planner=None)


def _read_file_group(
    path: str,
    files: list[File],
    format: str | None,
    options: ReadOptions,
    is_only_input: bool,
    planner: ReadPlanner | None,
) -> Iterator[DeferredPart]:
    """Read the files of one directory or archive, with the tables and class lists among them."""
    graph_files = _select_graph_files(files, format, options)
    if not graph_files:
        raise InvalidInput(
            f"{path} has no file of graphs in a recognised format; pass --format: {_FORMAT_LIST}"
        )
    metadata = sidecars.collect_metadata(files, graph_files, options)
    has_tables = any(file_format in registry.TABLE_FORMATS for _, file_format in graph_files)
    node_table = sidecars.find_node_table(files) if has_tables else None
    text_files = {file.name: file for file in files if file.suffix == ".txt"}
    is_only_file = is_only_input and len(graph_files) == 1
    for file, file_format in graph_files:
        if file_format == "tudataset":
            parts = _name_file_in_errors(file, tudataset.read_parts(file, text_files, options))
        elif file_format in registry.TABLE_FORMATS and node_table:
            parts = _name_file_in_errors(file, tables.read_parts(file, options, node_table))
        else:
            parts = _plan_file(file, file_format, options, is_only_file, planner)
        parts = parts if is_only_file else _convert_errors_to_rejects(file.origin, parts)
        yield from sidecars.join_directory_metadata(parts, file, metadata)


def _select_graph_files(
    files: list[File], format: str | None, options: ReadOptions
) -> list[tuple[File, str | None]]:
    """Return the files that hold graphs, each with its format, or with None if detection fails for it."""
    files = sidecars.exclude_sidecars(files, options)
    named = [(file, registry.get_format_by_name(file)) for file in files]
    tudataset_prefixes = tuple(file.name[:-1] for file, name in named if name == "tudataset")
    generic = [
        file
        for file, name in named
        if not name and not file.name.startswith(tudataset_prefixes) and detection.has_generic_name(file)
    ]
    if format:
        matching = [file for file, name in named if name == ("image" if format == "silhouette" else format)]
        if format == "tudataset" or matching:
            generic = [file for file in generic if format in _list_candidates(file, options)]
        return [(file, format) for file in matching + generic or (files if format != "tudataset" else [])]
    candidates = {file.origin: _list_candidates(file, options) for file in generic}
    if ["points"] in candidates.values() and ["edgelist"] in candidates.values():
        example = next(origin for origin, formats in candidates.items() if formats == ["edgelist"])
        raise InvalidInput(f"{example} may hold edges or points; pass --format edgelist, points or outline")
    return [
        (file, formats[0] if len(formats) == 1 else None)
        for file, name in named
        if (formats := [name] if name else candidates.get(file.origin))
    ]


def _list_candidates(file: File, options: ReadOptions) -> list[str]:
    try:
        with translate_parser_errors(file.origin):
            return detection.list_candidate_formats(file, options)
    except InvalidInput:
        return list(registry.FORMATS)  # it is selected, and reading it reports the error


def _plan_file(
    file: File, format: str | None, options: ReadOptions, is_only_file: bool, planner: ReadPlanner | None
) -> Iterator[DeferredPart]:
    if planner is None or options.nodes:
        return _read_file(file, format, options, is_only_file)
    return planner.plan_parts(file, format, options, partial(_read_file_or_reject, options, is_only_file))


def _read_file_or_reject(
    options: ReadOptions, is_only_file: bool, file: File, format: str | None
) -> Iterator[DeferredPart]:
    parts = _read_file(file, format, options, is_only_file)
    return parts if is_only_file else _convert_errors_to_rejects(file.origin, parts)


def _read_file(
    file: File, format: str | None, options: ReadOptions, is_only_file: bool
) -> Iterator[DeferredPart]:
    with translate_parser_errors(file.origin):
        if not file.size and not format:
            raise InvalidInput("the file is empty")
        format = format or registry.get_format_by_name(file) or detection.detect_format(file, options)
        if options.nodes and format not in registry.TABLE_FORMATS:
            raise InvalidInput(f"--nodes requires an edge table in CSV, Parquet or Excel, not {format}")
        entry = registry.REGISTRY[format]
        if not entry.bytes_per_element:
            yield from entry.load_reader()(file, options)
            return
        fraction = estimate_part_fraction(file.estimated_size / entry.bytes_per_element)
        if fraction > 1:  # it may hold many graphs, which must be partitioned here
            yield from records_to_parts(entry.load_reader()(file, options))
        else:
            yield DeferredPart(
                partial(_read_document, entry, file.copy_to_memory(), options, is_only_file), fraction
            )


def _read_document(
    entry: registry.Format, file: File, options: ReadOptions, is_only_file: bool
) -> list[Record]:
    try:
        with translate_parser_errors(file.origin):
            return list(entry.load_reader()(file, options))
    except InvalidInput as error:
        if is_only_file:
            raise
        return [build_reject(file.origin, error)]


def _name_file_in_errors(file: File, parts: Iterator[DeferredPart]) -> Iterator[DeferredPart]:
    with translate_parser_errors(file.origin):
        yield from parts


def _convert_errors_to_rejects(origin: str, parts: Iterator[DeferredPart]) -> Iterator[DeferredPart]:
    try:
        yield from parts
    except InvalidInput as error:
        yield from records_to_parts([build_reject(origin, error)])


def _merge_small_parts(parts: Iterable[DeferredPart]) -> Iterator[DeferredPart]:
    for batch, fraction in batch_by_fraction(parts, lambda part: part.fraction):
        yield batch[0] if len(batch) == 1 else DeferredPart(partial(_chain_records, batch), fraction)


def _chain_records(parts: list[DeferredPart]) -> Iterator[Record]:
    return chain.from_iterable(part.read() for part in parts)
