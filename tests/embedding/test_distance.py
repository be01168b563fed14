import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.embedding.distance import compute_frame_distances
from indexer.embedding.drift import MAX_DRIFT, measure_drift
from indexer.embedding.rarity import compute_rarity_distances
from indexer.errors import InvalidInput
from indexer.graph.settings import Settings
from tests.embedding.helpers import compute_distance_matrix, embed_like, fit_embedding
from tests.samples import generate_mixed_graphs, renumber_nodes

GRAPHS = list(generate_mixed_graphs(120).values())
ROWS = np.arange(len(GRAPHS))
FEATURES = Settings(node_features="x")


@pytest.fixture(scope="module")
def embedding():
    return fit_embedding(GRAPHS)


def build_rings(features):
    """`features` has shape (graphs, nodes, …)."""
    rings = [nx.cycle_graph(len(values)) for values in features]
    for ring, values in zip(rings, features, strict=True):
        nx.set_node_attributes(ring, dict(enumerate(values.tolist())), "x")
    return rings


def test_rarity_distance_equals_the_weighted_tanimoto_distance_of_networkx_hashes(embedding):
    hashes = (
        nx.weisfeiler_lehman_subgraph_hashes(graph, node_attr="element", iterations=3) for graph in GRAPHS
    )
    sets = [{key for node in by_node.values() for key in enumerate(node)} for by_node in hashes]
    frequencies = Counter(key for keys in sets for key in keys)
    weights = {key: math.log((len(GRAPHS) + 2) / (count + 1)) ** 2 for key, count in frequencies.items()}
    for query in range(8):
        shared, total = (
            np.array([sum(map(weights.get, combine(sets[query], keys))) for keys in sets])
            for combine in (set.intersection, set.union)
        )
        records = embedding.vectors.get_values(query)
        actual = compute_rarity_distances(records, embedding.vectors, ROWS, embedding.frame.colour_weights)
        assert actual == pytest.approx(1 - shared / total, abs=0.02)  # 16-bit colours can collide
        assert np.median(abs(actual - 1 + shared / total)) < 1e-3 and actual[query] == 0


def test_distance_is_symmetric_bounded_and_zero_for_renumbered_copies(embedding):
    distances = compute_distance_matrix(embed_like(embedding, map(renumber_nodes, GRAPHS)), embedding)
    assert embedding.frame.distance_weights[1] > 0
    assert (distances == distances.T).all() and not distances.diagonal().any() and distances.max() < 2.1


@given(st.integers(0, len(GRAPHS) - 1), st.integers(0, 30), st.integers(0, len(GRAPHS) - 1))
def test_pruning_keeps_rows_that_tie_with_the_cutoff(embedding, query, k, cutoff_row):
    full = compute_frame_distances(embedding.frame, embedding, query, embedding, ROWS)
    pruned = compute_frame_distances(embedding.frame, embedding, query, embedding, ROWS, k, full[cutoff_row])
    within_limit = full <= min(full[cutoff_row], np.sort(full)[k - 1])
    assert (pruned[within_limit] == full[within_limit]).all() and ((pruned == full) | np.isinf(pruned)).all()


@pytest.mark.parametrize("kind", ["outliers", "extreme outliers", "log-normal", "negative log-normal"])
def test_outliers_and_heavy_tails_do_not_erase_features(kind):
    rng = np.random.default_rng(0)
    features = rng.random((300, 10))
    if kind.endswith("outliers"):
        features[-5:, 0] = 9999 if kind == "outliers" else -1e30
    else:
        features = np.exp(3 * rng.normal(size=features.shape)) * (1 if kind == "log-normal" else -1)
    stored = fit_embedding(build_rings(features), FEATURES)
    perturbed = embed_like(stored, build_rings(features[:50] * rng.uniform(0.98, 1.02, (50, 10))))
    distances = compute_distance_matrix(perturbed, stored)
    assert (distances.argmin(axis=1) == np.arange(50)).all() and np.median(distances) > 0.2


def test_distances_do_not_depend_on_the_unit_or_origin_of_features():
    features = np.random.default_rng(0).lognormal(size=(40, 8, 2))
    first, second = (fit_embedding(build_rings(x), FEATURES) for x in (features, features * [1e6, 1e-3] + 5))
    assert compute_distance_matrix(first, first) == pytest.approx(
        compute_distance_matrix(second, second), abs=0.02
    )


@pytest.mark.parametrize("graph_count", [3, 40], ids=["built-in frame", "fitted frame"])
def test_feature_weights_scale_single_columns(graph_count):
    features = np.random.default_rng(0).normal(size=(graph_count, 8, 2))

    def measure_shifts(weights):
        stored = fit_embedding(build_rings(features), Settings(node_features="x", feature_weights=weights))
        return compute_distance_matrix(
            embed_like(stored, build_rings(features[0] + 0.3 * np.eye(2)[:, None])), stored
        )[:, 0]

    assert measure_shifts((1, 0))[1] == 0 < measure_shifts((1, 0))[0]
    first, second = measure_shifts((1, 4))
    assert 2 * first < second
    assert (measure_shifts(2) == measure_shifts((2, 2))).all()
    with pytest.raises(InvalidInput, match="feature_weights has 3 values, but nodes have 2"):
        measure_shifts((1, 1, 1))


@pytest.mark.parametrize(("name", "nearest"), [("structure_weight", 0), ("label_weight", 1)])
def test_weights_decide_between_structure_and_labels(name, nearest):
    query, relabelled, rewired = nx.cycle_graph(12), nx.cycle_graph(12), nx.wheel_graph(12)
    for graph, element in (query, "C"), (relabelled, "N"), (rewired, "C"):
        nx.set_node_attributes(graph, element, "element")
    stored = fit_embedding([relabelled, rewired, *GRAPHS], Settings(node_label="element", **{name: 20}))
    assert compute_distance_matrix(embed_like(stored, [query]), stored)[0, :2].argmin() == nearest


@pytest.mark.parametrize(
    "weights",
    [
        {"label_weight": -1},
        {"structure_weight": math.nan},
        {"feature_weights": [1, "2"]},
        {"structure_weight": 0, "label_weight": 0, "feature_weights": 0},
    ],
)
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(InvalidInput, match=next(iter(weights))):
        Settings(**weights)


@pytest.mark.parametrize("node_count", [12, 300])
def test_self_loops_count_in_a_frame_whose_sample_has_none(node_count):
    graphs = [nx.cycle_graph(node_count) for _ in range(3)]
    for graph, step in zip(graphs[1:], (3, 1), strict=True):
        graph.add_edges_from((node, node) for node in range(0, node_count, step))
    stored = embed_like(fit_embedding(GRAPHS, Settings()), graphs)
    distances = compute_distance_matrix(embed_like(stored, map(renumber_nodes, graphs)), stored)
    assert not distances.diagonal().any() and 0.1 < distances[0, 1] < distances[0, 2]
    assert len(np.unique(stored.signatures, axis=0)) == 3


def test_drift_is_small_for_more_of_the_same_graphs_and_large_for_new_ones():
    rng = np.random.default_rng(0)
    old, same = (fit_embedding(build_rings(rng.random((400, 8, 2))), FEATURES) for _ in range(2))
    stretched = build_rings(rng.random((400, 8, 2)) * [1, 10])
    current = type(same)(same.batch, old.frame, FEATURES)
    assert (
        measure_drift(current, same)
        < MAX_DRIFT
        < measure_drift(embed_like(old, stretched), fit_embedding(stretched, FEATURES))
    )
