"""Graph ids as Arrow arrays and as hashes."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.kernels import Array, kernel, mix_hash


def build_id_array(ids: Iterable[str]) -> pa.Array:
    """Validate a user's ids. A single string is one id."""
    try:
        array = pa.array([ids] if isinstance(ids, str) else list(ids), pa.string())
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise InvalidInput(f"ids must be text: {error}") from error
    return array.drop_null()


def hash_ids(ids: pa.Array) -> Array:
    """Return a 64-bit hash of each id, the same in every process."""
    if not len(ids):
        return np.empty(0, np.int64)
    _, offsets, text = ids.cast(pa.large_binary()).buffers()
    bounds = np.frombuffer(offsets, np.int64)[ids.offset : ids.offset + len(ids) + 1]
    return _hash_strings(bounds.copy(), np.frombuffer(text, np.uint8).copy())


@kernel
def _hash_strings(offsets: Array, text: Array) -> Array:
    hashes = np.zeros(len(offsets) - 1, np.int64)
    for i in range(len(hashes)):
        for position in range(offsets[i], offsets[i + 1]):
            hashes[i] = mix_hash(hashes[i], text[position])
    return hashes
