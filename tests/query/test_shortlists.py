import numpy as np
import pytest

import indexer
from tests.samples import generate_mixed_graphs

GRAPH_COUNT = 14_000
DELETED_IDS = {str(i) for i in range(0, GRAPH_COUNT, 50)}


def generate_trees(numbers):
    for number in numbers:
        random = np.random.default_rng(number)
        node_count = int(random.integers(8, 18))
        edges = np.array(
            [(node, random.integers(max(node - 3, 0), node)) for node in range(1, node_count)], np.int32
        )
        labels = {"element": random.choice(list("CCCCNOS"), node_count).tolist()}
        yield indexer.Graph(str(number), node_count, edges, None, labels, metadata={"bucket": number % 20})


@pytest.fixture(scope="module", params=["element", None])
def trees(request, tmp_path_factory):
    """A collection of several segments, with deleted rows, read from its persisted structures."""
    directory = tmp_path_factory.mktemp("trees")
    with indexer.connect(directory, create=True, node_label=request.param, shards=1) as index:
        for numbers in range(12_000), range(12_000, 13_900), range(13_900, GRAPH_COUNT):
            index.add(list(generate_trees(numbers)))
        index.delete(DELETED_IDS)
    with indexer.connect(directory, shards=1) as index:
        segments = index.get_snapshot().segments
        assert len(segments) > 1 and any("signature_index" in segment.structure_files for segment in segments)
        yield index


def measure_recall(index, query_count, **options):
    queries = list(generate_trees(range(GRAPH_COUNT, GRAPH_COUNT + query_count)))
    fast, exact = (index.search_many(queries, exact=exact, **options) for exact in (False, True))
    assert list(map(len, fast)) == list(map(len, exact))
    assert all(len({hit.id for hit in hits} - DELETED_IDS) == len(hits) for hits in fast)
    return np.mean([hit.distance <= b[-1].distance for a, b in zip(fast, exact, strict=True) for hit in a])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 1},
        {"k": 300},
        {"where": "bucket < 5"},
        {"where": "bucket = 3"},
        {"where": "nodes > 15"},
        {"method": "signature"},
    ],
    ids=str,
)
def test_a_fast_search_finds_the_hits_of_a_scan(trees, options):
    assert measure_recall(trees, 20, **options) >= 0.95


@pytest.mark.parametrize("method", ["henze-penrose", "kdp"])
def test_a_fast_search_by_a_divergence_finds_the_hits_of_a_scan(trees, method):
    assert measure_recall(trees, 4, method=method, where="bucket < 3") >= 0.9


def test_a_stored_graph_is_found_in_every_segment(trees):
    for id in "1", "12001", "13999":
        [hit] = trees.search(trees.get(id), 1, max_distance=0)
        assert hit.distance == 0


@pytest.mark.parametrize("method", ["assignment", "signature"])
def test_more_copies_than_a_shortlist_holds_are_sorted_by_id(tmp_path, method):
    [tree] = generate_trees([0])
    copies = {f"copy {i:04}": tree.to_networkx() for i in np.random.default_rng(0).permutation(4_000)}
    with indexer.connect(tmp_path, create=True, node_label="element") as index:
        index.add(list(generate_trees(range(1, 2_000))))
        index.add(copies)
        assert [hit.id for hit in index.search(tree, method=method)] == sorted(copies)[:10]
        hits = index.search(id="copy 3210", method=method)
        assert [hit.id for hit in hits] == ["copy 3210", *sorted(copies)[:9]]


def test_the_fast_search_finds_most_hits_among_mixed_graphs(tmp_path):
    with indexer.connect(tmp_path, create=True, node_label="element") as index:
        index.add(generate_mixed_graphs(6_000))
        queries = generate_mixed_graphs(12, 1)
        for method in "assignment", "edit", "signature":
            fast, exact = (index.search_many(queries, method=method, exact=exact) for exact in (False, True))
            found = [hit.distance <= b[-1].distance for a, b in zip(fast, exact, strict=True) for hit in a]
            assert np.mean(found) >= 0.9
