"""The directory or S3 prefix that holds a collection."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.fs as fs

from indexer.atomic import create_directory, replace_atomically, sync_path
from indexer.errors import Damaged, InvalidInput, Unavailable, Unsupported
from indexer.s3 import get_s3_filesystem, put_if_absent

PRIVATE_DIRECTORY = "_indexer"  # Delta's tools ignore directories that start with an underscore

_PROBE_FILE = f"{PRIVATE_DIRECTORY}/conditional-write-probe"
_LOCAL_FILESYSTEM = fs.LocalFileSystem()


class MissingFile(Damaged):
    """A file does not exist. That is not damage if the version that lists it has expired."""


@dataclass(frozen=True, slots=True)
class Location:
    """`uri` is an absolute path or `s3://bucket/prefix`. File names are relative to it."""

    uri: str

    @classmethod
    def from_target(cls, target: str | os.PathLike[str]) -> Self:
        text = os.fspath(target)
        if text.startswith("s3://"):
            return cls(text.rstrip("/"))
        if "://" in text or "\0" in text or not text:
            raise InvalidInput(f"target {text!r} is not a directory, an s3:// prefix or a grpc:// address")
        return cls(str(Path(text).expanduser().resolve()))

    def __str__(self) -> str:
        return self.uri

    @property
    def is_local(self) -> bool:
        return not self.uri.startswith("s3://")

    @property
    def filesystem(self) -> fs.FileSystem:
        return _LOCAL_FILESYSTEM if self.is_local else get_s3_filesystem()

    def get_path(self, name: str) -> str:
        """Return a file's path on `filesystem`."""
        return f"{self.uri.removeprefix('s3://')}/{name}".rstrip("/")

    def stat(self, name: str) -> fs.FileInfo:
        with self.translate_read_errors(name):
            return self.filesystem.get_file_info(self.get_path(name))

    def exists(self, name: str) -> bool:
        return bool(self.stat(name).type != fs.FileType.NotFound)

    def list_directory(self, directory: str = "") -> list[fs.FileInfo]:
        """Return a directory's entries, or none if it does not exist."""
        with self.translate_read_errors(directory):
            selector = fs.FileSelector(self.get_path(directory), allow_not_found=True)
            return list(self.filesystem.get_file_info(selector))

    def list_names(self, directory: str = "") -> list[str]:
        """Like `list_directory`, without the cost of a `stat` for each local entry."""
        if not self.is_local:
            return [entry.base_name for entry in self.list_directory(directory)]
        with suppress(MissingFile), self.translate_read_errors(directory):
            return os.listdir(self.get_path(directory))  # noqa: PTH208
        return []

    @contextmanager
    def open(self, name: str) -> Iterator[pa.NativeFile]:
        with self.translate_read_errors(name), self.filesystem.open_input_file(self.get_path(name)) as file:
            yield file

    def read(self, name: str) -> pa.Buffer:
        with self.open(name) as file:
            return file.read_buffer()

    def write(self, name: str, content: Any, *, sync: bool = True) -> None:
        """Create or replace a file atomically."""
        if not self.is_local:
            self.write_unsynced(name, content)
            return
        with self._translate_write_errors(), replace_atomically(Path(self.get_path(name)), sync=sync) as path:
            path.write_bytes(content)

    def write_if_absent(self, name: str, content: bytes, *, sync: bool = True) -> bool:
        """Create a file atomically. Return False if it already exists."""
        with self._translate_write_errors(), suppress(FileExistsError):
            if self.is_local:
                with replace_atomically(Path(self.get_path(name)), overwrite=False, sync=sync) as path:
                    path.write_bytes(content)
            else:
                put_if_absent(self.get_path(name), content)
            return True
        return False

    def write_unsynced(self, name: str, *chunks: Any) -> None:
        """Write a file that nothing refers to yet. It is durable after `sync` of it and its directory."""
        with self._translate_write_errors():
            if self.is_local:
                create_directory(Path(self.get_path(name)).parent)
            with self.filesystem.open_output_stream(self.get_path(name), compression=None) as stream:
                for chunk in chunks:
                    stream.write(chunk)

    def sync(self, name: str) -> None:
        """Flush a file or directory to stable storage. S3 does so before it acknowledges a write."""
        if self.is_local:
            with self._translate_write_errors(), self.translate_read_errors(name, FileNotFoundError):
                sync_path(Path(self.get_path(name)))

    def delete(self, name: str) -> None:
        with self._translate_write_errors(), suppress(FileNotFoundError):
            self.filesystem.delete_file(self.get_path(name))

    def delete_directory(self, name: str) -> None:
        with self._translate_write_errors(), suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.get_path(name))

    def check_conditional_writes(self) -> None:
        """Refuse an object store on which racing commits would overwrite each other."""
        if not self.is_local and all(self.write_if_absent(_PROBE_FILE, b"") for _ in range(2)):
            raise Unsupported(f"the store at {self} ignores If-None-Match, which commits need")

    @contextmanager
    def translate_read_errors(self, name: str, kind: type[OSError] = OSError) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise MissingFile(f"{self}/{name} is missing") from error
        except kind as error:
            raise Unavailable(f"cannot read {self}/{name}: {error}") from error

    @contextmanager
    def _translate_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise Unavailable(f"cannot write to {self}: {reason}") from error
