import numpy as np
import pytest

from indexer.shard.shortlist import ROW_BITS, ROW_MASK, FilteredIndex, get_estimates, get_positions
from indexer.shard.signature_index import (
    build_signature_index,
    find_copies,
    search_signature_indexes,
)
from indexer.store.array_files import Arrays

OFFSETS = np.array([0, 30_000, 38_000, 39_999, 40_000])
RANDOM = np.random.default_rng(0)
POINTS = (RANDOM.normal(size=(40_020, 6)) @ RANDOM.normal(size=(6, 32))).astype(np.float32)
QUERIES, SIGNATURES, HASHES = POINTS[:20], POINTS[20:], np.arange(40_000) % 1_000 * 2
SEGMENTS = list(map(slice, OFFSETS[:-1], OFFSETS[1:], strict=True))
MASKS = {
    "all": np.ones(40_000, bool),
    "most": RANDOM.random(40_000) < 0.7,
    "few": RANDOM.random(40_000) < 0.01,
    "one region": SIGNATURES[:, 0] > 1,
}


@pytest.fixture(scope="module")
def segment_arrays():
    return [Arrays(build_signature_index(SIGNATURES[rows], HASHES[rows])) for rows in SEGMENTS]


def filter_indexes(segment_arrays, mask):
    pairs = zip(segment_arrays, SEGMENTS, strict=True)
    return [FilteredIndex(arrays, mask[rows], int(mask[rows].sum())) for arrays, rows in pairs]


def to_rows(positions):
    return OFFSETS[positions >> ROW_BITS] + (positions & ROW_MASK)


@pytest.mark.parametrize("mask_name", MASKS)
def test_a_search_finds_the_nearest_selected_rows_of_all_segments(segment_arrays, mask_name):
    mask, found_count = MASKS[mask_name], 0
    for query in QUERIES:
        entries = search_signature_indexes(filter_indexes(segment_arrays, mask), query, 20)
        rows = to_rows(get_positions(entries))
        distances = np.where(mask, np.linalg.norm(SIGNATURES - query, axis=1), np.inf)
        assert len(set(rows)) == 20
        assert get_estimates(entries) == pytest.approx(distances[rows], abs=0.3)
        found_count += np.isin(distances.argsort()[:10], rows).sum()
    assert found_count >= 190


@pytest.mark.parametrize("canonical_hash", [-1, 0, 7, 1_998, 2_000])
def test_copies_are_the_selected_rows_with_a_hash(segment_arrays, canonical_hash):
    positions = find_copies(filter_indexes(segment_arrays, MASKS["most"]), canonical_hash)
    assert to_rows(positions).tolist() == np.flatnonzero(MASKS["most"] & (canonical_hash == HASHES)).tolist()
