import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.embedding.embed import Embedding
from indexer.embedding.features import compute_graph_totals
from indexer.embedding.network import Network, build_network_inputs, run_network
from indexer.embedding.projections import build_affine_map
from indexer.errors import InvalidInput
from indexer.graph.batch import take_graphs
from indexer.graph.settings import Settings
from indexer.training import examples as training_examples
from indexer.training.examples import Examples, build_membership, group_by_class, select_holdout
from indexer.training.frames import train_frame
from indexer.training.minibatches import MinibatchSampler
from indexer.training.optimisation import compute_graph_vectors, initialise_parameters
from tests.embedding.helpers import build_batch, compute_distance_matrix, embed_like, fit_embedding
from tests.samples import generate_mixed_graphs, renumber_nodes
from tests.training.samples import generate_classified_graphs

SETTINGS = Settings(node_features="x", directed=True)


def get_classes(graphs):
    return np.array([graph.graph["class"] for graph in graphs])


def build_class_membership(classes):
    return build_membership(group_by_class(classes), len(classes))


@pytest.fixture(scope="module")
def training():
    graphs = list(generate_classified_graphs(300).values())
    untrained = fit_embedding(graphs, SETTINGS)
    examples = Examples(untrained.batch, build_class_membership(get_classes(graphs)))
    frame, scores = train_frame(examples, untrained.frame, SETTINGS)
    return graphs, untrained, Embedding(untrained.batch, frame, SETTINGS), scores


def test_training_raises_precision_for_unseen_queries(training):
    graphs, untrained, trained, scores = training
    queries = list(generate_classified_graphs(60, seed=1).values())

    def measure_precision(stored):
        hits = compute_distance_matrix(embed_like(stored, queries), stored).argsort(axis=1)[:, :10]
        return np.mean(get_classes(graphs)[hits] == get_classes(queries)[:, None])

    assert scores.is_improved and (scores.training_graphs, scores.holdout_queries) == (270, 30)
    assert measure_precision(untrained) < 0.7 and measure_precision(trained) > 0.9
    assert scores.precision_before == pytest.approx(measure_precision(untrained), abs=0.1)
    assert scores.precision_after == pytest.approx(measure_precision(trained), abs=0.1)


def test_trained_embedding_is_bit_identical_for_a_renumbered_graph_alone(training):
    graphs, _, trained, _ = training
    frame = pickle.loads(pickle.dumps(trained.frame))
    for row in range(0, len(graphs), 29):
        alone = Embedding(build_batch([renumber_nodes(graphs[row])], SETTINGS), frame, SETTINGS)
        assert alone.vectors.values.tobytes() == trained.vectors.get_values(row).tobytes()
        assert (alone.signatures[0] == trained.signatures[row]).all()


def test_trained_frame_embeds_empty_and_large_graphs(training):
    large = nx.random_labeled_tree(500, seed=0)
    nx.set_node_attributes(large, {node: [node % 7, 1e100, 0, 0] for node in large}, "x")
    embedding = embed_like(training[2], [nx.DiGraph(), large, training[0][0]])
    distances = compute_distance_matrix(embedding, embedding)
    assert np.isfinite(distances).all() and ((distances == 0) == np.eye(3)).all()


def test_random_classes_keep_the_current_frame(training):
    graphs, untrained, _, _ = training
    classes = np.random.default_rng(0).permutation(get_classes(graphs))
    frame, scores = train_frame(
        Examples(untrained.batch, build_class_membership(classes)), untrained.frame, SETTINGS
    )
    assert frame is untrained.frame and not scores.is_improved


@pytest.mark.parametrize(
    "settings", [SETTINGS, Settings(node_label="element")], ids=["directed", "undirected"]
)
def test_kernels_compute_the_same_vectors_as_jax(settings):
    graphs = generate_classified_graphs(40) if settings.directed else generate_mixed_graphs(40)
    embedding, rng = fit_embedding(graphs.values(), settings), np.random.default_rng(0)
    inputs = np.concatenate([build_network_inputs(embedding.sources, graph) for graph in range(40)])
    totals = compute_graph_totals(embedding.batch, embedding.frame)
    sampler = MinibatchSampler(embedding.batch, inputs, totals, build_class_membership(np.arange(40) % 2))
    first, messages, *readout = parameters = initialise_parameters(sampler, rng)
    for layer in first, *messages, *readout:
        layer.offset[:] = rng.normal(0, 0.1, len(layer.offset))
    message_layers = np.array([build_affine_map(*layer) for layer in messages])
    network = Network(
        build_affine_map(*first), message_layers, *(build_affine_map(*layer) for layer in readout), None, 1
    )
    actual = run_network(embedding.sources, totals, network).graph_vectors
    rows = rng.permutation(40)[:25]
    expected = compute_graph_vectors(parameters, sampler.build_minibatch(rows, rng))[:25]
    assert actual[rows] == pytest.approx(np.asarray(expected), abs=1e-4)


@given(st.lists(st.integers(0, 19), max_size=8))
def test_take_graphs_equals_building_the_batch_from_those_graphs(rows):
    graphs = list(generate_mixed_graphs(20).values())
    actual = take_graphs(build_batch(graphs), np.array(rows, np.int64))
    expected = build_batch([graphs[row] for row in rows])
    assert all(np.array_equal(*pair) for pair in zip(actual, expected, strict=True))


def test_holdout_takes_whole_groups_if_there_are_many_and_part_of_each_otherwise():
    small_classes, large_classes = np.arange(600) % 100, np.arange(600) % 3
    is_holdout = select_holdout(build_class_membership(small_classes))
    assert is_holdout.sum() == 60 and not set(small_classes[is_holdout]) & set(small_classes[~is_holdout])
    is_holdout = select_holdout(build_class_membership(large_classes))
    assert is_holdout.sum() == 60 and set(large_classes[is_holdout]) == set(large_classes[~is_holdout])


def test_training_sample_keeps_small_groups_whole_and_subsamples_large_ones(monkeypatch):
    monkeypatch.setattr(training_examples, "MAX_TRAINING_NODES", 2_001)
    classes = np.concatenate([np.zeros(1_000, int), 1 + np.arange(100) // 4, [99]])
    rows = training_examples.select_training_sample(
        build_class_membership(classes), np.full(len(classes), 10)
    )
    assert np.bincount(classes[rows]).tolist() == [100, *[4] * 25]


@pytest.mark.parametrize("classes", [np.arange(100), np.zeros(100, int), np.arange(30) % 3])
def test_too_few_labels_are_rejected(classes):
    with pytest.raises(InvalidInput, match="at least 40 graphs"):
        build_class_membership(classes)


def test_a_minibatch_has_groups_whose_recorded_vectors_are_near():
    group_count, rng = 600, np.random.default_rng(0)
    batch = build_batch([nx.path_graph(16)] * (2 * group_count), Settings())
    groups = np.arange(2 * group_count) // 2
    inputs, totals = np.zeros((len(batch.node_labels), 1)), np.zeros((len(groups), 1))
    sampler = MinibatchSampler(batch, inputs, totals, build_class_membership(groups))

    def count_families():
        return len(np.unique(groups[sampler.draw_graphs(rng)] // 4))

    random_count = count_families()
    vectors = rng.normal(size=(group_count // 4, 64))[groups // 4]
    sampler.record_vectors(np.arange(len(groups)), vectors)
    assert count_families() < random_count / 2
