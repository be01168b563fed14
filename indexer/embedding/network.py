"""Inference for the message-passing network of a trained frame. `training.optimisation` fits its weights.

The input layer maps each node to a state. Each message layer adds a function of the node's state and of its
neighbours' states, with successors and predecessors kept apart in a directed graph. The final states, at
unit length, are added to the node vectors. Three more layers map their sum, and the graph's totals, to its
learned vector.
"""

from typing import NamedTuple

import numpy as np

from indexer.embedding.descriptions import (
    TANGENT_DIMENSION,
    DescriptionInputs,
    compute_label_histograms,
    compute_record_offsets,
    copy_values,
)
from indexer.embedding.projections import project_rows
from indexer.graph.batch import Batch
from indexer.kernels import Array, called_kernel, compact_kernel
from indexer.matching.assignment import get_sample_index

STATE_WIDTH = 64
GRAPH_VECTOR_WIDTH = 64
NORM_EPSILON = 1e-6

_DEGREE_COLUMNS = 3  # out-degree, in-degree and self-loop


class Network(NamedTuple):
    """Each layer and map is from `build_affine_map`."""

    input_layer: Array
    message_layers: Array
    """Stacked along the first axis."""
    readout_layer: Array
    """From the log of a graph's summed states, followed by its totals."""
    hidden_layer: Array
    output_layer: Array
    state_map: Array
    """From a node's state to what is added to its vector."""
    graph_vector_length: float
    """The length of the graph's learned vector in the signature."""


class NetworkOutputs(NamedTuple):
    """Both have rows of unit length, in float32."""

    states: Array
    """One row for each node record."""
    graph_vectors: Array


def run_network(inputs: DescriptionInputs, totals: Array, network: Network) -> NetworkOutputs:
    """`totals` are from `features.compute_graph_totals`."""
    states, pooled = _compute_states(inputs, network.input_layer, network.message_layers)
    hidden = project_rows(np.hstack([pooled, totals]), network.readout_layer).clip(0)
    hidden += project_rows(hidden, network.hidden_layer).clip(0)
    return NetworkOutputs(
        _normalise_rows(states), _normalise_rows(project_rows(hidden, network.output_layer))
    )


@compact_kernel
def build_network_inputs(inputs: DescriptionInputs, graph: int) -> Array:
    """Return a row for each node: log degrees, self-loop, label histogram, and features or tangent vectors.

    Tangent vectors are used only if there are no features. Beside features they made the network overfit.
    """
    batch, tangents, tangent_index, features, vocabulary, bin_count = inputs
    first, size = batch.node_offsets[graph], batch.node_offsets[graph + 1] - batch.node_offsets[graph]
    slot_offsets, value_start = batch.slot_offsets[first : first + size + 1], _DEGREE_COLUMNS + bin_count
    radius_count = 0 if features.shape[1] else tangent_index.shape[1]
    rows = np.zeros((size, value_start + features.shape[1] + radius_count * TANGENT_DIMENSION), np.float32)
    for node in range(size):
        for slot in range(slot_offsets[node], slot_offsets[node + 1]):
            rows[node, 0] += batch.out_labels[slot] != 0
            rows[node, 1] += batch.in_labels[slot] != 0
        rows[node, 0], rows[node, 1] = np.log1p(rows[node, 0]), np.log1p(rows[node, 1])
        rows[node, 2] = len(batch.loop_labels) > 0 and batch.loop_labels[first + node] != 0
        copy_values(features[first + node], rows[node, value_start:])
        for radius in range(radius_count):
            tangent = tangents[tangent_index[first + node, radius]]
            copy_values(tangent, rows[node, value_start + radius * TANGENT_DIMENSION :])
    if bin_count:
        bins, histograms = compute_label_histograms(batch, first, slot_offsets, vocabulary)
        for node in range(size):
            for column in range(len(bins)):
                rows[node, _DEGREE_COLUMNS + bins[column]] = np.sqrt(histograms[node, column])
    return rows


def _normalise_rows(rows: Array) -> Array:
    rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True) + NORM_EPSILON)
    return rows


@compact_kernel
def _compute_states(
    inputs: DescriptionInputs, input_layer: Array, message_layers: Array
) -> tuple[Array, Array]:
    """Return the final state of each node that has a record, and the log of each graph's summed states."""
    node_offsets, record_offsets = (
        inputs.batch.node_offsets,
        compute_record_offsets(inputs.batch.node_offsets),
    )
    sampled = np.empty((record_offsets[-1], STATE_WIDTH), np.float32)
    pooled = np.zeros((len(node_offsets) - 1, STATE_WIDTH), np.float32)
    for graph in range(len(pooled)):
        states = project_rows(build_network_inputs(inputs, graph), input_layer)
        size, record_count = len(states), record_offsets[graph + 1] - record_offsets[graph]
        for node in range(size):
            for axis in range(STATE_WIDTH):
                states[node, axis] = max(states[node, axis], np.float32(0))
        for layer in range(len(message_layers)):
            updates = project_rows(_gather_messages(inputs.batch, graph, states), message_layers[layer])
            for node in range(size):
                for axis in range(STATE_WIDTH):
                    states[node, axis] += max(updates[node, axis], np.float32(0))
        for node in range(size):
            for axis in range(STATE_WIDTH):
                pooled[graph, axis] += states[node, axis]
        for axis in range(STATE_WIDTH):
            pooled[graph, axis] = np.log1p(pooled[graph, axis])
        for row in range(record_count):
            copy_values(
                states[get_sample_index(row, record_count, size)], sampled[record_offsets[graph] + row]
            )
    return sampled, pooled


@called_kernel
def _gather_messages(batch: Batch, graph: int, states: Array) -> Array:
    """Return each node's state, followed by its neighbours' summed states over √degree in each direction."""
    first, direction_count = batch.node_offsets[graph], 1 + batch.directed
    rows = np.zeros((len(states), (1 + direction_count) * STATE_WIDTH), np.float32)
    for node in range(len(states)):
        copy_values(states[node], rows[node])
        for direction in range(direction_count):
            labels = batch.in_labels if direction else batch.out_labels
            message, degree = rows[node, (1 + direction) * STATE_WIDTH :], 0
            for slot in range(batch.slot_offsets[first + node], batch.slot_offsets[first + node + 1]):
                if labels[slot]:
                    degree += 1
                    for axis in range(STATE_WIDTH):
                        message[axis] += states[np.uint32(batch.neighbours[slot]), axis]
            scale = np.float32(1 / np.sqrt(max(degree, 1)))
            for axis in range(STATE_WIDTH):
                message[axis] *= scale
    return rows
