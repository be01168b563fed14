"""Signatures: one short vector for each graph, whose Euclidean distances approximate the default distance.

A graph's sketch has three parts: the soft histogram of its nodes over landmarks, its mean node vector, and
the log of its node count. The histogram is under a square root, so that one node matters most in a sparse
bin. The frame projects the sketch to the signature, whose last number depends on the node count alone.
In a trained frame, the graph's learned vector replaces the minor half of the projection.
"""

import numpy as np

from indexer.embedding.frame import Frame
from indexer.embedding.kmeans import refine_centroids
from indexer.embedding.network import GRAPH_VECTOR_WIDTH
from indexer.embedding.projections import (
    build_affine_map,
    build_random_axes,
    compute_principal_axes,
    project_rows,
)
from indexer.embedding.vectors import dequantise_vectors
from indexer.graph.batch import Ragged
from indexer.kernels import Array, kernel
from indexer.matching.assignment import QUANTISATION_SCALE, QUANTISATION_ZERO

SIGNATURE_WIDTH = 128
LANDMARK_COUNT = 256

_LEARNED_START, _LEARNED_STOP = SIGNATURE_WIDTH - 1 - GRAPH_VECTOR_WIDTH, SIGNATURE_WIDTH - 1
_AXIS_COUNT = 32  # the leading axes of a node vector, which have the largest variance
_SKETCH_WIDTH = LANDMARK_COUNT + _AXIS_COUNT + 1
_SQUARED_BANDWIDTH = 0.5  # landmarks within this squared distance get about equal fractions of a node
_MEAN_WEIGHT, _SIZE_WEIGHT = 0.6, 1.1  # relative to the histogram
_MIN_VARIANCE = 0.05
_WHITENING_EXPONENT = 0.15  # of each axis's variance: near graphs differ along the minor axes
_KMEANS_ITERATIONS, _MAX_KMEANS_POINTS = 2, 8_000
_ZERO, _STEP = np.float32(QUANTISATION_ZERO), np.float32(1 / QUANTISATION_SCALE)


def compute_signatures(sketches: Array, frame: Frame, graph_vectors: Array | None) -> Array:
    """Return each graph's signature in float32, shape (graphs, `SIGNATURE_WIDTH`)."""
    signatures = project_rows(sketches, frame.signature_map)
    if frame.network is not None and graph_vectors is not None:
        signatures[:, _LEARNED_START:_LEARNED_STOP] = frame.network.graph_vector_length * graph_vectors
    return signatures


@kernel(fastmath={"reassoc"})
def compute_learned_distances(signature: Array, signatures: Array, rows: Array) -> Array:
    """Return the squared distance between the learned vectors in `signature` and in each of `rows`."""
    distances = np.empty(len(rows))
    for position, row in enumerate(rows):
        total = np.float32(0)
        for axis in range(_LEARNED_START, _LEARNED_STOP):
            total += (signature[axis] - signatures[row, axis]) ** 2
        distances[position] = total
    return distances


def build_default_maps() -> tuple[Array, Array]:
    """Return the `landmark_map` and `signature_map` of the built-in frame."""
    landmarks = build_random_axes(LANDMARK_COUNT, _AXIS_COUNT)
    axes = build_random_axes(_SKETCH_WIDTH - 1, SIGNATURE_WIDTH - 1)
    return _build_landmark_map(landmarks), _build_signature_map(axes, np.zeros(_SKETCH_WIDTH))


def fit_landmark_map(sample: Ragged) -> Array:
    """Return a `landmark_map` fitted to the node records of a sample."""
    stride = len(sample.values) // _MAX_KMEANS_POINTS + 1
    points = np.ascontiguousarray(dequantise_vectors(sample.values[::stride])[:, :_AXIS_COUNT])
    return _build_landmark_map(_fit_landmarks(points))


def fit_signature_map(sketches: Array) -> Array:
    """Return a `signature_map` fitted to the sketches of a sample."""
    covariance = np.cov(sketches[:, :-1], rowvar=False, dtype=np.float32)
    variances = np.add.reduceat(covariance.diagonal(), [0, LANDMARK_COUNT]).clip(_MIN_VARIANCE)
    scales = np.repeat([1, _MEAN_WEIGHT] / np.sqrt(variances), [LANDMARK_COUNT, _AXIS_COUNT])
    axes = scales[:, None] * compute_principal_axes(
        covariance * np.outer(scales, scales), SIGNATURE_WIDTH - 1
    )
    variances = (covariance @ axes * axes).sum(axis=0).clip(0) + 1e-4
    whitening = variances**-_WHITENING_EXPONENT
    axes *= whitening / np.sqrt(max(variances @ whitening**2, 1))
    return _build_signature_map(axes, sketches.mean(axis=0))


def _build_landmark_map(landmarks: Array) -> Array:
    return build_affine_map(-2 * landmarks.T, (landmarks**2).sum(axis=1))


def _build_signature_map(axes: Array, mean_sketch: Array) -> Array:
    axes = np.pad(axes, (0, 1))
    axes[-1, -1] = _SIZE_WEIGHT
    return build_affine_map(axes, -mean_sketch @ axes)


def _fit_landmarks(points: Array) -> Array:
    """Return the centres after a few iterations of k-means."""
    rng = np.random.default_rng(0)
    centres = points[rng.choice(len(points), LANDMARK_COUNT, replace=len(points) < LANDMARK_COUNT)]
    return refine_centroids(points, centres, _KMEANS_ITERATIONS)


@kernel
def compute_sketches(offsets: Array, records: Array, landmark_map: Array) -> Array:
    """Return a sketch of each graph's node records, in float32."""
    sketches = np.zeros((len(offsets) - 1, _SKETCH_WIDTH), np.float32)
    for graph in range(len(sketches)):
        nodes = records[offsets[graph] : offsets[graph + 1]]
        vectors = np.empty((len(nodes), _AXIS_COUNT), np.float32)
        for node in range(len(nodes)):
            quantised = nodes[node].vector
            for axis in range(vectors.shape[1]):
                vectors[node, axis] = (np.float32(quantised[axis]) - _ZERO) * _STEP
        if len(nodes):
            _write_sketch(vectors, project_rows(vectors, landmark_map), sketches[graph])
            sketches[graph, -1] = np.log(nodes[0].nodes)
    return sketches


@kernel(fastmath={"reassoc"})
def _write_sketch(vectors: Array, partial_distances: Array, sketch: Array) -> None:
    """`partial_distances` are the squared distances to the landmarks, minus each vector's squared norm."""
    mean, count = sketch[LANDMARK_COUNT:], np.float32(len(vectors))
    for node in range(len(vectors)):
        weights, offset, total = partial_distances[node], np.float32(_SQUARED_BANDWIDTH), np.float32(0)
        for axis in range(vectors.shape[1]):
            offset += vectors[node, axis] * vectors[node, axis]
            mean[axis] += vectors[node, axis] / count
        for j in range(len(weights)):
            weight = np.float32(1) / (weights[j] + offset)
            for _ in range(3):  # the eighth power, in a form that vectorises
                weight *= weight
            weights[j] = weight
            total += weights[j]
        scale = np.float32(1) / (count * total)
        for j in range(len(weights)):
            sketch[j] += scale * weights[j]
    for j in range(LANDMARK_COUNT):
        sketch[j] = np.sqrt(sketch[j])
