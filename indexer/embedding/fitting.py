"""Fits a frame to a sample of a collection."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import starmap
from typing import Any

import numpy as np

from indexer.embedding.descriptions import (
    LABEL_HOPS,
    MAX_VOCABULARY_SIZE,
    TANGENT_DIMENSION,
    compute_arc_labels,
    describe_sampled_nodes,
    get_block_widths,
)
from indexer.embedding.distance import normalise_distance_weights
from indexer.embedding.embed import Embedding, count_label_bins
from indexer.embedding.features import fit_feature_scaling
from indexer.embedding.frame import Frame
from indexer.embedding.projections import build_affine_map, build_random_axes, compute_principal_axes
from indexer.embedding.rarity import fit_colour_weights
from indexer.embedding.signatures import build_default_maps, fit_landmark_map, fit_signature_map
from indexer.errors import InvalidInput
from indexer.geometry.coverages import Coverages, concatenate_coverages
from indexer.geometry.spd import compute_karcher_mean, lift_tensors, sum_log_maps
from indexer.graph.batch import Batch, take_graphs
from indexer.graph.settings import Settings
from indexer.kernels import Array
from indexer.matching.assignment import VECTOR_DIMENSION

MAX_SAMPLE_GRAPHS = 2_000
MAX_SAMPLE_NODES = 40_000
MIN_SAMPLE_GRAPHS = 16
MIN_SAMPLE_NODES = 100
MAX_FEATURE_AXES = 32

# Each has a value for the tangent vectors, growth, labels and features.
_RELATIVE_VARIANCES = np.array([1.0, 0.25, 1.25, 4.0])
_MIN_VARIANCES = (5.0, 0.1, 0.1, 0.1)  # a sample of equal graphs has no variance to scale up
_DEFAULT_SCALES = (0.06, 0.2, 0.35, 0.4)

_FULL_RARITY_LABEL_FRACTION = 0.5  # the default without features
_LOOP_LENGTH = 0.7  # about half the distance of two random nodes
_TYPICAL_MEAN, _TYPICAL_TENSOR = [0.3, 0.5, 0.3, 0.3, -3], 0.003 * np.eye(5)
_MAX_AVERAGED_NODES = 2_000
_NODES_PER_TASK = 2_500
_TENSORS_PER_TASK = 1_024
_MAX_DESCRIBED_NODES = 15_000

type TaskRunner = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]
"""Calls a module-level function with each tuple of arguments, on any worker. Results are in order."""


def run_inline(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
    return list(starmap(function, tasks))


def count_sample_graphs(node_counts: Array) -> int:
    """Return how many of the first graphs make a full sample, or their number if they are too few."""
    return min(
        int(np.searchsorted(np.cumsum(node_counts), MAX_SAMPLE_NODES)) + 1,
        MAX_SAMPLE_GRAPHS,
        len(node_counts),
    )


def build_default_frame(sample: Batch, settings: Settings) -> Frame:
    """Return the built-in frame, scaled to the units of the sample's weights and features."""
    frame = _build_unscaled_frame(settings, sample.features.shape[1])
    if len(sample.weights):
        frame = replace(frame, weight_scale=float(np.median(sample.weights)))
    if sample.features.size:
        compression, centre, deviations = fit_feature_scaling(sample.features)
        axes = frame.feature_axes / deviations[:, None]
        frame = replace(frame, feature_compression=compression, feature_centre=centre, feature_axes=axes)
    return frame


def fit_frame(sample: Batch, settings: Settings) -> Frame:
    """Return the frame for a canonical sample, or the built-in frame if the sample is too small."""
    embedding = fit_embedding(sample, settings, run_inline)
    return embedding.frame if embedding else build_default_frame(sample, settings)


def fit_embedding(sample: Batch, settings: Settings, run_tasks: TaskRunner) -> Embedding | None:
    """Return a canonical sample embedded in a frame that is fitted to it, or None if it is too small."""
    if len(sample.node_offsets) <= MIN_SAMPLE_GRAPHS or sample.node_offsets[-1] < MIN_SAMPLE_NODES:
        return None
    embedding = Embedding(sample, build_default_frame(sample, settings), settings)
    coverages = embedding.coverages = _compute_sample_coverages(embedding, run_tasks)
    # Each step reads only the fields of the frame that earlier steps have set.
    embedding.frame = replace(
        embedding.frame,
        means=_fit_karcher_means(coverages, run_tasks),
        vocabulary=_select_vocabulary(np.concatenate([sample.node_labels, compute_arc_labels(sample)])),
    )
    embedding.frame = replace(embedding.frame, vector_map=_fit_vector_map(embedding))
    fit_signature_maps(embedding)
    embedding.frame = _fit_rarity(embedding)
    return embedding


def fit_signature_maps(embedding: Embedding) -> None:
    """Set the maps of `embedding.frame` from node vectors to signatures, before either map is used."""
    embedding.frame = replace(embedding.frame, landmark_map=fit_landmark_map(embedding.vectors))
    embedding.frame = replace(embedding.frame, signature_map=fit_signature_map(embedding.sketches))


@lru_cache(maxsize=16)
def _build_unscaled_frame(settings: Settings, feature_count: int) -> Frame:
    column_weights = np.array(settings.feature_weights)
    if len(column_weights) not in (1, feature_count) and feature_count:
        raise InvalidInput(
            f"feature_weights has {len(column_weights)} values, but nodes have {feature_count} features: "
            "give one value, or one for each feature"
        )
    is_projected = feature_count > MAX_FEATURE_AXES
    axes = build_random_axes(feature_count, MAX_FEATURE_AXES) if is_projected else np.eye(feature_count)
    block_weights = _get_block_weights(settings)
    if feature_count and block_weights[-1]:
        axes *= column_weights[:, None] / block_weights[-1]
    widths = get_block_widths(len(settings.radii), count_label_bins(settings), axes.shape[1])
    block_weights /= block_weights[widths > 0].max() or 1
    scales = np.repeat(block_weights * _DEFAULT_SCALES / [1, 1, 1, max(feature_count, 1) ** 0.5], widths)
    vector_axes = (
        build_random_axes(len(scales), VECTOR_DIMENSION) * (scales * _get_hop_weights(widths))[:, None]
    )
    typical_tensor = lift_tensors(np.array([_TYPICAL_MEAN]), _TYPICAL_TENSOR[None])
    landmark_map, signature_map = build_default_maps()
    return Frame(
        weight_scale=1.0,
        feature_centre=np.zeros(feature_count),
        feature_axes=axes,
        vocabulary=np.empty(0, np.int64),
        means=typical_tensor.repeat(len(settings.radii), axis=0),
        vector_map=build_affine_map(vector_axes, np.zeros(VECTOR_DIMENSION)),
        landmark_map=landmark_map,
        signature_map=signature_map,
        loop_length=_LOOP_LENGTH,
    )


def _compute_sample_coverages(embedding: Embedding, run_tasks: TaskRunner) -> Coverages:
    """This is most of a fit's time. The chunks are fixed, so the number of workers has no effect."""
    sample = embedding.batch
    chunk_numbers = sample.node_offsets[:-1] // _NODES_PER_TASK
    chunks = np.split(np.arange(len(chunk_numbers)), np.flatnonzero(np.diff(chunk_numbers)) + 1)
    tasks = [(take_graphs(sample, chunk), embedding.frame, embedding.settings) for chunk in chunks]
    return concatenate_coverages(run_tasks(_compute_chunk_coverages, tasks))


def _compute_chunk_coverages(batch: Batch, frame: Frame, settings: Settings) -> Coverages:
    """The values are already rounded to float32, which halves what a worker sends."""
    means, tensors, index = Embedding(batch, frame, settings).coverages
    return Coverages(means.astype(np.float32), tensors.astype(np.float32), index)


def _fit_karcher_means(coverages: Coverages, run_tasks: TaskRunner) -> Array:
    """Workers sum the log maps of fixed chunks, so the result does not depend on the number of workers.

    A task has a chunk of every radius, as a remote call takes longer than the logarithms of one.
    """
    means, tensors, index = coverages
    index = index[:: len(index) // _MAX_AVERAGED_NODES + 1]
    tasks: list[list[tuple[Array, Array]]] = [[] for _ in range(len(index) // _TENSORS_PER_TASK + 1)]
    for counts in map(np.bincount, index.T):
        for chunks, rows in zip(tasks, np.array_split(np.flatnonzero(counts), len(tasks)), strict=True):
            chunks.append((lift_tensors(means[rows], tensors[rows]), counts[rows] / len(index)))
    return compute_karcher_mean(
        lambda bases: np.sum(run_tasks(_sum_chunk_log_maps, [(chunks, bases) for chunks in tasks]), axis=0),
        means.shape[1] + 1,
    )


def _sum_chunk_log_maps(chunks: Sequence[tuple[Array, Array]], bases: Array) -> Array:
    """Each chunk is the lifted tensors of a radius, and their weights."""
    bases = np.broadcast_to(bases, (len(chunks), *bases.shape[-2:]))
    return np.array([sum_log_maps(*chunk, base) for chunk, base in zip(chunks, bases, strict=True)])


def _select_vocabulary(labels: Array) -> Array:
    distinct, counts = np.unique(labels, return_counts=True)
    return np.asarray(distinct[np.argsort(-counts, kind="stable")[:MAX_VOCABULARY_SIZE]])


def _fit_vector_map(embedding: Embedding) -> Array:
    """Scale each block of a description to its fraction of the variance, and find the principal axes."""
    inputs, radius_count = embedding.sources, len(embedding.settings.radii)
    rows = describe_sampled_nodes(inputs, len(inputs.features) // _MAX_DESCRIBED_NODES + 1)
    centre = rows.mean(axis=0)
    rows -= centre
    varying = np.flatnonzero(rows.any(axis=0))  # most label bins are empty
    covariance, rows = np.zeros((len(centre),) * 2), rows.take(varying, axis=1)
    covariance[np.ix_(varying, varying)] = rows.T @ rows / len(rows)

    widths = get_block_widths(radius_count, inputs.bin_count, inputs.features.shape[1])
    hop_weights = _get_hop_weights(widths)
    # The tangent vector of each radius is scaled separately.
    groups = np.repeat(np.arange(radius_count + 3), [*[TANGENT_DIMENSION] * radius_count, *widths[1:]])
    variances = np.bincount(groups, covariance.diagonal() * hop_weights**2)[groups]
    fractions = _compute_variance_fractions(embedding.settings, embedding.frame.feature_count) / [
        radius_count,
        1,
        1,
        1,
    ]
    scales = hop_weights * np.sqrt(
        np.repeat(fractions, widths) / np.maximum(variances, np.repeat(_MIN_VARIANCES, widths))
    )
    axes = scales[:, None] * compute_principal_axes(covariance * np.outer(scales, scales), VECTOR_DIMENSION)
    return build_affine_map(axes, -centre @ axes)


def _fit_rarity(embedding: Embedding) -> Frame:
    """Add the rarity distance. Colours hash labels and direction, so it scales with that block's variance."""
    frame = embedding.frame
    label_fraction = _compute_variance_fractions(embedding.settings, frame.feature_count)[2]
    if not label_fraction:
        return frame
    colour_weights, weight = fit_colour_weights(embedding.vectors)
    weight *= min(label_fraction / _FULL_RARITY_LABEL_FRACTION, 1)
    return replace(frame, colour_weights=colour_weights, distance_weights=normalise_distance_weights(weight))


def _compute_variance_fractions(settings: Settings, feature_count: int) -> Array:
    """Return the fraction of a node vector's variance that each block of the description gets."""
    is_present = np.array([True, True, count_label_bins(settings) > 0, feature_count > 0])
    variances = _RELATIVE_VARIANCES * _get_block_weights(settings) ** 2 * is_present
    return np.asarray(variances / (variances.sum() or 1))


def _get_block_weights(settings: Settings) -> Array:
    feature_weight = np.sqrt(np.mean(np.square(settings.feature_weights)))
    return np.array(
        [settings.structure_weight, settings.structure_weight, settings.label_weight, feature_weight]
    )


def _get_hop_weights(widths: Array) -> Array:
    """Return a weight for each column. Averaged labels vary less than a node's own, so they count twice."""
    weights, label_stop = np.ones(widths.sum()), widths[:3].sum()
    weights[label_stop - widths[2] // LABEL_HOPS * (LABEL_HOPS - 1) : label_stop] = 2**0.5
    return weights
