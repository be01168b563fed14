"""Small files that carry their own checksum."""

import zlib
from typing import Any

import pyarrow as pa

from indexer.errors import Damaged
from indexer.store.location import Location


def add_checksum(content: Any) -> bytes:
    return b"%08x%s" % (zlib.crc32(content), memoryview(content))


def read_checksummed(location: Location, name: str) -> pa.Buffer:
    """Return what was passed to `add_checksum`."""
    content = location.read(name)
    if content.size < 8 or bytes(content[:8]) != b"%08x" % zlib.crc32(content[8:]):
        raise Damaged(f"{location}/{name} is damaged: checksum mismatch")
    return content[8:]
