"""Shortlists: candidate rows of several segments, each packed with its estimated distance into an int64.

From the highest bits, an entry holds the float32 estimate, the index of a selection and a row, so that
sorting entries sorts them by estimate. The last two together are the entry's position.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from indexer.kernels import Array, inlined_kernel
from indexer.store.array_files import Arrays
from indexer.store.segment import MAX_SEGMENT_ROWS

ROW_BITS = (MAX_SEGMENT_ROWS - 1).bit_length()
ROW_MASK = (1 << ROW_BITS) - 1

_POSITION_MASK = (1 << 32) - 1


class FilteredIndex(NamedTuple):
    """A segment's index, and the rows that a search may return."""

    arrays: Arrays
    mask: Array
    selected_count: int


@inlined_kernel
def pack_entry(estimate: float, source: int, row: int) -> int:
    """Return the entry of a row in the selection at index `source`. `estimate` is not negative."""
    return int(np.float32(estimate).view(np.int32)) << 32 | source << ROW_BITS | row


def pack_positions(source: int, rows: Array) -> Array:
    return source << ROW_BITS | rows.astype(np.int64, copy=False)


def split_positions(positions: Array) -> Iterator[tuple[int, Array, Array]]:
    """Yield each source among `positions`, with the ascending indices of its positions, and their rows."""
    sources = positions >> ROW_BITS
    if len(positions) and not sources.any():
        yield 0, np.arange(len(positions)), positions
        return
    order = sources.argsort(kind="stable")
    rows, start = positions[order] & ROW_MASK, 0
    for source, count in enumerate(np.bincount(sources).tolist()):
        if count:
            yield source, order[start : start + count], rows[start : start + count]
        start += count


def get_positions(entries: Array) -> Array:
    return entries & _POSITION_MASK


def get_estimates(entries: Array) -> Array:
    return (entries >> 32).astype(np.int32).view(np.float32)


def select_nearest(entries: Array, size: int) -> Array:
    """Return the `size` entries with the least estimates, sorted. `entries` is reordered."""
    if len(entries) > 2 * size:
        entries.partition(size)
        entries = entries[:size]
    entries.sort()
    return entries[:size]
