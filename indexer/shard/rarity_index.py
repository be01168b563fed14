"""An inverted index from colour keys to rows, which finds the rows at the least rarity distance.

A search reads the posting lists of the query's rarest keys, up to a budget. These have most of its weight,
so the long lists of common keys are rarely read. A row is assumed to share the same fraction of their weight.
"""

import math
from collections.abc import Sequence

import numpy as np

from indexer.embedding.rarity import KEY_COUNT, RARITY_DEPTH, get_colour_key
from indexer.geometry.simd import prefetch
from indexer.graph.batch import Ragged
from indexer.kernels import Array, compute_offsets, count_set_bits, inlined_kernel, int64, kernel
from indexer.shard.shortlist import ROW_BITS, ROW_MASK, FilteredIndex, pack_entry, select_nearest

# Sums of weights are halved in a row's score, and divided by 8 in a posting, to fit 16 and 14 bits.
_SCORE_SHIFT, _POSTING_SHIFT = 1, 3
_POSTINGS_PER_KEY = 1.0  # times the square root of the number of rows
_LEVEL_COUNT = 512  # of the histogram of similarities


def build_rarity_index(vectors: Ragged, colour_weights: Array) -> dict[str, Array]:
    """Return the postings of each key that occurs: uint32 with a row, and above it the row's weight.

    A key's list has the rank of its bit in `key_bits`. `key_ranks` counts the bits before each word.
    """
    if not len(colour_weights):
        return {}
    counts, row_weights = _count_postings(*vectors, colour_weights)
    key_bits = np.packbits(counts > 0, bitorder="little").view(np.int64)
    return {
        "key_bits": key_bits,
        "key_ranks": compute_offsets(np.bitwise_count(key_bits.view(np.uint64))).astype(np.int32),
        "offsets": compute_offsets(counts[counts > 0]).astype(np.int32),
        "postings": _fill_postings(*vectors, compute_offsets(counts), row_weights),
    }


def search_rarity_indexes(
    indexes: Sequence[FilteredIndex], records: Array, colour_weights: Array, size: int
) -> Array:
    """Return a shortlist of up to `size` selected rows, estimated by rarity distance from `records`.

    Rows that share none of the keys that it reads are left out.
    """
    keys, ranges = _list_keys(records, len(indexes))
    row_count = selected_count = max_row_count = 0
    for source, (arrays, mask, count) in enumerate(indexes):
        _find_ranges(arrays["key_bits"], arrays["key_ranks"], arrays["offsets"], keys, ranges[source])
        row_count, selected_count, max_row_count = (
            row_count + len(mask),
            selected_count + count,
            max(max_row_count, len(mask)),
        )
    budget = (
        max(_POSTINGS_PER_KEY * len(keys) * math.sqrt(selected_count), 10 * size) * row_count / selected_count
    )
    ranges, weights, posting_count, query_weight = _select_keys(ranges, keys, colour_weights, budget)
    entries, count = np.empty(posting_count, np.int64), 0
    scores, histogram = np.zeros(max_row_count, np.uint16), np.zeros(_LEVEL_COUNT + 1, np.int32)
    for source, (arrays, mask, _) in enumerate(indexes):
        starts, stops = ranges[source, 0], ranges[source, 1]
        postings = arrays.get_ranges("postings", starts, stops)
        scale = query_weight / _add_scores(postings, starts, stops, weights, scores)
        count = _collect_entries(
            postings,
            starts,
            stops,
            scores,
            scale,
            query_weight,
            mask,
            source,
            size,
            histogram,
            entries,
            count,
        )
    return select_nearest(entries[:count], size)


@kernel
def _count_postings(offsets: Array, records: Array, colour_weights: Array) -> tuple[Array, Array]:
    """Return the number of rows that have each key, and the weight of each row's distinct keys."""
    counts, last_rows = np.zeros(KEY_COUNT, np.int32), np.full(KEY_COUNT, -1, np.int32)
    row_weights = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(row_weights)):
        for node in range(offsets[row], offsets[row + 1]):
            for depth in range(RARITY_DEPTH):
                key = get_colour_key(records[node].colours, depth)
                is_new, last_rows[key] = last_rows[key] != row, row
                counts[key] += is_new
                row_weights[row] += is_new * colour_weights[key]
    return counts, row_weights


@kernel
def _fill_postings(offsets: Array, records: Array, cursors: Array, row_weights: Array) -> Array:
    postings, last_rows = np.empty(cursors[-1], np.uint32), np.full(KEY_COUNT, -1, np.int32)
    for row in range(len(row_weights)):
        posting = -(-row_weights[row] >> _POSTING_SHIFT) << ROW_BITS | row
        for node in range(offsets[row], offsets[row + 1]):
            for depth in range(RARITY_DEPTH):
                key = get_colour_key(records[node].colours, depth)
                cursors[key] += last_rows[key] != row
                postings[cursors[key] - 1], last_rows[key] = posting, row
    return postings


@kernel
def _list_keys(records: Array, segment_count: int) -> tuple[Array, Array]:
    """Return a graph's distinct keys, and room for the start and stop of each in each segment."""
    keys, count = np.empty(RARITY_DEPTH * len(records), np.int64), 0
    for depth in range(RARITY_DEPTH):
        first = count
        for node in range(len(records)):
            keys[count], repeats = get_colour_key(records[node].colours, depth), 0
            for i in range(first, count):
                repeats += keys[i] == keys[count]
            count += repeats == 0
    return keys[:count], np.zeros((segment_count, 2, count), np.int64)


@kernel
def _find_ranges(key_bits: Array, key_ranks: Array, offsets: Array, keys: Array, ranges: Array) -> None:
    for i, key in enumerate(keys):
        word, bit = key_bits[key >> 6], key & 63
        rank = key_ranks[key >> 6] + count_set_bits(word & ~(-1 << bit))
        ranges[0, i], ranges[1, i] = offsets[rank], offsets[rank + (word >> bit & 1)]


@kernel
def _select_keys(
    ranges: Array, keys: Array, colour_weights: Array, budget: float
) -> tuple[Array, Array, int, int]:
    """Take keys, rarest first, until their postings exceed `budget`.

    Return their ranges and weights, the number of their postings, and the weight of all the keys.
    """
    lengths, query_weight = np.zeros(len(keys), np.int64), 0
    for i in range(len(keys)):
        query_weight += int(colour_weights[keys[i]])
        for source in range(len(ranges)):
            lengths[i] += ranges[source, 1, i] - ranges[source, 0, i]
    selected, weights, posting_count = np.zeros_like(ranges), np.zeros(len(keys), np.uint16), 0
    for rank in range(len(keys)):
        if posting_count > budget:
            break
        i = int(lengths.argmin())
        posting_count, lengths[i] = posting_count + int(lengths[i]), 1 << 62
        weights[rank] = -(-np.int64(colour_weights[keys[i]]) >> _SCORE_SHIFT)
        for source in range(len(ranges)):
            selected[source, 0, rank], selected[source, 1, rank] = ranges[source, 0, i], ranges[source, 1, i]
    # Rounded as in a posting, so that a copy is at 0.
    return selected, weights, posting_count, -(-query_weight >> _POSTING_SHIFT) << _POSTING_SHIFT


@kernel
def _add_scores(postings: Array, starts: Array, stops: Array, weights: Array, scores: Array) -> int:
    """Add each key's weight to the scores of its rows. Return the sum of the weights, or at least 1."""
    for start in starts:
        prefetch(postings, start)
    total = 0
    for i in range(len(starts)):
        weight = weights[i]
        total += weight
        for posting in postings[starts[i] : stops[i]]:
            scores[np.uint32(posting & ROW_MASK)] += weight
    return max(total, 1)


@kernel
def _collect_entries(
    postings: Array,
    starts: Array,
    stops: Array,
    scores: Array,
    scale: float,
    query_weight: int,
    mask: Array,
    source: int,
    size: int,
    histogram: Array,
    entries: Array,
    count: int,
) -> int:
    """Append the rows that may be among the `size` most similar, reset `scores`, and return the new count.

    `scale` turns a score into a weight. `histogram` counts the similarities so far, which gives a threshold.
    """
    level, above = _raise_level(histogram, int64(0), count, size)
    for i in range(len(starts)):
        min_score = int(level * query_weight / (_LEVEL_COUNT * scale))  # the union is at least the query
        for posting in postings[starts[i] : stops[i]]:
            row = np.uint32(posting & ROW_MASK)
            score, scores[row] = scores[row], 0
            if score <= min_score:
                continue
            row_weight = np.int64(posting) >> ROW_BITS << _POSTING_SHIFT
            intersection = min(score * scale, row_weight)
            union = query_weight + row_weight - intersection
            if intersection * _LEVEL_COUNT > level * union and mask[row]:
                similarity = min(intersection / union, 1.0)
                entries[count], count = pack_entry(1 - similarity, source, int(row)), count + 1
                histogram[max(int(similarity * _LEVEL_COUNT), level)] += 1
                level, above = _raise_level(histogram, level, above + 1, size)
    return count


@inlined_kernel
def _raise_level(histogram: Array, level: int, above: int, size: int) -> tuple[int, int]:
    """Return the highest level with at least `size` entries at or above it, and their number."""
    while above - histogram[level] >= size:
        level, above = level + 1, above - histogram[level]
    return level, above
