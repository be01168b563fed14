"""Files of NumPy arrays that are memory-mapped, and verified a few kilobytes at a time as they are read.

A file holds the arrays, each aligned to a chunk, then a 64-bit checksum of each chunk, a JSON directory and
the offsets of those two. The CRC-32 in the file's name covers everything after the arrays.
"""

import math
import mmap
import os
import struct
import time
import zlib
from collections.abc import Mapping

import numpy as np
import orjson
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from indexer.errors import Damaged
from indexer.kernels import Array, inlined_kernel, kernel
from indexer.store.cache import delete_cached_copy, open_local_file
from indexer.store.files import SEGMENT_DIRECTORY, FileWriter, StoredFile
from indexer.store.location import Location

_CHUNK_BYTES = 4_096
_CHUNK_WORDS = _CHUNK_BYTES // 8
_CHANGE_CHECK_SECONDS = 0.001
# Linux caches a file in units as large as its writes, up to 2 MB, and maps a whole unit for one row.
_WRITE_BYTES = 1 << 16
_TRAILER = struct.Struct("<QQ")


class DamagedArrayFile(Damaged):
    """A mapped file fails its checksum. Its arrays can be rebuilt from Parquet."""


class Arrays:
    """Named arrays in memory."""

    is_damaged = False

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = arrays

    def has_changed(self) -> bool:
        return False

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def get_ranges(self, name: str, starts: Array, stops: Array) -> Array:
        """Return a whole array, of which the caller will read only these ranges of the first axis."""
        return self._arrays[name]


class MappedArrays(Arrays):
    """The arrays of a file. No byte is handed out before its chunk has been verified."""

    def __init__(self, location: Location, file: StoredFile) -> None:
        self._location, self._file = location, file
        with location.translate_read_errors(file.name), open_local_file(location, file) as stream:
            self._local_path, self._status = stream.name, os.fstat(stream.fileno())
            if self._status.st_size != file.size:
                raise self._report_damage(f"it has {self._status.st_size:,} bytes, expected {file.size:,}")
            # Copy-on-write makes the arrays writable; numba would compile again for read-only ones.
            content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY, trackfd=False)
        checksums_start, directory_start = _TRAILER.unpack(content[-_TRAILER.size :])
        if zlib.crc32(memoryview(content)[checksums_start:]) != file.checksum:
            raise self._report_damage()
        directory = orjson.loads(content[directory_start : -_TRAILER.size])
        self._offsets = {name: offset for name, (offset, _, _) in directory.items()}
        self._words = np.frombuffer(content, np.uint64, checksums_start // 8)
        self._checksums = np.frombuffer(content, np.uint64, checksums_start // _CHUNK_BYTES, checksums_start)
        self._is_chunk_verified = np.zeros(len(self._checksums), np.bool_)
        self._verified_names: set[str] = set()
        self._next_check = 0.0 if location.is_local else math.inf
        super().__init__(
            {
                name: np.frombuffer(content, _decode_dtype(dtype), math.prod(shape), offset).reshape(shape)
                for name, (offset, dtype, shape) in directory.items()
            }
        )

    def __getitem__(self, name: str) -> Array:
        if name not in self._verified_names:
            self.get_ranges(name, np.zeros(1, np.int64), np.array([len(self._arrays[name])]))
            self._verified_names.add(name)
        return self._arrays[name]

    def get_ranges(self, name: str, starts: Array, stops: Array) -> Array:
        array = self._arrays[name]
        if name not in self._verified_names and not _verify_ranges(
            self._words,
            self._checksums,
            self._is_chunk_verified,
            self._offsets[name],
            array.strides[0],
            starts.astype(np.int64, copy=False),
            stops.astype(np.int64, copy=False),
        ):
            raise self._report_damage()
        return array

    def has_changed(self) -> bool:
        """Tell whether something wrote to the file. Reading a truncated mapping would kill the process."""
        if (now := time.monotonic()) < self._next_check:
            return False
        try:
            status = os.stat(self._local_path)  # noqa: PTH116
        except OSError:  # clean-up has unlinked it, which leaves the mapping intact
            status = self._status
        if (status.st_size, status.st_mtime_ns) != (self._status.st_size, self._status.st_mtime_ns):
            return True
        self._next_check = now + _CHANGE_CHECK_SECONDS
        return False

    def verify_all(self) -> None:
        for name in self._arrays:
            self[name]

    def _report_damage(self, reason: str = "checksum mismatch") -> DamagedArrayFile:
        self.is_damaged = True
        delete_cached_copy(self._location, self._file.name)  # the original may be intact
        return DamagedArrayFile(f"{self._location}/{self._file.name} is damaged: {reason}")


def write_array_file(writer: FileWriter, suffix: str, arrays: Mapping[str, Array]) -> StoredFile:
    chunks, directory, offset = [], {}, 0
    for name, array in arrays.items():
        directory[name] = offset, dtype_to_descr(array.dtype), array.shape
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        whole_chunks, remainder = np.split(content, [len(content) - len(content) % _CHUNK_BYTES])
        chunks += [whole_chunks, np.pad(remainder, (0, -len(remainder) % _CHUNK_BYTES))]
        offset += len(chunks[-2]) + len(chunks[-1])
    checksums = b"".join(
        _compute_checksums(np.require(chunk.view(np.uint64), None, ["A", "W"])) for chunk in chunks
    )
    footer = checksums + orjson.dumps(directory) + _TRAILER.pack(offset, offset + len(checksums))
    pieces = (chunk[i : i + _WRITE_BYTES] for chunk in chunks for i in range(0, len(chunk), _WRITE_BYTES))
    return writer.write(SEGMENT_DIRECTORY, suffix, zlib.crc32(footer), *pieces, footer)


def _decode_dtype(description: str | list[list[object]]) -> np.dtype:
    """JSON has turned the tuples of a record type's description into lists."""
    if isinstance(description, str):
        return np.dtype(description)
    fields = [(name, kind, *map(tuple, shape)) for name, kind, *shape in description]  # type: ignore[arg-type]
    return descr_to_dtype(fields)  # type: ignore[arg-type]


@inlined_kernel
def _fold_word(state: np.uint64, word: np.uint64) -> np.uint64:
    """A bijection in each argument, so that a change to any one word changes the checksum."""
    state = (state ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return state << np.uint64(29) | state >> np.uint64(35)


@inlined_kernel
def _compute_checksum(words: Array, chunk: int) -> np.uint64:
    a = b = c = d = np.uint64(1)  # four chains hide the multiplier's latency
    for i in range(chunk * _CHUNK_WORDS, (chunk + 1) * _CHUNK_WORDS, 4):
        a, b = _fold_word(a, words[np.uint64(i)]), _fold_word(b, words[np.uint64(i + 1)])
        c, d = _fold_word(c, words[np.uint64(i + 2)]), _fold_word(d, words[np.uint64(i + 3)])
    return _fold_word(_fold_word(_fold_word(_fold_word(np.uint64(0), a), b), c), d)


@kernel
def _compute_checksums(words: Array) -> Array:
    checksums = np.empty(len(words) // _CHUNK_WORDS, np.uint64)
    for chunk in range(len(checksums)):
        checksums[chunk] = _compute_checksum(words, chunk)
    return checksums


@kernel
def _verify_ranges(
    words: Array, checksums: Array, is_verified: Array, offset: int, stride: int, starts: Array, stops: Array
) -> bool:
    for i in range(len(starts)):
        first, last = offset + starts[i] * stride, offset + stops[i] * stride
        for chunk in range(first // _CHUNK_BYTES, (last + _CHUNK_BYTES - 1) // _CHUNK_BYTES):
            if not is_verified[chunk]:
                if _compute_checksum(words, chunk) != checksums[chunk]:
                    return False
                is_verified[chunk] = True
    return True
