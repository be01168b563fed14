import random

import pytest

from indexer.query.hits import Hit, Hits
from indexer.query.options import SearchOptions
from indexer.query.paging import search_page

GRAPH_COUNT = 200


def search_lossily(options):
    """Miss a third of the graphs, and other ones for each k, unless k covers them all."""
    rng = random.Random(options.k)
    numbers = [number for number in range(GRAPH_COUNT) if options.k >= GRAPH_COUNT or rng.random() > 1 / 3]
    numbers += sorted(set(range(GRAPH_COUNT)).difference(numbers))
    return [Hits(Hit(str(number), number, {}) for number in sorted(numbers[: options.k]))]


@pytest.mark.parametrize("k", [1, 7, 50, 300])
def test_pages_of_an_approximate_search_have_each_graph_once(k):
    pages = [search_page(search_lossily, SearchOptions(k, offset=offset))[0] for offset in range(0, 400, k)]
    assert pages[0] == search_lossily(SearchOptions(k))[0]
    assert sorted(hit.distance for page in pages for hit in page) == list(range(GRAPH_COUNT))
