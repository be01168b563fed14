"""The files behind a path, glob, directory or archive. Nothing is extracted to disk."""

import glob
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO

from indexer.errors import InvalidInput, NotFound
from indexer.formats import s3_files
from indexer.formats.files import File, check_compression_ratio
from indexer.formats.source import translate_parser_errors


def find_files(path: str | os.PathLike[str], encoding: str | None = None) -> tuple[list[File], bool]:
    """Return the files that `path` matches, and whether it is the path of a single file."""
    if str(path).startswith(s3_files.SCHEME):
        return _find_s3_files(str(path), encoding)
    if "://" in str(path):
        raise NotFound(f"{path}: graphs are read from local files or s3://; download the file first")
    root = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for an unknown user)
    if root.is_dir():
        matches = [root]
    elif root.exists():
        if not root.is_file():
            raise InvalidInput(f"{path} is a pipe or a device; save its content to a file first")
        return [File.from_path(root, encoding=encoding)], True
    else:
        matches = sorted(map(Path, glob.glob(str(root), recursive=True)))  # noqa: PTH207
        root = Path(*takewhile(lambda component: not glob.has_magic(component), root.parts))
    if not matches:
        raise NotFound(f"{path}: no such file or directory")
    paths = dict.fromkeys(file for match in matches for file in _walk_files(match))
    return [File.from_path(file, file.relative_to(root).as_posix(), encoding) for file in paths], False


def _find_s3_files(uri: str, encoding: str | None) -> tuple[list[File], bool]:
    objects, is_single_file = s3_files.list_objects(uri)
    files = [
        File(uri, relative_path, size, partial(s3_files.open_object, uri), encoding, uri, modified_ns)
        for uri, relative_path, size, modified_ns in objects
        if is_single_file or not any(map(_is_hidden, relative_path.split("/")))
    ]
    return files, is_single_file


def find_table_file(path: str | os.PathLike[str], encoding: str | None = None) -> File:
    files, is_single_file = find_files(path, encoding)
    if not is_single_file:
        raise InvalidInput(f"{path}: expected a table in a single file, not a directory or a glob")
    return files[0]


def _walk_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield from [path] if path.is_file() else []
        return
    with translate_parser_errors(str(path)):
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    for entry in entries:
        if not _is_hidden(entry.name) and (entry.is_file() or entry.is_dir(follow_symlinks=False)):
            yield from _walk_files(path / entry.name)


def list_archive_members(archive: File, stack: ExitStack, prefix: str = "") -> list[File]:
    """Return the files in a zip archive, with paths relative to its top directory if it has exactly one."""
    try:
        zip_file = stack.enter_context(zipfile.ZipFile(stack.enter_context(archive.open_raw())))
    except NotImplementedError as error:
        raise InvalidInput(f"unsupported archive: {error}") from error
    check_compression_ratio(sum(entry.file_size for entry in zip_file.infolist()), archive.size)
    paths = {
        entry: [component for component in entry.filename.split("/") if component not in ("", ".", "..")]
        for entry in sorted(zip_file.infolist(), key=lambda entry: entry.filename)
        if not entry.filename.endswith("/")
    }
    paths = {entry: path for entry, path in paths.items() if path and not any(map(_is_hidden, path))}
    top_directories = {path[0] if len(path) > 1 else None for path in paths.values()}
    strip_count = int(len(top_directories) == 1 and None not in top_directories)
    return [
        File(
            f"{archive.origin}/{entry.filename}",
            prefix + "/".join(path[strip_count:]),
            entry.file_size,
            partial(_open_member, zip_file, entry),
            archive.encoding,
        )
        for entry, path in paths.items()
    ]


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile decompresses a bzip2 or LZMA block without a bound on its output.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput("the compression method is not deflate; extract the archive first")
    try:
        return archive.open(entry)
    except RuntimeError as error:
        raise InvalidInput("the entry is encrypted or patched; extract the archive first") from error


def _is_hidden(name: str) -> bool:
    # LLVM writes `.FUNCTION.dot`, and macOS writes `._NAME` beside each file.
    if name.endswith(".dot") and (name.startswith("._Z") or not name.startswith("._")):
        return False
    return name.startswith((".", "~$")) or name in ("__MACOSX", "_delta_log")  # `~$` marks Excel's lock files
