"""Hash tables with 128-bit keys: deduplication within a batch, and a cache between batches."""

import threading
from collections.abc import Callable

import numpy as np

from indexer.kernels import Array, kernel

_NEXT_SERIAL, _KEY, _VALUE = 0, 1, 3  # field offsets in a ring buffer entry


class RowCache:
    """A thread-safe cache of the last `capacity` computed rows, each of `width` int64.

    Entries lie in a ring buffer and have serial numbers from 1. Each holds the serial number of the next
    older entry in its bucket, so a chain ends at the first overwritten entry. Pages are allocated on use.
    """

    def __init__(self, capacity: int, width: int) -> None:
        self._shape = (capacity, _VALUE + width)
        self._lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._ring = np.empty(self._shape, np.int64)
            self._bucket_heads = np.zeros(1 << (self._shape[0].bit_length() - 1), np.int64)
            self._insert_count = 0

    def get_or_compute(self, keys: Array, compute: Callable[[Array], Array]) -> Array:
        """Return a row of int64 for each key (n, 2). `compute` gets the indices of the missing keys."""
        with self._lock:
            rows, missing = _find_rows(self._ring, self._bucket_heads, self._insert_count, keys)
        if len(missing):
            rows[missing] = compute(missing)  # unlocked: at worst, two threads compute one row
            with self._lock:
                self._insert_count = _insert_rows(
                    self._ring, self._bucket_heads, self._insert_count, keys, rows, missing
                )
        return rows


@kernel
def deduplicate_keys(keys: Array) -> tuple[Array, Array]:
    """Return the first index of each unique key (n, 2), and each key's index among the unique ones."""
    mask = 1
    while mask < 2 * len(keys):
        mask += mask + 1
    table, inverse = np.zeros(mask + 1, np.int32), np.empty(len(keys), np.int32)
    first_indices, unique_count = np.empty(len(keys), np.int64), 0
    for k in range(len(keys)):
        slot = keys[k, 0] & mask
        while table[slot]:
            first = first_indices[table[slot] - 1]
            if keys[first, 0] == keys[k, 0] and keys[first, 1] == keys[k, 1]:
                break
            slot = (slot + 1) & mask
        else:
            first_indices[unique_count], unique_count = k, unique_count + 1
            table[slot] = unique_count
        inverse[k] = table[slot] - 1
    return first_indices[:unique_count], inverse


@kernel
def _find_rows(ring: Array, bucket_heads: Array, insert_count: int, keys: Array) -> tuple[Array, Array]:
    rows = np.empty((len(keys), ring.shape[1] - _VALUE), np.int64)
    missing, miss_count = np.empty(len(keys), np.int64), 0
    for k in range(len(keys)):
        serial = bucket_heads[keys[k, 0] & (len(bucket_heads) - 1)]
        while serial > max(insert_count - len(ring), 0):
            entry = serial % len(ring)
            if ring[entry, _KEY] == keys[k, 0] and ring[entry, _KEY + 1] == keys[k, 1]:
                for i in range(rows.shape[1]):
                    rows[k, i] = ring[entry, _VALUE + i]
                break
            serial = ring[entry, _NEXT_SERIAL]
        else:
            missing[miss_count], miss_count = k, miss_count + 1
    return rows, missing[:miss_count]


@kernel
def _insert_rows(
    ring: Array, bucket_heads: Array, insert_count: int, keys: Array, rows: Array, indices: Array
) -> int:
    for k in indices:
        insert_count += 1
        entry, bucket = insert_count % len(ring), keys[k, 0] & (len(bucket_heads) - 1)
        ring[entry, _NEXT_SERIAL], bucket_heads[bucket] = bucket_heads[bucket], insert_count
        ring[entry, _KEY], ring[entry, _KEY + 1] = keys[k, 0], keys[k, 1]
        for i in range(rows.shape[1]):
            ring[entry, _VALUE + i] = rows[k, i]
    return insert_count
