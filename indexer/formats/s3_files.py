"""Input files on S3."""

import glob
import io
from itertools import takewhile
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from indexer.errors import NotFound, Unavailable

SCHEME = "s3://"
_BUFFER_BYTES = 64 << 10  # a larger read bypasses the buffer, as one request


class S3Object(NamedTuple):
    uri: str
    relative_path: str
    size: int
    modified_ns: int


def list_objects(uri: str) -> tuple[list[S3Object], bool]:
    """Return the objects that a key, a prefix or a glob matches, and whether `uri` is a single object's."""
    from pyarrow.fs import FileSelector

    pattern = PurePosixPath(uri.removeprefix(SCHEME))
    root = PurePosixPath(*takewhile(lambda component: not glob.has_magic(component), pattern.parts))
    if not root.parts:
        raise NotFound(f"{uri}: expected s3://BUCKET/KEY")
    try:
        if (entry := _get_filesystem().get_file_info(str(pattern))).is_file:
            return [_describe_object(entry, pattern.parent)], True
        entries = _get_filesystem().get_file_info(
            FileSelector(str(root), allow_not_found=True, recursive=True)
        )
    except OSError as error:
        raise Unavailable(f"cannot read {uri}: {error}") from error
    paths = {PurePosixPath(entry.path): entry for entry in entries if entry.is_file}
    matches = sorted(path for path in paths if path.full_match(pattern) or path.full_match(pattern / "**"))
    if not matches:
        raise NotFound(f"{uri}: no such object or prefix")
    return [_describe_object(paths[path], root) for path in matches], False


def get_status(uri: str) -> tuple[int, int]:
    """Return an object's size and modification time."""
    if not (entry := _get_filesystem().get_file_info(uri.removeprefix(SCHEME))).is_file:
        raise FileNotFoundError("no such object")
    return _describe_object(entry, PurePosixPath())[2:]


def open_object(uri: str) -> IO[bytes]:
    return io.BufferedReader(_ObjectReader(uri), _BUFFER_BYTES)


class _ObjectReader(io.RawIOBase):
    """Raises `Unavailable` for a failed request. Readers would take an `OSError` for a malformed file."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._file = self._send_request(_get_filesystem().open_input_file, uri.removeprefix(SCHEME))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        content = self._send_request(self._file.read, len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def _send_request(self, method: Any, argument: Any) -> Any:
        try:
            return method(argument)
        except OSError as error:
            raise Unavailable(f"cannot read {self._uri}: {error}") from error


def _get_filesystem() -> Any:
    from indexer.s3 import get_s3_filesystem

    return get_s3_filesystem()


def _describe_object(entry: Any, root: PurePosixPath) -> S3Object:
    # A listing has milliseconds, but the header of a single object has only whole seconds.
    modified_ns = entry.mtime_ns // 10**9 * 10**9
    return S3Object(
        SCHEME + entry.path, str(PurePosixPath(entry.path).relative_to(root)), entry.size, modified_ns
    )
