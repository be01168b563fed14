"""The similarity join: all pairs of graphs within an edit distance, reduced to a spanning forest.

Graphs that are 0 edits apart have one canonical form, and are joined once, under that form's 64-bit key.
"""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from indexer.errors import LimitExceeded
from indexer.graph.batch import Batch, concatenate_batches
from indexer.graph.graph import Graph
from indexer.identity.definition import Identity
from indexer.identity.digests import canonicalise_completely, digest_canonical_graphs
from indexer.kernels import Array
from indexer.matching.edit.candidates import build_histogram_index, compute_sizes, find_candidates
from indexer.matching.edit.distance import SETTLING_BUDGET, bound_edit_distances, pair_with_rows
from indexer.matching.edit.histograms import compute_histograms
from indexer.progress import raise_if_cancelled
from indexer.query.graph_hashes import read_by_block
from indexer.shard.selection import Selection
from indexer.store.snapshot import Snapshot

_QUERIES_PER_STEP = 32
_MIN_LINKS_TO_REDUCE = 1 << 18


class Link(NamedTuple):
    edits: int
    query_key: int
    """The key of a stored form, or the complement of the key of a form from the other source."""
    stored_key: int


class Forms(NamedTuple):
    """Graphs in a canonical order that depends only on what the edit distance compares."""

    batch: Batch
    keys: Array
    ids: list[str]


class JoinQuery(NamedTuple):
    queries: Forms
    query_rows: Array
    """The queries to join: one for each form."""
    identity: Identity
    max_edits: int
    is_self_join: bool
    where: None = None

    def prepare(self, snapshot: Snapshot) -> JoinQuery:
        return self

    @staticmethod
    def execute(request: JoinQuery, selections: list[Selection]) -> list[Link]:
        links, limit = list[Link](), _MIN_LINKS_TO_REDUCE
        for selection in selections:
            for link in _join_forms(request, read_forms(selection, request.identity)):
                links.append(link)
                if len(links) > limit:
                    links = reduce_links(links)
                    limit = max(limit, 2 * len(links))
        return reduce_links(links)

    def merge(self, responses: list[list[Link]]) -> list[Link]:
        return [link for response in responses for link in response]


def build_forms(graphs: list[Graph], identity: Identity) -> Forms:
    batch = canonicalise_completely(identity.build_batch(graphs))
    keys = np.frombuffer(b"".join(digest_canonical_graphs(batch)), np.int64)[::2]
    return Forms(batch, keys.copy(), [graph.id for graph in graphs])


def concatenate_forms(parts: Iterable[Forms]) -> Forms:
    batches, keys, ids = zip(*parts, strict=True)
    return Forms(concatenate_batches(batches), np.concatenate(keys), [id for part in ids for id in part])


def read_forms(selection: Selection, identity: Identity) -> Forms:
    return concatenate_forms(build_forms(graphs, identity) for graphs in read_by_block(selection))


def split_links(links: Iterable[Link]) -> list[tuple[list[Link], Link]]:
    """Return the minimum spanning tree and the longest link of each connected component.

    Links are totally ordered, so the result is the same however they were divided among calls.
    """
    from scipy.cluster.hierarchy import DisjointSet

    ordered = sorted(set(links))
    components: Any = DisjointSet(key for link in ordered for key in link[1:])
    forest = [link for link in ordered if components.merge(link.query_key, link.stored_key)]
    longest = {components[link.stored_key]: link for link in ordered}
    trees: dict[int, list[Link]] = {root: [] for root in longest}
    for link in forest:
        trees[components[link.stored_key]].append(link)
    return list(zip(trees.values(), longest.values(), strict=True))


def reduce_links(links: Iterable[Link]) -> list[Link]:
    """Return those links that can be in the result of `split_links`, whatever links are added."""
    return [link for tree, longest in split_links(links) for link in {*tree, longest}]


def _join_forms(request: JoinQuery, stored: Forms) -> Iterator[Link]:
    queries, max_edits = request.queries, request.max_edits
    query_keys = queries.keys if request.is_self_join else ~queries.keys
    for pairs in _generate_candidates(request, stored):
        lower, upper = bound_edit_distances(queries.batch, stored.batch, pairs, 0, max_edits, SETTLING_BUDGET)
        if len(unsettled := pairs[(lower <= max_edits) & (lower < upper)]):
            raise LimitExceeded(
                f"the edit distance between graph {queries.ids[unsettled[0, 0]]!r} and graph "
                f"{stored.ids[unsettled[0, 1]]!r} was not settled within the work limit; lower max_edits"
            )
        is_link = upper <= max_edits
        columns = (
            upper[is_link].astype(np.int64),
            query_keys[pairs[is_link, 0]],
            stored.keys[pairs[is_link, 1]],
        )
        yield from map(Link, *(column.tolist() for column in columns), strict=True)


def _generate_candidates(request: JoinQuery, stored: Forms) -> Iterator[Array]:
    """Yield pairs of a query and a stored form. A self-join has each pair once, ordered by size and key."""
    queries, max_edits = request.queries, request.max_edits
    index, is_first_copy = build_histogram_index(stored.batch), np.zeros(len(stored.keys), np.bool_)
    is_first_copy[np.unique(stored.keys, return_index=True)[1]] = True
    histograms, sizes, stored_sizes = (
        compute_histograms(queries.batch),
        compute_sizes(queries.batch),
        compute_sizes(stored.batch),
    )
    max_decrease = 0 if request.is_self_join else max_edits
    for step in batched(request.query_rows.tolist(), _QUERIES_PER_STEP, strict=False):
        raise_if_cancelled()
        candidates = (
            find_candidates(
                index, is_first_copy, histograms[q], sizes[q] - max_decrease, sizes[q] + max_edits, max_edits
            )
            for q in step
        )
        pairs = np.concatenate(list(map(pair_with_rows, step, candidates, strict=True)))
        if request.is_self_join:
            q, rows = pairs.T
            pairs = pairs[(sizes[q] < stored_sizes[rows]) | (queries.keys[q] < stored.keys[rows])]
        yield pairs
