"""Robust scaling of node features.

Each column x is compressed to r · asinh((x − o) / r), which is linear within the range r of the origin o
and logarithmic beyond it, and is then standardised. Without the compression, a few outliers or a heavy
tail would set the standard deviation, and the differences between all other nodes would round to 0.
"""

import numpy as np

from indexer.embedding.frame import Frame
from indexer.graph.batch import Batch
from indexer.kernels import Array, kernel

_QUANTILE_COUNT = 257
_RANGE_QUANTILES = (0.1, 0.3, 0.6, 0.9)  # of the nonzero distances from the origin
_NEARLY_LINEAR = 100  # times the largest of those distances
_MIN_SENTINEL_FRACTION = 0.1
_SENTINEL_GAP = 5  # times the spread of all other values
_MIN_RANGE = 1e-100
_MIN_GAIN = 0.05  # in nats per value: a smaller gain in likelihood may be sampling noise
_MAX_STANDARD_SCORE = 1e6  # keeps an outlier finite in float32


def fit_feature_scaling(features: Array) -> tuple[Array, Array, Array]:
    """Return each column's compression, and its mean and standard deviation after that compression."""
    features = np.sort(features, axis=0)  # makes the sums independent of the order of the graphs
    quantiles = features[np.linspace(0, len(features) - 1, _QUANTILE_COUNT).round().astype(int)]
    compression = np.array([_fit_compression(column) for column in quantiles.T])
    compressed = _compress_features(features, compression)
    deviations = compressed.std(axis=0)
    return compression, compressed.mean(axis=0), np.where(deviations > _MIN_RANGE, deviations, 1)


def standardise_features(features: Array, frame: Frame) -> Array:
    """Return the scaled and projected features in float32, shape (nodes, axes)."""
    if len(frame.feature_compression) and features.size:
        features = _compress_features(features, frame.feature_compression)
    return _project_features(features, frame.feature_centre, frame.feature_axes)


def compute_graph_totals(batch: Batch, frame: Frame) -> Array:
    """Return each graph's log node count, and the compressed sum of each feature column that has a weight.

    A sum of counts survives the splitting and merging of nodes, which a sum of compressed counts does not.
    """
    columns = np.flatnonzero(frame.feature_axes.any(axis=1))
    totals = np.empty((len(batch.node_offsets) - 1, 1 + len(columns)), np.float32)
    _write_totals(batch.node_offsets, batch.features, columns, frame.feature_compression, totals)
    return totals


@kernel
def _write_totals(
    node_offsets: Array, features: Array, columns: Array, compression: Array, totals: Array
) -> None:
    for graph in range(len(totals)):
        totals[graph, 0] = np.log(max(node_offsets[graph + 1] - node_offsets[graph], 1))
        for position, column in enumerate(columns):
            total = 0.0
            for node in range(node_offsets[graph], node_offsets[graph + 1]):
                total += features[node, column] - compression[column, 0]
            totals[graph, 1 + position] = np.arcsinh(total / compression[column, 1])


def _compress_features(features: Array, compression: Array) -> Array:
    origins, ranges = compression.T
    return np.asarray(ranges * np.arcsinh((features - origins) / ranges))


def _fit_compression(quantiles: Array) -> tuple[float, float]:
    """Return the origin and range under which a column is most likely to be normally distributed.

    The origin is the median, for outliers on either side, or the minimum, for counts and other skewed values.
    """
    median = quantiles[len(quantiles) // 2]
    if quantiles[-1] - quantiles[0] <= _MIN_RANGE:
        return median, 1.0
    if (sentinel := _find_sentinel(quantiles)) is not None:  # its copies would dominate the likelihood
        others = quantiles[quantiles != sentinel]
        return others[len(others) // 2], np.ptp(others) / 4
    candidates = [(median, _NEARLY_LINEAR * (quantiles[-1] - quantiles[0]))]
    for origin in median, quantiles[0]:
        distances = np.sort(np.abs(quantiles[quantiles != origin] - origin)).clip(_MIN_RANGE)
        candidates += [(origin, distances[int(level * len(distances))]) for level in _RANGE_QUANTILES]
    origins, ranges = np.array(candidates).T
    scaled = (quantiles[:, None] - origins) / ranges
    log_deviations = np.log(ranges * np.arcsinh(scaled).std(axis=0))
    costs = log_deviations + np.log(np.hypot(1, scaled)).mean(axis=0)  # the second term is the Jacobian
    costs[0] -= _MIN_GAIN
    return candidates[int(costs.argmin())]


def _find_sentinel(quantiles: Array) -> float | None:
    """Return the most frequent value if it is common and far from all others, as -9999 for "missing" is."""
    values, counts = np.unique(quantiles, return_counts=True)
    mode, others = values[counts.argmax()], np.delete(values, counts.argmax())
    is_common = counts.max() >= _MIN_SENTINEL_FRACTION * len(quantiles)
    is_distant = _MIN_RANGE < np.ptp(others) < np.abs(others - mode).min() / _SENTINEL_GAP
    return float(mode) if is_common and is_distant else None


@kernel
def _project_features(features: Array, centre: Array, axes: Array) -> Array:
    scores, row = np.empty((len(features), axes.shape[1]), np.float32), np.empty(axes.shape[1])
    for node in range(len(features) if len(row) else 0):
        row[:] = 0
        for column in range(features.shape[1]):
            for axis in range(len(row)):
                row[axis] += (features[node, column] - centre[column]) * axes[column, axis]
        for axis in range(len(row)):
            scores[node, axis] = min(max(row[axis], -_MAX_STANDARD_SCORE), _MAX_STANDARD_SCORE)
    return scores
