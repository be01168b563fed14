"""Which rows a fast search compares with the query."""

import math

import numpy as np

from indexer.geometry.divergence_estimates import DivergenceEstimator
from indexer.kernels import Array
from indexer.query.methods import Divergence
from indexer.query.shard_search import ShardSearch, split_into_slices
from indexer.shard.rarity_index import search_rarity_indexes
from indexer.shard.segment_reader import RestrictedSegment
from indexer.shard.shortlist import (
    FilteredIndex,
    get_estimates,
    get_positions,
    pack_positions,
    split_positions,
)
from indexer.shard.signature_index import (
    estimate_signature_distances,
    find_copies,
    probe_signature_indexes,
    search_signature_indexes,
)
from indexer.shard.structures import RARITY_INDEX, SIGNATURE_INDEX, Structure

_MAX_RARITY_FRACTION = 0.84
"""A row is ruled out if its estimated rarity term is above this fraction of the k-th distance."""
_MIN_RARITY_LIMIT = 0.05  # below this, estimates are too coarse to tell the nearest rows apart
_MAX_DECISIVE_RARITY = 0.8  # if the k-th least is above this, the rarity term alone rules out few rows
_ASSIGNMENT_PER_SIGNATURE = 0.5  # the typical ratio of the two distances
_RANK_MARGIN = 5
"""A search goes on until it has compared this many times as many rows as it took to find its hits."""
_NARROWED_RANK_MARGIN = 4  # a method's own estimates rank better than signatures
_MAX_SHORTLIST_GROWTH = 4
_ESTIMATES_PER_STEP = 4_096


def search_shortlist(search: ShardSearch, node_count: int, graph_count: int) -> None:
    """Compare the rows that suit the method and a query of `node_count` nodes, in one shard of a collection
    of `graph_count` graphs."""
    method = search.method
    if isinstance(method, Divergence):
        _search_by_divergence_estimates(search, method)
    elif (total_size := method.get_shortlist_size(node_count, graph_count)) is None:
        search.compare_all()
    else:
        # More than in proportion to the shard's rows, as similar graphs tend to be added together.
        fraction = min(sum(selection.range_size for selection in search.selections) / graph_count, 1)
        size = max(math.ceil(total_size * math.sqrt(fraction)), 2 * search.k)
        if method.has_adaptive_shortlist and _count_selected_rows(search) > size:
            if not (search.queries.frame.distance_weights[1] and _search_by_rarity(search)):
                _search_by_signature_adaptively(search, size)
        else:
            _search_by_signature(search, size)


def _search_by_signature(search: ShardSearch, size: int) -> None:
    """Compare the `size` rows with the nearest signatures, or those of them that the method keeps."""
    indexes = _get_indexes(search, SIGNATURE_INDEX)
    _compare_copies(search, indexes)
    positions = get_positions(
        search_signature_indexes(indexes, search.queries.signatures[search.query_index], size)
    )
    narrowed = []
    for source, _, rows in split_positions(positions):
        stored = RestrictedSegment(search.selections[source].segment, rows)
        kept_rows = search.method.narrow_shortlist(search.queries, search.query_index, stored, rows)
        narrowed.append(pack_positions(source, kept_rows))
    if sum(map(len, narrowed)) == len(positions):
        search.compare(np.concatenate(narrowed))
    else:  # each segment's rows are ranked, so interleaving them approximates one ranking
        order = np.concatenate([np.linspace(0, 1, len(part)) for part in narrowed]).argsort(kind="stable")
        _compare_until_stable(
            search, np.concatenate(narrowed)[order], 100 + 5 * search.k, _NARROWED_RANK_MARGIN
        )


def _search_by_signature_adaptively(search: ShardSearch, size: int) -> None:
    """Compare rows in order of signature distance, for as long as hits keep appearing among them."""
    indexes, signature = _get_indexes(search, SIGNATURE_INDEX), search.queries.signatures[search.query_index]
    earlier_hits, target_count = search.get_hit_positions(), 100 + 5 * search.k
    _compare_copies(search, indexes)
    for list_size in size, _MAX_SHORTLIST_GROWTH * size:
        positions = get_positions(search_signature_indexes(indexes, signature, list_size))
        target_count = _compare_until_stable(
            search, positions[~np.isin(positions, list(earlier_hits))], target_count
        )
        if target_count <= 2 * list_size or len(positions) < list_size:
            return


def _search_by_rarity(search: ShardSearch) -> bool:
    """Compare the rows at the least rarity distances. Return whether no other row is likely to be a hit."""
    frame, k, size = search.queries.frame, search.k, 300 + 10 * search.k
    assignment_weight, rarity_weight, _ = frame.distance_weights.tolist()
    records, signature = (
        search.queries.vectors.get_values(search.query_index),
        search.queries.signatures[search.query_index],
    )
    entries = search_rarity_indexes(_get_indexes(search, RARITY_INDEX), records, frame.colour_weights, size)
    if len(entries) < k:
        return False
    positions, rarities = get_positions(entries), get_estimates(entries)
    max_rarity = rarities[-1] if len(entries) == size else 1

    def get_rarity_limit() -> float:
        return float(_MAX_RARITY_FRACTION * search.cutoff / rarity_weight)

    if rarities[k - 1] < _MAX_DECISIVE_RARITY:
        search.compare(positions[: (first_count := 10 + 3 * k)])
        if _MIN_RARITY_LIMIT < get_rarity_limit() < max_rarity:
            search.compare(positions[first_count : rarities.searchsorted(get_rarity_limit())])
            return True
    indexes = _get_indexes(search, SIGNATURE_INDEX)
    estimates = estimate_signature_distances(indexes, signature, positions)
    estimates = assignment_weight * _ASSIGNMENT_PER_SIGNATURE * estimates + rarity_weight * rarities
    if _compare_until_stable(search, positions[estimates.argsort()], 10 + 4 * k) > size:
        return False
    if get_rarity_limit() < max_rarity:
        return get_rarity_limit() > _MIN_RARITY_LIMIT
    # The rarity term cannot rule out the other rows, so test whether the nearest signatures add a hit.
    hits = search.get_hit_positions()
    _compare_copies(search, indexes)
    search.compare(get_positions(probe_signature_indexes(indexes, signature, 2 * k)))
    return search.get_hit_positions() == hits and len(hits) >= k


def _compare_until_stable(
    search: ShardSearch, positions: Array, target_count: int, margin: int = _RANK_MARGIN
) -> int:
    """Compare the first `target_count` positions, and more if hits come late. Return how many are needed."""
    distances = np.empty(0)
    while len(distances) < min(0.8 * target_count, len(positions)):
        distances = np.concatenate([distances, search.compare(positions[len(distances) : target_count])])
        [ranks] = (distances <= search.cutoff).nonzero()
        # The last tenth of many hits are outliers, which a longer list would add few to.
        target_count = margin * int(ranks[-1 - (len(ranks) - 1) // 10]) if len(ranks) else 0
    return target_count


def _search_by_divergence_estimates(search: ShardSearch, method: Divergence) -> None:
    """Estimate every row's divergence, and compare the least, and all that have no estimate."""
    selected_count = _count_selected_rows(search)
    size = int(method.compared_fraction * selected_count) + 300 + 10 * search.k
    if selected_count <= 2 * size:
        search.compare_all()
        return
    query = method.get_populations(search.queries, np.array([search.query_index])).values
    estimator, positions = DivergenceEstimator(method.name, query), []
    estimates: list[Array] = []
    for source, selection in enumerate(search.selections):
        steps = split_into_slices(selection.row_count, _ESTIMATES_PER_STEP)
        populations = (method.get_tensor_indices(selection.segment, selection.rows[step]) for step in steps)
        estimates += estimator.estimate(selection.segment.coverages.tensors, populations)
        positions.append(pack_positions(source, selection.rows))
    all_estimates = np.concatenate(estimates)
    last = min(int(np.count_nonzero(all_estimates < 0)) + size, selected_count - 1)
    search.compare(np.concatenate(positions)[all_estimates <= np.partition(all_estimates, last)[last]])


def _count_selected_rows(search: ShardSearch) -> int:
    return sum(selection.row_count for selection in search.selections)


def _get_indexes(search: ShardSearch, structure: Structure) -> list[FilteredIndex]:
    return [
        FilteredIndex(selection.segment.get_arrays(structure), selection.mask, selection.row_count)
        for selection in search.selections
    ]


def _compare_copies(search: ShardSearch, indexes: list[FilteredIndex]) -> None:
    """Quantised signatures cannot tell a copy from its near neighbours, nor rank many copies by id."""
    positions = find_copies(indexes, search.queries.canonical_hashes[search.query_index])
    if not search.get_hit_positions().issuperset(positions.tolist()):
        search.compare(positions)
