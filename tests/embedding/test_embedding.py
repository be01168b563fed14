import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.tangentspace import tangent_space
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import indexer
from indexer.embedding import fitting
from indexer.embedding.descriptions import GROWTH_RADII, TANGENT_DIMENSION, describe_sampled_nodes
from indexer.embedding.embed import Embedding
from indexer.embedding.fitting import build_default_frame, fit_frame, run_inline
from indexer.embedding.projections import build_affine_map, project_rows
from indexer.geometry.spd import lift_tensors
from indexer.graph.canonical import canonicalise
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.matching import assignment
from indexer.matching.assignment import compute_assignment_distances
from tests.embedding.helpers import SETTINGS, build_batch, fit_embedding
from tests.samples import generate_mixed_graphs

GRAPHS = list(generate_mixed_graphs(120).values())
ROWS = np.arange(len(GRAPHS))


@pytest.fixture(scope="module")
def embedding():
    return fit_embedding(GRAPHS)


def compute_reference_distance(a, b):
    vectors = [records["vector"] / assignment.QUANTISATION_SCALE for records in (a, b)]
    colours = [records["colours"].copy().view(np.uint16).reshape(-1, 4) for records in (a, b)]
    costs = cdist(*vectors).clip(max=assignment.MAX_PAIR_COST) + assignment.COLOUR_PENALTY * 4 * cdist(
        *colours, "hamming"
    )
    unmatched, size = abs(len(a) - len(b)), max(len(a), len(b))
    return (costs[linear_sum_assignment(costs)].sum() + unmatched * (1 + (unmatched / size) ** 3)) / size


def test_assignment_distance_equals_scipy_optimal_matching(embedding):
    vectors = embedding.vectors
    for query in range(8):
        expected = [
            compute_reference_distance(vectors.get_values(query), vectors.get_values(row)) for row in ROWS
        ]
        assert compute_assignment_distances(vectors.get_values(query), vectors, ROWS) == pytest.approx(
            expected, abs=3e-4
        )


@given(st.integers(0, len(GRAPHS) - 1), st.integers(0, 30), st.sampled_from([0.0, 0.5, np.inf]))
def test_pruning_drops_only_rows_beyond_the_limit(embedding, query, k, cutoff):
    vectors = embedding.vectors
    full = compute_assignment_distances(vectors.get_values(query), vectors, ROWS)
    pruned = compute_assignment_distances(vectors.get_values(query), vectors, ROWS, k, cutoff)
    within_limit = full <= min(cutoff, np.sort(full)[k - 1])
    assert (pruned[within_limit] == full[within_limit]).all() and ((pruned == full) | np.isinf(pruned)).all()


def test_large_graphs_are_subsampled_and_stay_nearest_to_their_family():
    generators = [lambda n: nx.grid_2d_graph(n // 20, 20), lambda n: nx.random_labeled_tree(n, seed=n)]
    vectors = fit_embedding([generate(n) for n in (400, 500) for generate in generators], Settings()).vectors
    distances = np.array(
        [compute_assignment_distances(vectors.get_values(g), vectors, np.arange(4)) for g in range(4)]
    )
    assert (np.diff(vectors.offsets) == assignment.MAX_NODE_RECORDS).all()
    assert (distances == distances.T).all() and distances.argsort()[:, 1].tolist() == [2, 3, 0, 1]


def test_embedding_is_bit_identical_alone_and_in_a_batch(embedding):
    frame = pickle.loads(pickle.dumps(embedding.frame))
    for row in range(0, len(GRAPHS), 7):
        alone = Embedding(build_batch([GRAPHS[row]]), frame, SETTINGS)
        assert alone.vectors.values.tobytes() == embedding.vectors.get_values(row).tobytes()
        assert (alone.signatures[0] == embedding.signatures[row]).all()


def test_nearest_signatures_include_the_nearest_graphs(embedding):
    exact = [
        compute_assignment_distances(embedding.vectors.get_values(q), embedding.vectors, ROWS)
        for q in range(20)
    ]
    ranks = cdist(embedding.signatures[:20], embedding.signatures).argsort().argsort()
    assert np.mean(np.take_along_axis(ranks, np.argsort(exact)[:, 1:6], axis=1) < 15) > 0.9


def test_description_contains_pyriemann_tangent_vectors(embedding):
    graph, (means, tensors, index) = GRAPHS[0], embedding.coverages
    rows = describe_sampled_nodes(embedding.sources, 1)[: len(graph)]
    for radius, base in enumerate(embedding.frame.means):
        expected = tangent_space(lift_tensors(means, tensors)[index[: len(graph), radius]], base)
        assert rows[:, radius * TANGENT_DIMENSION :][:, :TANGENT_DIMENSION] == pytest.approx(
            expected, abs=1e-4
        )


@pytest.mark.parametrize("node_count", [1, 20, 64, 65, 100])
@pytest.mark.parametrize("directed", [False, True])
def test_description_contains_neighbourhood_sizes_up_to_64(node_count, directed):
    graph = nx.gnm_random_graph(node_count, 2 * node_count, seed=node_count, directed=directed)
    embedding = fit_embedding([graph], Settings(directed=directed))
    undirected = graph.to_undirected()
    expected = [
        [len(nx.single_source_shortest_path(undirected, node, radius + 1)) for radius in range(GROWTH_RADII)]
        for node in embedding.batch.positions
    ]
    growth = describe_sampled_nodes(embedding.sources, 1)[:, 3 * TANGENT_DIMENSION :][:, :GROWTH_RADII]
    assert np.exp(growth) == pytest.approx(np.minimum(expected, 64), rel=1e-5)


def compute_mean_tangent_norms(embedding):
    means, tensors, index = embedding.coverages
    lifted, counts = (
        lift_tensors(means, tensors),
        [np.bincount(rows, minlength=len(means)) for rows in index.T],
    )
    return [
        np.linalg.norm(weights @ tangent_space(lifted, base) / len(index))
        for weights, base in zip(counts, embedding.frame.means, strict=True)
    ]


def test_a_frame_is_fitted_on_fewer_distinct_coverages_than_tasks(monkeypatch):
    monkeypatch.setattr(fitting, "_TENSORS_PER_TASK", 10)
    batch = build_batch([nx.cycle_graph(10)] * 20, Settings())
    assert max(compute_mean_tangent_norms(Embedding(batch, fit_frame(batch, Settings()), Settings()))) < 1e-6


def test_karcher_mean_converges_when_split_into_tasks(monkeypatch):
    monkeypatch.setattr(fitting, "_TENSORS_PER_TASK", 100)
    batch, task_counts = build_batch(GRAPHS), []

    def run_tasks(function, tasks):
        task_counts.append(len(tasks))
        return run_inline(function, tasks)

    frame = fitting.fit_embedding(batch, SETTINGS, run_tasks).frame
    assert max(task_counts) > 3 and max(compute_mean_tangent_norms(Embedding(batch, frame, SETTINGS))) < 1e-6


@pytest.mark.parametrize("name", ["MUTAG", "IMDB-BINARY"])
def test_karcher_means_converge_on_public_data(data, name, monkeypatch):
    batch = canonicalise(simplify_graphs(list(indexer.read(data / "tu" / f"{name}.zip")), Settings()))
    monkeypatch.setattr(fitting, "_MAX_AVERAGED_NODES", len(batch.node_labels) + 1)
    embedding = Embedding(batch, fit_frame(batch, Settings()), Settings())
    assert max(compute_mean_tangent_norms(embedding)) < 1e-6


@pytest.mark.parametrize("build_frame", [fit_frame, build_default_frame])
def test_frame_fitted_on_identical_graphs_distinguishes_other_graphs(build_frame):
    frame = build_frame(build_batch([nx.cycle_graph(3)] * 50, Settings()), Settings())
    others = [nx.cycle_graph(12), nx.path_graph(12), nx.complete_graph(12), nx.empty_graph(0)]
    embedding = Embedding(build_batch(others, Settings()), frame, Settings())
    assignment_distances = compute_assignment_distances(
        embedding.vectors.get_values(0), embedding.vectors, np.arange(4)
    )
    for to_ring, to_path, to_clique, to_empty in assignment_distances, cdist(*[embedding.signatures] * 2)[0]:
        assert 0 == to_ring < to_path < to_clique < np.inf and 0 < to_empty < np.inf


@given(st.integers(0, 9), st.integers(1, 80), st.integers(1, 150), st.integers(0, 10**6))
def test_projection_equals_the_matrix_product(count, inputs, outputs, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(count, inputs)).astype(np.float32) * (rng.random(inputs) < 0.7)
    matrix, offset = rng.normal(size=(inputs, outputs)), rng.normal(size=outputs)
    strips = build_affine_map(matrix, offset)
    actual = project_rows(rows, strips)
    assert actual[:, :outputs] == pytest.approx(rows @ matrix + offset, abs=1e-4)
    for row, product in zip(rows, actual, strict=True):
        assert np.array_equal(project_rows(row[None], strips)[0], product)
