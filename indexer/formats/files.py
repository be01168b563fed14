"""An input file, opened as bytes or as text within the size limits."""

import gzip
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from indexer.errors import InvalidInput, LimitExceeded, Unavailable
from indexer.formats import s3_files
from indexer.formats.source import translate_parser_errors

MAX_RECORD_BYTES = 256 << 20
MAX_COMPRESSION_RATIO = 200
RATIO_EXEMPT_BYTES = 64 << 20
BLOCK_BYTES = 1 << 20
_TYPICAL_GZIP_RATIO = 10


@dataclass(frozen=True, slots=True)
class TextRange:
    """Whole records of a text file, with what their reader must know about the rest of the file."""

    start: int
    stop: int
    head_stop: int
    """The end of the file's first records, from which a reader detects the header and the delimiter."""
    profiles: dict[str, Any]
    """The `ColumnProfile` of each column, which creates missing entries."""
    is_profiled: bool = False
    """Whether `profiles` cover the whole file. If not, the reader adds this range's cells to them."""
    first_line: int = 1
    first_position: int = 1


@dataclass(frozen=True, slots=True)
class File:
    """A file on disk, on S3, in an archive or in memory, or a range of one."""

    origin: str
    """Its path, including the archive's if it is in one."""
    relative_path: str
    """Its path below the directory, glob or archive that the user named."""
    size: int
    open_raw: Callable[[], IO[bytes]]
    encoding: str | None = None
    """The encoding that the user specified."""
    uri: str | None = None
    """Its absolute path or s3:// address. Such a file is picklable, and other processes can open it."""
    modified_ns: int = 0
    text_range: TextRange | None = None
    """The bytes that `open` is restricted to."""
    row_range: range | None = None
    """The rows that the reader of a Parquet file is restricted to."""

    @classmethod
    def from_path(cls, path: Path, relative_path: str = "", encoding: str | None = None) -> File:
        with translate_parser_errors(str(path)):
            status, uri = path.stat(), str(path.absolute())
        open_raw = partial(_open_local_file, uri)
        name = relative_path or path.name
        return cls(str(path), name, status.st_size, open_raw, encoding, uri, status.st_mtime_ns)

    @property
    def head(self) -> File:
        """The start of the whole file, even if this is a later range of it."""
        if self.text_range is None:
            return self
        stop = self.text_range.head_stop
        return replace(self, text_range=replace(self.text_range, start=0, stop=stop, first_line=1))

    @property
    def starts_at_head(self) -> bool:
        return not (self.text_range and self.text_range.start)

    @property
    def first_line(self) -> int:
        return self.text_range.first_line if self.text_range else 1

    @property
    def first_position(self) -> int:
        """The position of its first record in the whole file, from which default ids are derived."""
        return self.text_range.first_position if self.text_range else 1

    def check_unchanged(self) -> None:
        """Raise `Unavailable` unless this process sees the file with the same size and modification time."""
        assert self.uri
        try:
            is_s3 = self.uri.startswith(s3_files.SCHEME)
            size, modified_ns = s3_files.get_status(self.uri) if is_s3 else _get_local_status(self.uri)
        except (InvalidInput, OSError) as error:
            raise Unavailable(f"a worker cannot read {self.uri}: {error}") from error
        if (size, modified_ns) != (self.size, self.modified_ns):
            raise Unavailable(f"{self.uri} has changed since the add started, or differs between nodes")

    @property
    def is_gzip(self) -> bool:
        return self.relative_path.lower().endswith(".gz")

    @property
    def estimated_size(self) -> int:
        """Its size once decompressed."""
        return self.size * (_TYPICAL_GZIP_RATIO if self.is_gzip else 1)

    @property
    def suffix(self) -> str:
        """The last suffix other than `.gz`, in lower case."""
        return os.path.splitext(self._uncompressed_path)[1].lower()  # noqa: PTH122 (10× faster than pathlib)

    @property
    def name(self) -> str:
        """The relative path without its suffix, from which graph ids are derived."""
        path = self._uncompressed_path
        return path.rpartition(".")[0] if self.suffix[1:2].isalpha() else path

    @property
    def _uncompressed_path(self) -> str:
        return self.relative_path[:-3] if self.is_gzip else self.relative_path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_raw() as raw:
            if self.text_range:
                raw.seek(self.text_range.start)
                yield io.BytesIO(raw.read(self.text_range.stop - self.text_range.start))
            else:
                yield io.BufferedReader(_BoundedGzipReader(raw, self.size)) if self.is_gzip else raw

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the file as text with universal newlines. A decoding error is reported with its line."""
        try:
            with self._open_decoder("strict") as stream:
                yield stream
        except UnicodeDecodeError:
            encoding = (self.encoding or "utf-8").removesuffix("-sig").upper()
            raise self._build_encoding_error(
                self._find_undecodable_line(), f"is not valid {encoding}"
            ) from None

    def check_text(self, text: str, first_line: int = 1) -> None:
        """Reject NUL characters, which UTF-16 without a byte order mark has when it is decoded as UTF-8."""
        if "\0" in text:
            line_number = first_line + text.count("\n", 0, text.index("\0"))
            raise self._build_encoding_error(line_number, "has a NUL character")

    def _build_encoding_error(self, line_number: int, problem: str) -> InvalidInput:
        return InvalidInput(
            f"{self.origin}, line {line_number}: the text {problem}; "
            "pass --encoding with the file's encoding, such as cp1252 or utf-16"
        )

    @contextmanager
    def _open_decoder(self, errors: str) -> Iterator[IO[str]]:
        encoding = (self.encoding or "utf-8-sig") if self.starts_at_head else "utf-8"
        with self.open() as stream, io.TextIOWrapper(stream, encoding, errors) as text:
            yield text

    def _find_undecodable_line(self) -> int:
        line_number = 1
        with suppress(UnicodeError), self._open_decoder("replace") as stream:
            while block := stream.read(BLOCK_BYTES):
                valid, replacement, _ = block.partition("\ufffd")
                line_number += valid.count("\n")
                if replacement:
                    break
        return line_number

    def read_bytes(self) -> bytes:
        """Return the content of a file that is a single record."""
        check_record_size(0 if self.text_range else self.size)
        blocks, size = [], 0
        with self.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                blocks.append(block)
                check_record_size(size := size + len(block))
        return b"".join(blocks)

    def read_text(self) -> str:
        """Return the text of a file that is a single record."""
        in_memory = replace(self, relative_path="", open_raw=partial(io.BytesIO, self.read_bytes()))
        with in_memory.open_text() as stream:
            text = stream.read()
        self.check_text(text)
        return text

    def read_utf8(self) -> bytes:
        """Return `read_text` as UTF-8, without decoding content that it would leave unchanged."""
        content = b"" if self.encoding else self.read_bytes()
        is_plain = content and content.isascii() and b"\r" not in content and b"\0" not in content
        return content if is_plain else self.read_text().encode()

    def copy_to_memory(self) -> File:
        """Return a picklable copy that holds the file's content."""
        with self.open_raw() as raw:
            return replace(self, open_raw=partial(io.BytesIO, raw.read()), uri=None)


class _BoundedGzipReader(io.RawIOBase):
    """A gzip stream that enforces the compression ratio as it reads: the declared size is unreliable."""

    def __init__(self, compressed: IO[bytes], compressed_size: int) -> None:
        self._stream, self._compressed_size = gzip.GzipFile(fileobj=compressed), compressed_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        check_compression_ratio(self._stream.tell(), self._compressed_size)
        return self._stream.readinto(buffer)


def _open_local_file(path: str) -> IO[bytes]:
    return open(path, "rb")  # noqa: PTH123 (pathlib is several times slower)


def _get_local_status(path: str) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns


def check_record_size(size: int) -> None:
    """Raise `LimitExceeded` if a record of `size` bytes is too large to hold in memory."""
    if size > MAX_RECORD_BYTES:
        raise LimitExceeded(f"a record or document exceeds the limit of {MAX_RECORD_BYTES >> 20} MiB")


def check_compression_ratio(size: int, compressed_size: int) -> None:
    if size > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed_size):
        raise LimitExceeded(
            f"the file decompresses to more than {MAX_COMPRESSION_RATIO} times its size; decompress it first"
        )
