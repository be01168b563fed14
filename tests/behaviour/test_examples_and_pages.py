"""`search_examples` and `offset`."""

from itertools import chain

import networkx as nx
import pytest

from indexer import Stored
from indexer.errors import InvalidInput, LimitExceeded, NotFound
from tests.samples import generate_mixed_graphs

GRAPHS = generate_mixed_graphs(60)


@pytest.fixture(scope="module")
def index(create_index):
    index = create_index(node_label="element")
    index.add(GRAPHS)
    index.delete(["g0007"])
    return index


def compute_nearest_distances(index, examples, **options):
    """Return each graph's distance to the nearest of `examples`, by id."""
    results = [index.search(example, k=100, exact=True, **options) for example in examples]
    return {hit.id: hit.distance for hit in sorted(chain(*results), key=lambda hit: -hit.distance)}


@pytest.mark.parametrize("options", [{}, {"method": "signature", "where": "nodes > 9"}], ids=str)
@pytest.mark.parametrize("negative_count, k", [(0, 10), (2, 10), (12, 5), (12, 100)])
def test_hits_are_nearest_to_a_positive_and_no_nearer_to_a_negative(index, options, negative_count, k):
    positive = [Stored("g0000"), Stored("g0001"), GRAPHS["g0007"]]
    negative = [Stored(id) for id in list(GRAPHS)[20 : 20 + negative_count]]
    to_negative = compute_nearest_distances(index, negative, **options)
    expected = {
        id: distance
        for id, distance in compute_nearest_distances(index, positive, **options).items()
        if id not in ("g0000", "g0001") and distance <= to_negative.get(id, distance)
    }
    hits = index.search_examples(positive=positive, negative=negative, k=k, **options)
    assert [hit.distance for hit in hits] == sorted(expected.values())[:k] != []
    assert all(expected[hit.id] == hit.distance and hit.metadata == GRAPHS[hit.id].graph for hit in hits)


def test_one_example_ranks_as_a_search_does(index):
    assert index.search_examples([GRAPHS["g0002"]], method="edit") == index.search(
        GRAPHS["g0002"], method="edit"
    )


@pytest.mark.parametrize(
    "arguments, error_type, message",
    [
        ([[]], InvalidInput, "at least one example"),
        (["CCO"], InvalidInput, "list of examples"),
        ([[Stored("g0000")], nx.path_graph(3)], InvalidInput, "negative must be a list"),
        ([[Stored("g0000")], [Stored("g0007")]], NotFound, "g0007"),
    ],
)
def test_invalid_examples_are_refused(index, arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        index.search_examples(*arguments)


@pytest.mark.parametrize(
    "options",
    [{}, {"exact": True}, {"method": "edit", "max_distance": 8}, {"where": "nodes > 9", "max_distance": 1}],
    ids=str,
)
def test_pages_are_slices_of_the_ranking(index, options):
    expected = index.search(id="g0001", k=70, **options)
    pages = [index.search(id="g0001", k=7, offset=offset, **options) for offset in range(0, 70, 7)]
    assert list(chain(*pages)) == expected
    ranks = [rank for page in pages for rank in page.to_arrow()["rank"].to_pylist()]
    assert ranks == list(range(1, len(expected) + 1))


def test_every_search_takes_an_offset(index):
    queries = {id: GRAPHS[id] for id in ("g0001", "g0002")}
    expected = [hits[3:] for hits in index.search_many(queries, k=5)]
    assert index.search_many(queries, k=2, offset=3) == expected
    rows = index.neighbours(queries, k=2, offset=3).read_all()
    assert (rows["rank"].to_pylist(), rows["id"].to_pylist()) == (
        [4, 5] * 2,
        [hit.id for hit in chain(*expected)],
    )
    examples = [Stored("g0001"), Stored("g0002")], [Stored("g0005")]
    page = index.search_examples(*examples, k=4, offset=4)
    assert (page, page.offset) == (index.search_examples(*examples, k=8)[4:], 4)


def test_an_offset_is_validated(index):
    with pytest.raises(InvalidInput, match="offset must be"):
        index.search(id="g0001", offset=-1)
    with pytest.raises(LimitExceeded, match="100,001"):
        index.search(id="g0001", offset=99_991)
    with pytest.raises(InvalidInput, match="offset requires queries"):
        index.neighbours(offset=1)
    with pytest.raises(InvalidInput, match="offset is an option of search"):
        index.evaluate(offset=1)
