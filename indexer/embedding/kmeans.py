"""Lloyd's k-means, for the landmarks of a frame and the cells of a signature index."""

import numpy as np

from indexer.kernels import Array

_ROWS_PER_PRODUCT = 4_096


def refine_centroids(points: Array, initial: Array, iteration_count: int) -> Array:
    """Return the centroids after some iterations. Each counts as a point of its cluster, so none is empty."""
    centroids, width = initial.copy(), points.shape[1]
    for _ in range(iteration_count):
        nearest = find_nearest_centroids(points, centroids)
        # `add.at` is several times faster on one axis than on two.
        np.add.at(
            centroids.reshape(-1), (nearest[:, None] * width + np.arange(width)).ravel(), points.ravel()
        )
        centroids /= np.bincount(nearest, minlength=len(centroids))[:, None] + 1
    return centroids


def find_nearest_centroids(points: Array, centroids: Array) -> Array:
    """Return the index of each point's nearest centroid."""
    half_norms, nearest = (centroids**2).sum(axis=1) / 2, np.empty(len(points), np.int64)
    for start in range(0, len(points), _ROWS_PER_PRODUCT):
        scores = points[start : start + _ROWS_PER_PRODUCT] @ centroids.T
        scores -= half_norms
        nearest[start : start + len(scores)] = scores.argmax(axis=1)
    return nearest
