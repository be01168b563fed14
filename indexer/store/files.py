"""Immutable files, whose names hold the job that wrote them and their CRC-32."""

import re
import secrets
import zlib
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from indexer.errors import Damaged
from indexer.store.location import PRIVATE_DIRECTORY, Location

STRIPE_DIRECTORY = ""
SEGMENT_DIRECTORY = f"{PRIVATE_DIRECTORY}/segments"
FILE_NAME = re.compile(r"part-(?P<job>[0-9a-f]+)-[0-9a-f]+-(?P<checksum>[0-9a-f]{8})\.[a-z_]+")

_MAX_WHOLE_READ_BYTES = 1 << 16


class StoredFile(NamedTuple):
    name: str
    size: int

    @property
    def checksum(self) -> int:
        return int(self.name.rpartition(".")[0][-8:], 16)


class FileWriter:
    """Writes the files of one task. They are part of the collection only once a commit lists them."""

    def __init__(self, location: Location, job_name: str) -> None:
        self.location, self.job_name = location, job_name
        self.file_names: list[str] = []

    def write(self, directory: str, suffix: str, checksum: int, *chunks: Any) -> StoredFile:
        name = f"{directory}/part-{self.job_name}-{secrets.token_hex(6)}-{checksum:08x}.{suffix}".lstrip("/")
        self.file_names.append(name)
        self.location.write_unsynced(name, *chunks)
        return StoredFile(name, sum(memoryview(chunk).nbytes for chunk in chunks))

    def write_parquet(
        self, directory: str, table: pa.Table, uncompressed: Collection[str], dictionary: Collection[str]
    ) -> StoredFile:
        """Write a table. `uncompressed` and `dictionary` name the columns that are encoded so."""
        leaves = {field.name: _get_leaf_path(field) for field in table.schema}
        sink = pa.BufferOutputStream()
        pq.write_table(
            table,
            sink,
            compression={leaf: "none" if name in uncompressed else "lz4" for name, leaf in leaves.items()},
            use_dictionary=[leaf for name, leaf in leaves.items() if name in dictionary],
            dictionary_pagesize_limit=1 << 26,
            write_batch_size=1 << 16,
            write_statistics=["id", "nodes", "edges"],
            write_page_checksum=True,
            store_schema=False,
        )
        content = sink.getvalue()
        return self.write(directory, "parquet", zlib.crc32(content), content)

    def sync_files(self) -> None:
        """Make the files' contents durable. Syncing after all are written lets the system merge the work."""
        for name in self.file_names:
            self.location.sync(name)


def read_parquet(
    location: Location, file: StoredFile, columns: Sequence[str] | None = None, dictionary: Sequence[str] = ()
) -> pa.Table:
    """Return those of `columns` that the file has. The list columns in `dictionary` stay encoded."""
    if is_read_whole := columns is None or file.size <= _MAX_WHOLE_READ_BYTES:
        content = verify_file(location, file)
    else:
        verify_once(location, file)
    with pa.BufferReader(content) if is_read_whole else location.open(file.name) as source:
        try:
            leaves = [f"{name}.list.element" for name in dictionary] or None
            reader = pq.ParquetFile(
                source,
                read_dictionary=leaves,
                page_checksum_verification=not is_read_whole,
                pre_buffer=not (is_read_whole or location.is_local),
            )
            return reader.read(columns, use_threads=False)
        except pa.ArrowException, OSError:
            verify_file(location, file)
            raise


def verify_file(location: Location, file: StoredFile) -> pa.Buffer:
    """Return a whole file, or raise `Damaged` unless it has the size and checksum it was written with."""
    content = location.read(file.name)
    if content.size != file.size:
        raise Damaged(
            f"{location}/{file.name} is damaged: it has {content.size:,} bytes, expected {file.size:,}"
        )
    if zlib.crc32(content) != file.checksum:
        raise Damaged(f"{location}/{file.name} is damaged: checksum mismatch")
    return content


def verify_once(location: Location, file: StoredFile) -> None:
    """Verify a file before its first use. Parquet's own checksums cover neither headers nor the footer."""
    status = location.stat(file.name)
    _verify_revision(location, file, status.size, status.mtime_ns)


@lru_cache(maxsize=1 << 15)
def _verify_revision(location: Location, file: StoredFile, _size: int | None, _mtime: int | None) -> None:
    verify_file(location, file)


def _get_leaf_path(field: pa.Field) -> str:
    return f"{field.name}.list.element" if pa.types.is_list(field.type) else str(field.name)
