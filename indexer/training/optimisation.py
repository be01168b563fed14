"""Fits the weights of `embedding.network` with JAX and Optax. No other module imports them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from indexer.embedding.network import GRAPH_VECTOR_WIDTH, NORM_EPSILON, STATE_WIDTH
from indexer.kernels import Array
from indexer.progress import track_progress
from indexer.training.minibatches import Minibatch, MinibatchSampler

_MESSAGE_LAYER_COUNT = 3
_READOUT_WIDTH = 128
_TEMPERATURE = 0.08
_PEAK_LEARNING_RATE = 0.03
_PEAK_INPUT_NOISE = 0.25
"""In standard deviations. It keeps the network from memorising its inputs, and decays with the learning
rate, so that fine differences are learned last."""
_WARMUP_FRACTION = 0.05
_WEIGHT_DECAY = 0.01


class Layer(NamedTuple):
    matrix: Any
    offset: Any


class Parameters(NamedTuple):
    input_layer: Layer
    message_layers: list[Layer]
    readout_layer: Layer
    hidden_layer: Layer
    output_layer: Layer


def optimise_parameters(sampler: MinibatchSampler, step_count: int) -> Parameters:
    """Minimise a supervised contrastive loss. The same examples give the same weights on one machine."""
    rng = np.random.default_rng(0)
    parameters = initialise_parameters(sampler, rng)
    state = jax.jit(_build_optimiser(1.0).init)(parameters)
    rates = np.interp(
        np.arange(step_count) / step_count, [0, _WARMUP_FRACTION, 1], [0, _PEAK_LEARNING_RATE, 0]
    )
    previous: tuple[Array, jax.Array] | None = None
    for rate in track_progress("training", rates.astype(np.float32), step_count):
        minibatch = sampler.build_minibatch(graphs := sampler.draw_graphs(rng), rng)
        noise = _PEAK_INPUT_NOISE * float(rate) / _PEAK_LEARNING_RATE
        minibatch.inputs[:] += noise * rng.standard_normal(minibatch.inputs.shape, np.float32)
        parameters, state, vectors = _run_step(parameters, state, minibatch, rate)
        if previous:  # reading the previous step's result waits for it, while this step runs
            sampler.record_vectors(*jax.device_get(previous))
        previous = graphs, vectors
    return jax.device_get(parameters)  # type: ignore[no-any-return]


def initialise_parameters(sampler: MinibatchSampler, rng: np.random.Generator) -> Parameters:
    def build_layer(rows: int, columns: int, gain: float) -> Layer:
        matrix = rng.normal(0, gain / rows**0.5, (rows, columns))
        return Layer(matrix.astype(np.float32), np.zeros(columns, np.float32))

    return Parameters(
        build_layer(sampler.input_width, STATE_WIDTH, 1.4),
        [
            build_layer((1 + sampler.direction_count) * STATE_WIDTH, STATE_WIDTH, 0.7)
            for _ in range(_MESSAGE_LAYER_COUNT)
        ],
        build_layer(STATE_WIDTH + sampler.total_width, _READOUT_WIDTH, 0.5),
        build_layer(_READOUT_WIDTH, _READOUT_WIDTH, 0.5),
        build_layer(_READOUT_WIDTH, GRAPH_VECTOR_WIDTH, 1.0),
    )


def compute_graph_vectors(parameters: Parameters, minibatch: Minibatch) -> jax.Array:
    """The differentiable equivalent of `network.run_network`."""
    states = jax.nn.relu(_apply_layer(parameters.input_layer, minibatch.inputs))
    for matrix, offset in parameters.message_layers:
        direction_count = len(matrix) // STATE_WIDTH - 1
        messages = states[minibatch.senders] * minibatch.message_weights[:, None]
        sums = jax.ops.segment_sum(messages, minibatch.receivers, direction_count * len(states))
        # Two products are faster than concatenating their inputs.
        updates = states @ matrix[:STATE_WIDTH] + sums.reshape(len(states), -1) @ matrix[STATE_WIDTH:]
        states += jax.nn.relu(updates + offset)
    pooled = jnp.log1p(jax.ops.segment_sum(states, minibatch.node_graphs, len(minibatch.totals)))
    hidden = jax.nn.relu(_apply_layer(parameters.readout_layer, jnp.hstack([pooled, minibatch.totals])))
    hidden += jax.nn.relu(_apply_layer(parameters.hidden_layer, hidden))
    vectors = _apply_layer(parameters.output_layer, hidden)
    return vectors * jax.lax.rsqrt(jnp.square(vectors).sum(axis=1, keepdims=True) + NORM_EPSILON)


def _apply_layer(layer: Layer, rows: Any) -> jax.Array:
    return jnp.matmul(rows, layer.matrix) + layer.offset  # type: ignore[no-any-return]


def _compute_loss(parameters: Parameters, minibatch: Minibatch) -> tuple[jax.Array, jax.Array]:
    """Return the loss, and the learned vectors."""
    vectors = compute_graph_vectors(parameters, minibatch)
    logits = jnp.where(minibatch.is_candidate, vectors @ vectors.T / _TEMPERATURE, -1e4)
    return -(jax.nn.log_softmax(logits) * minibatch.targets).sum() / len(vectors), vectors


def _build_optimiser(learning_rate: Any) -> Any:
    """Muon reached a better network than Adam in the same number of steps."""
    return optax.contrib.muon(learning_rate, beta=0.9, weight_decay=_WEIGHT_DECAY)


@jax.jit
def _run_step(parameters: Parameters, state: Any, minibatch: Minibatch, rate: Any) -> tuple[Any, Any, Any]:
    gradients, vectors = jax.grad(_compute_loss, has_aux=True)(parameters, minibatch)
    updates, state = _build_optimiser(rate).update(gradients, state, parameters)
    return optax.apply_updates(parameters, updates), state, vectors
