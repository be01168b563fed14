"""Trains a network, builds a frame around it, and compares that frame with the current one."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import product

import numpy as np

from indexer.embedding.descriptions import DescriptionInputs
from indexer.embedding.distance import normalise_distance_weights
from indexer.embedding.embed import Embedding, count_label_bins
from indexer.embedding.features import compute_graph_totals, standardise_features
from indexer.embedding.fitting import count_sample_graphs, fit_frame, fit_signature_maps
from indexer.embedding.frame import Frame
from indexer.embedding.network import STATE_WIDTH, Network, build_network_inputs, run_network
from indexer.embedding.projections import build_affine_map, compute_principal_axes
from indexer.embedding.vectors import dequantise_vectors
from indexer.errors import InvalidInput, import_extra
from indexer.graph.batch import take_graphs
from indexer.graph.settings import Settings
from indexer.kernels import Array
from indexer.matching.assignment import VECTOR_DIMENSION
from indexer.progress import report_progress, track_progress
from indexer.training.examples import Examples, select_holdout
from indexer.training.minibatches import MAX_GRAPH_NODES, MinibatchSampler
from indexer.training.result import TrainingScores
from indexer.training.validation import ValidationSet, is_significant_gain

_MAX_PROCESSED_NODES = 1_600_000  # over all steps, which bounds the time
_MAX_EPOCHS = 16
_MIN_STEPS = 100
_GRAPHS_PER_CHUNK = 2_048
_MAX_STANDARDISED_ROWS = 50_000
_MIN_INPUT_DEVIATION = 0.3  # a rare label must not be scaled up without bound
_LEARNED_VARIANCE_FRACTION = 0.8  # of a node vector; the untrained vector has the rest
_LEARNED_TERM_WEIGHT = 0.5  # the assignment distance is about this times the squared signature distance
_GRAPH_VECTOR_LENGTHS = (0.9, 0.5, 1.3)


class _Standardiser:
    """Standardises columns, and drops constant ones, such as unused label bins. The first is always kept."""

    def __init__(self, rows: Array) -> None:
        self._width, self._columns = rows.shape[1], np.union1d(0, np.flatnonzero(np.ptp(rows, axis=0)))
        rows = rows[:: len(rows) // _MAX_STANDARDISED_ROWS + 1, self._columns]
        self._means, self._deviations = rows.mean(axis=0), rows.std(axis=0).clip(_MIN_INPUT_DEVIATION)

    def transform(self, rows: Array) -> Array:
        return np.asarray((rows.take(self._columns, axis=1) - self._means) / self._deviations)

    def fold_into_layer(self, matrix: Array, offset: Array) -> tuple[Array, Array]:
        """Convert a layer that reads standardised rows to one that reads the original rows."""
        folded = np.zeros((self._width, matrix.shape[1]))
        folded[self._columns] = matrix / self._deviations[:, None]
        return folded, offset - self._means @ folded[self._columns]


def check_training_extra() -> None:
    import_extra("jax", "training")
    import_extra("optax", "training")


def train_frame(examples: Examples, current: Frame, settings: Settings) -> tuple[Frame, TrainingScores]:
    """Return the trained frame if it beats `current` on held-out graphs, or else `current`."""
    check_training_extra()
    sizes, is_holdout = np.diff(examples.batch.node_offsets), select_holdout(examples.membership)
    validation = ValidationSet(examples, is_holdout)
    rows = np.flatnonzero(~is_holdout & (sizes > 0) & (sizes <= MAX_GRAPH_NODES))
    training = Examples(take_graphs(examples.batch, rows), examples.membership[rows])
    if (training.membership.sum(axis=0) > 1).sum() < 2:
        raise InvalidInput(
            f"training needs 2 groups that each have 2 graphs of 1 to {MAX_GRAPH_NODES:,} nodes, apart from "
            f"the {is_holdout.sum()} held-out graphs"
        )
    report_progress("fitting the frame", 0)
    sample = take_graphs(training.batch, np.arange(count_sample_graphs(sizes[rows])))
    untrained = fit_frame(sample, settings)
    network = _train_network(training, untrained, settings)

    report_progress("validating", 0)
    before = Embedding(validation.batch, current, settings)
    after = Embedding(
        validation.batch, _add_network(Embedding(sample, untrained, settings), network), settings
    )
    validation.extend_pool(before)
    validation.extend_pool(after)
    precisions, frame = max(
        ((validation.compute_precisions(variant), variant.frame) for variant in _generate_variants(after)),
        key=lambda pair: pair[0].mean(),
    )
    baseline = validation.compute_precisions(before)
    is_improved = is_significant_gain(baseline, precisions)
    scores = TrainingScores(
        float(baseline.mean()), float(precisions.mean()), is_improved, len(rows), len(baseline)
    )
    return frame if is_improved else current, scores


def _train_network(examples: Examples, frame: Frame, settings: Settings) -> Network:
    """Return a network whose `state_map` is not fitted yet."""
    from indexer.training.optimisation import optimise_parameters

    inputs, totals = _build_inputs(examples, frame, settings), compute_graph_totals(examples.batch, frame)
    input_scaler, total_scaler = _Standardiser(inputs), _Standardiser(totals)
    sampler = MinibatchSampler(
        examples.batch, input_scaler.transform(inputs), total_scaler.transform(totals), examples.membership
    )
    step_count = max(min(_MAX_PROCESSED_NODES, _MAX_EPOCHS * len(inputs)) // sampler.node_count, _MIN_STEPS)
    parameters = optimise_parameters(sampler, step_count)

    state_rows, total_rows = np.split(parameters.readout_layer.matrix, [STATE_WIDTH])
    total_rows, readout_offset = total_scaler.fold_into_layer(total_rows, parameters.readout_layer.offset)
    return Network(
        input_layer=build_affine_map(*input_scaler.fold_into_layer(*parameters.input_layer)),
        message_layers=np.array([build_affine_map(*layer) for layer in parameters.message_layers]),
        readout_layer=build_affine_map(np.vstack([state_rows, total_rows]), readout_offset),
        hidden_layer=build_affine_map(*parameters.hidden_layer),
        output_layer=build_affine_map(*parameters.output_layer),
        state_map=np.empty(0),
        graph_vector_length=1.0,
    )


def _build_inputs(examples: Examples, frame: Frame, settings: Settings) -> Array:
    """Return the network's input for every node, working in chunks so that a cancellation is noticed."""
    graph_count, rows = examples.membership.shape[0], []
    chunks = np.array_split(np.arange(graph_count), graph_count // _GRAPHS_PER_CHUNK + 1)
    for chunk in track_progress("preparing examples", chunks, graph_count, len):
        batch = take_graphs(examples.batch, chunk)
        if frame.feature_count:  # the network then reads no tangent vectors, which are slow to compute
            no_tangents, features = (
                (np.empty((0, 0), np.float32), np.empty((0, 0), np.int32)),
                standardise_features(batch.features, frame),
            )
            inputs = DescriptionInputs(
                batch, *no_tangents, features, frame.vocabulary, count_label_bins(settings)
            )
        else:
            inputs = Embedding(batch, frame, settings).sources
        rows += [build_network_inputs(inputs, graph) for graph in range(len(chunk))]
    return np.concatenate(rows)


def _add_network(sample: Embedding, network: Network) -> Frame:
    """Return a frame whose node vectors are the principal axes of the untrained vectors and the states."""
    vectors, states = (
        dequantise_vectors(sample.vectors.values),
        run_network(sample.sources, compute_graph_totals(sample.batch, sample.frame), network).states,
    )
    state_scale = np.sqrt(_LEARNED_VARIANCE_FRACTION / max(states.var(axis=0).sum(), 1e-3))
    scales = np.repeat(
        [np.sqrt(1 - _LEARNED_VARIANCE_FRACTION), state_scale], [VECTOR_DIMENSION, STATE_WIDTH]
    )
    covariance = np.cov(np.hstack([vectors, states]) * scales, rowvar=False)
    axes = scales[:, None] * compute_principal_axes(covariance, VECTOR_DIMENSION)
    vector_axes, state_axes = np.split(axes, [VECTOR_DIMENSION])
    rows = np.hstack(list(sample.frame.vector_map))[:, :VECTOR_DIMENSION] @ vector_axes
    frame = replace(
        sample.frame,
        vector_map=build_affine_map(rows[:-1], rows[-1]),
        network=network._replace(state_map=build_affine_map(state_axes, -states.mean(axis=0) @ state_axes)),
    )
    embedding = Embedding(sample.batch, frame, sample.settings)
    fit_signature_maps(embedding)
    return embedding.frame


def _generate_variants(embedding: Embedding) -> Iterator[Embedding]:
    """Yield the embedding under each candidate weighting of the distance's terms."""
    frame, network = embedding.frame, embedding.frame.network
    assert network is not None
    rarity_weights = sorted({0.0, frame.distance_weights[1] / frame.distance_weights[0]})
    for rarity_weight, length in product(rarity_weights, _GRAPH_VECTOR_LENGTHS):
        variant = copy(embedding)  # keeps the node vectors, which the weights do not affect
        del variant.signatures
        variant.frame = replace(
            frame,
            network=network._replace(graph_vector_length=length),
            colour_weights=frame.colour_weights if rarity_weight else frame.colour_weights[:0],
            distance_weights=normalise_distance_weights(rarity_weight, _LEARNED_TERM_WEIGHT),
        )
        yield variant
