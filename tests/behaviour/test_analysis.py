"""Clusters, splits and diverse picks, against distances from exhaustive searches."""

import random

import networkx as nx
import numpy as np
import pytest

from indexer.errors import InvalidInput
from tests.samples import generate_mixed_graphs, renumber_nodes

FAMILY_SIZES = [30, 20, 12, 8, 8, 6, 5, 4, 4, 3]


def generate_families():
    """Return labelled graphs. Those of one family differ from a common graph in one node's label."""
    rng, graphs = random.Random(0), {}
    for family, size in enumerate(FAMILY_SIZES):
        common = nx.random_labeled_tree(32, seed=family)
        nx.set_node_attributes(common, {node: rng.choice("ABCDEF") for node in common}, "element")
        leaves = [node for node in common if common.degree(node) == 1]
        for member in range(size):
            graph = graphs[f"f{family}/{member:02}"] = common.copy()
            graph.nodes[leaves[member % len(leaves)]]["element"] = f"X{member // len(leaves)}"
            graph.graph["family"] = family
    return graphs


def compute_matrix(index, **options):
    """Return the sorted ids, and the distances between them."""
    ids = sorted(graph.id for graph in index.graphs(where=options.get("where")))
    results = index.search_many(index.graphs(ids), k=len(ids), exact=True, **options)
    return ids, np.array([[hit.distance for hit in sorted(hits, key=lambda hit: hit.id)] for hits in results])


def get_threshold(table):
    return float(table.schema.metadata[b"max_distance"])


def get_test_mask(table):
    assert set(table["split"].to_pylist()) == {"train", "test"}
    return table["split"].to_numpy() == "test"


@pytest.fixture(scope="module")
def families(create_index):
    index = create_index(node_label="element")
    index.add(generate_families())
    return index


@pytest.fixture(scope="module")
def mixed(create_index):
    """Two segments, with deleted rows."""
    index = create_index(node_label="element")
    index.add(generate_mixed_graphs(70))
    index.add(generate_mixed_graphs(15, seed=1, prefix="a"))
    index.delete(where="number % 17 = 3")
    return index


@pytest.mark.parametrize("options", [{}, {"method": "signature", "where": "nodes > 9"}], ids=str)
@pytest.mark.parametrize("quantile", [None, 0.05, 0.5, 1])
def test_clusters_are_balls_around_representatives_that_are_apart(mixed, options, quantile):
    ids, distances = compute_matrix(mixed, **options)
    max_distance = quantile and float(np.quantile(distances, quantile)) + 1e-4
    table = mixed.cluster_graphs(max_distance, **options)
    assert table.column_names == ["id", "cluster", "is_representative"] and table["id"].to_pylist() == ids
    threshold, clusters = get_threshold(table), table["cluster"].to_numpy()
    assert max_distance in (None, threshold)
    representatives = np.flatnonzero(table["is_representative"].to_numpy())
    representatives = representatives[clusters[representatives].argsort()]
    assert clusters[representatives].tolist() == list(range(1, clusters.max() + 1))
    assert (np.diff(np.bincount(clusters)[1:]) <= 0).all()
    assert distances[representatives[clusters - 1], np.arange(len(ids))].max() <= threshold + 1e-9
    is_near = distances[np.ix_(representatives, representatives)] < threshold - 1e-9
    assert np.count_nonzero(is_near) == len(representatives) < len(ids)


def test_the_default_threshold_finds_families(families):
    table = families.cluster_graphs().to_pydict()
    pairs = {(id.split("/")[0], cluster) for id, cluster in zip(table["id"], table["cluster"], strict=True)}
    assert len(pairs) == max(table["cluster"]) == len(FAMILY_SIZES)


def test_copies_beyond_every_search_limit_form_one_cluster(create_index):
    index = create_index()
    index.add({f"c{seed:03}": renumber_nodes(nx.cycle_graph(5), seed) for seed in range(300)})
    assert set(index.cluster_graphs()["cluster"].to_pylist()) == {1}
    with pytest.raises(InvalidInput, match="all 300 graphs are at distance 0"):
        index.split_graphs()
    index.add({"path": nx.path_graph(9)})
    assert get_test_mask(index.split_graphs()).tolist() == [False] * 300 + [True]
    assert index.select_diverse(3)["pick_distance"].to_pylist()[2] == 0


@pytest.mark.parametrize("test_fraction", [0.1, 0.2, 0.5, 0.8])
def test_a_split_keeps_each_family_on_one_side(families, test_fraction):
    table = families.split_graphs(test_fraction)
    is_test = get_test_mask(table)
    assert (
        len({(id.split("/")[0], side) for id, side in zip(table["id"].to_pylist(), is_test, strict=True)})
        == 10
    )
    assert is_test.mean() == pytest.approx(test_fraction, abs=0.025)


def test_no_cluster_and_no_near_pair_spans_a_split(mixed):
    table, clusters = mixed.split_graphs(), mixed.cluster_graphs()
    is_test, (_, distances) = get_test_mask(table), compute_matrix(mixed)
    assert get_threshold(table) == get_threshold(clusters) > 0
    assert not set(clusters["cluster"].to_numpy()[is_test]) & set(clusters["cluster"].to_numpy()[~is_test])
    assert distances[np.ix_(is_test, ~is_test)].min() > get_threshold(table)
    assert is_test.sum() == round(0.2 * len(mixed))


def test_the_seed_determines_a_split(mixed):
    first, repeated, other = (mixed.split_graphs(seed=seed, max_distance=0.1) for seed in (0, 0, 1))
    assert first.equals(repeated) and not first.equals(other)


def test_a_giant_cluster_lowers_the_threshold_of_a_split(mixed):
    assert set(mixed.cluster_graphs(100)["cluster"].to_pylist()) == {1}
    table, (_, distances) = mixed.split_graphs(0.3, max_distance=100), compute_matrix(mixed)
    is_test = get_test_mask(table)
    assert is_test.mean() == pytest.approx(0.3, rel=0.25)
    assert distances[np.ix_(is_test, ~is_test)].min() > get_threshold(table) > np.quantile(distances, 0.02)


@pytest.mark.parametrize(
    "options", [{"method": "assignment"}, {"method": "joeig", "where": "nodes > 9"}], ids=str
)
def test_each_pick_is_the_farthest_from_the_earlier_ones(mixed, options):
    (ids, distances), table = compute_matrix(mixed, **options), mixed.select_diverse(1_000, **options)
    picks = [ids.index(id) for id in table["id"].to_pylist()]
    assert sorted(picks) == list(range(len(ids)))
    assert table["pick_rank"].to_pylist() == list(range(1, len(ids) + 1))
    nearest = np.minimum.accumulate(distances[picks])[:-1]
    assert table["pick_distance"].to_pylist() == [None, *map(pytest.approx, nearest.max(axis=1))]
    assert nearest[np.arange(len(ids) - 1), picks[1:]] == pytest.approx(nearest.max(axis=1))
    assert mixed.select_diverse(5, **options).equals(table[:5])
    assert not mixed.select_diverse(5, seed=1, **options).equals(table[:5])


def test_diverse_picks_cover_every_family(families):
    ids = families.select_diverse(len(FAMILY_SIZES))["id"].to_pylist()
    assert len({id.split("/")[0] for id in ids}) == len(FAMILY_SIZES)


def test_results_can_be_stored_as_metadata(create_index):
    index = create_index()
    index.add(generate_mixed_graphs(20))
    for table in (index.cluster_graphs(), index.split_graphs(), index.select_diverse(4)):
        index.update_metadata(table)
        names = table.column_names
        stored = index.sql(f"SELECT {', '.join(names)} FROM graphs WHERE {names[1]} NOTNULL ORDER BY id")
        assert stored.to_pylist() == table.sort_by("id").to_pylist()


@pytest.mark.parametrize("graph_count", [0, 1])
def test_analysis_handles_minimal_collections(create_index, graph_count):
    index = create_index()
    index.add(generate_mixed_graphs(graph_count))
    assert len(index.cluster_graphs()) == len(index.select_diverse(3)) == graph_count
    with pytest.raises(InvalidInput, match="at least 2 graphs"):
        index.split_graphs()


@pytest.mark.parametrize(
    "method_name, options, message",
    [
        ("cluster_graphs", {"max_distance": -1}, "max_distance"),
        ("cluster_graphs", {"k": 3}, "the search options of this call"),
        ("cluster_graphs", {"method": "unknown"}, "no method"),
        ("split_graphs", {"test_fraction": 1}, "test_fraction"),
        ("split_graphs", {"test_fraction": float("nan")}, "test_fraction"),
        ("split_graphs", {"seed": -1}, "seed"),
        ("select_diverse", {"count": 0}, "count"),
        ("select_diverse", {"count": 2, "max_distance": 1}, "the search options of this call"),
        ("select_diverse", {"count": 2, "where": "unknown = 1"}, "unknown field"),
    ],
)
def test_invalid_arguments_are_refused(mixed, method_name, options, message):
    with pytest.raises(InvalidInput, match=message):
        getattr(mixed, method_name)(**options)
