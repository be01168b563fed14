from itertools import pairwise

import numpy as np
import pytest

from indexer.embedding.rarity import KEY_COUNT, compute_rarity_distances
from indexer.graph.batch import Ragged
from indexer.kernels import compute_offsets
from indexer.matching.assignment import MAX_NODE_RECORDS, NODE_RECORD
from indexer.shard.rarity_index import build_rarity_index, search_rarity_indexes
from indexer.shard.shortlist import ROW_BITS, ROW_MASK, FilteredIndex, get_estimates, get_positions
from indexer.store.array_files import Arrays

SEGMENT_OFFSETS = np.array([0, 200, 299, 300])


def generate_vectors(sizes, colour_count, random):
    records = np.zeros(sum(sizes), NODE_RECORD)
    palette = np.concatenate([[0, 63, 64, 0xFFFF], random.integers(1 << 16, size=colour_count)]).astype(
        np.uint16
    )
    records["colours"] = random.choice(palette, (len(records), 4)).view(np.uint64)[:, 0]
    return Ragged(compute_offsets(sizes), records)


def search_segments(vectors, weights, mask, query, size):
    indexes = []
    for start, stop in pairwise(SEGMENT_OFFSETS):
        arrays = Arrays(
            build_rarity_index(Ragged(vectors.offsets[start : stop + 1], vectors.values), weights)
        )
        indexes.append(FilteredIndex(arrays, mask[start:stop], int(mask[start:stop].sum())))
    entries = search_rarity_indexes(indexes, query, weights, size)
    positions = get_positions(entries)
    return SEGMENT_OFFSETS[positions >> ROW_BITS] + (positions & ROW_MASK), get_estimates(entries)


@pytest.mark.parametrize("size", [20, 1_000])
@pytest.mark.parametrize(
    ("max_nodes", "colour_count", "min_weight"), [(12, 300, 50), (MAX_NODE_RECORDS, 9_000, 255)]
)
def test_estimates_are_the_least_rarity_distances_of_the_selected_rows(
    max_nodes, colour_count, min_weight, size
):
    random = np.random.default_rng(0)
    vectors = generate_vectors([max_nodes, *random.integers(max_nodes, size=299)], colour_count, random)
    weights, mask = random.integers(min_weight, 256, KEY_COUNT).astype(np.uint8), np.arange(300) % 5 != 1
    query = vectors.get_values(0)
    expected = np.where(mask, compute_rarity_distances(query, vectors, np.arange(300), weights), 1)
    rows, estimates = search_segments(vectors, weights, mask, query, size)
    assert len(set(rows)) == len(rows) == min(size, np.count_nonzero(expected < 1))
    assert estimates == pytest.approx(expected[rows], abs=0.004)
    assert estimates == pytest.approx(np.sort(expected)[: len(rows)], abs=0.004)


def test_a_copy_is_estimated_at_zero_although_common_keys_are_skipped():
    random = np.random.default_rng(0)
    vectors = generate_vectors([20] * 300, 20, random)
    weights = random.integers(1, 256, KEY_COUNT).astype(np.uint8)
    rows, estimates = search_segments(vectors, weights, np.ones(300, bool), vectors.get_values(250), 20)
    assert estimates[rows == 250] == pytest.approx([0], abs=1e-6)


def test_a_query_without_nodes_has_no_candidates():
    vectors = generate_vectors([3] * 300, 20, np.random.default_rng(0))
    rows, _ = search_segments(
        vectors, np.ones(KEY_COUNT, np.uint8), np.ones(300, bool), vectors.values[:0], 20
    )
    assert not len(rows)
