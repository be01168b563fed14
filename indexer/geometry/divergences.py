"""The two divergences of Escolano, Bonev and Lozano, between point sets and between populations.

Both work on the distinct points of the union, as `axes`, shape (d, points), and on `counts`, shape
(points, 2): how often each set holds each point. A graph's population repeats its tensors, so ties are
common and must not depend on order.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from indexer.errors import InvalidInput, LimitExceeded
from indexer.geometry.logarithms import compute_centred_logs
from indexer.graph.batch import Ragged
from indexer.graph.refinement import sort_by
from indexer.kernels import Array, called_kernel, kernel, mix_hash

Divergence = Literal["henze-penrose", "kdp"]

MAX_HENZE_PENROSE_NODES = 10_000
"""The most nodes, or points, on either side: the spanning tree's time grows with their square."""

_TENSOR_TOLERANCE = 1e-6  # a distance in the tangent space
_POINT_TOLERANCE = 1e-10  # of the largest coordinate
_UNIFORMITY_Z_SCORE = 1.96  # the 95% bound on the standard score of a cell's median


def henze_penrose(x: ArrayLike, y: ArrayLike) -> float:
    """Return 1 minus the fraction of edges that join x to y in the minimum spanning tree of both.

    The shapes are (n, d) and (m, d). Two samples of one distribution and size give about ½, and sets far
    apart nearly 1. Equal points count by the mean over their possible orders.
    """
    axes, counts = _deduplicate_points(x, y)
    _check_size(counts.sum(axis=0).max())
    return _compute_henze_penrose(axes, counts, _POINT_TOLERANCE)


def kdp(x: ArrayLike, y: ArrayLike) -> float:
    """Return ½ Σ |fraction of x − fraction of y| over the cells of Stowell and Plumbley's k-d partition.

    The shapes are (n, d) and (m, d). Equal sets give 0, and sets that share no cell 1. Equal points
    stay in one cell.
    """
    return _compute_kdp(*_deduplicate_points(x, y), _POINT_TOLERANCE)


def compute_population_divergences(method: Divergence, query: Array, stored: Ragged) -> Array:
    """Return the divergence of a population (n, d, d) from each stored one, at the pair's own Karcher mean.

    An empty population is at 0 from another, and at 1 from the rest.
    """
    if method == "henze-penrose":
        _check_size(max(len(query), np.diff(stored.offsets).max(initial=0)))
    query, tensors = (np.require(stack, np.float64, ["C", "W"]) for stack in (query, stored.values))
    return _compute_divergences(
        query, np.require(stored.offsets, np.int64, ["C", "W"]), tensors, method == "kdp"
    )


def _check_size(size: int) -> None:
    if size > MAX_HENZE_PENROSE_NODES:
        raise LimitExceeded(
            f"henze-penrose supports up to {MAX_HENZE_PENROSE_NODES:,} nodes or points, got {size:,}; "
            "kdp has no such limit"
        )


def _deduplicate_points(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Return the axes and counts of two point sets' sorted union, scaled into [−1, 1]."""
    first, second = _validate_points(x, "x"), _validate_points(y, "y")
    if first.shape[1] != second.shape[1]:
        raise InvalidInput(f"x has points of {first.shape[1]} coordinates, but y of {second.shape[1]}")
    points, rows = np.unique(np.concatenate([first, second]), axis=0, return_inverse=True)
    counts = [np.bincount(side, minlength=len(points)) for side in np.split(rows, [len(first)])]
    axes = np.ascontiguousarray(points.T) / (np.abs(points).max() or 1.0)
    return axes, np.column_stack(counts).astype(np.float64)


def _validate_points(points: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(points).astype(np.float64, casting="same_kind")
    except TypeError, ValueError:
        raise InvalidInput(f"{name} must be a rectangular array of real numbers") from None
    if array.ndim not in (1, 2) or not array.size:
        raise InvalidInput(f"{name} must have a non-empty shape (points, coordinates), got {array.shape}")
    if not np.isfinite(array).all():
        raise InvalidInput(f"{name} contains NaN or infinity")
    return array.reshape(len(array), -1)


@kernel
def _compute_divergences(query: Array, offsets: Array, tensors: Array, use_kdp: bool) -> Array:
    divergences = np.empty(len(offsets) - 1)
    for g in range(len(divergences)):
        other = tensors[offsets[g] : offsets[g + 1]]
        if not len(query) or not len(other):
            divergences[g] = len(query) != len(other)
            continue
        union, counts, fractions = _deduplicate_tensors(query, other)
        axes = compute_centred_logs(union, fractions).T.copy()
        if use_kdp:
            divergences[g] = _compute_kdp(axes, counts, _TENSOR_TOLERANCE)
        else:
            divergences[g] = _compute_henze_penrose(axes, counts, _TENSOR_TOLERANCE)
    return divergences


@called_kernel
def _deduplicate_tensors(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Return two populations' distinct tensors, their counts and their fractions of the union.

    They are in order of hash, which depends neither on the order of nodes nor on which graph comes first.
    """
    size, d = len(x) + len(y), x.shape[1]
    keys = np.empty(size)
    for k in range(size):
        bits, key = (x[k] if k < len(x) else y[k - len(x)]).view(np.int64), d
        for i in range(d):
            for j in range(i, d):
                key = mix_hash(key, bits[i, j])
        keys[k] = key
    union, counts, fractions = np.empty((size, d, d)), np.zeros((size, 2)), np.zeros(size)
    order, row, last = np.arange(size), -1, np.nan
    sort_by(order, size, keys, keys)
    for index in order:
        if keys[index] != last:
            row, last, tensor = row + 1, keys[index], x[index] if index < len(x) else y[index - len(x)]
            for i in range(d):
                for j in range(d):
                    union[row, i, j] = tensor[i, j]
        counts[row, int(index >= len(x))] += 1
        fractions[row] += 1 / size
    return union[: row + 1], counts[: row + 1], fractions[: row + 1]


@kernel
def _compute_henze_penrose(axes: Array, counts: Array, tolerance: float) -> float:
    order, parents, squared_distances = _build_spanning_tree(axes)
    return score_spanning_tree(order, parents, squared_distances, counts, tolerance)


@called_kernel
def score_spanning_tree(
    order: Array, parents: Array, squared_distances: Array, counts: Array, tolerance: float
) -> float:
    """Return the divergence from the expected cross edges, within and between groups of equal points."""
    groups, group_counts = np.empty(len(counts), np.int64), np.zeros((len(counts), 2))
    for v in order:
        groups[v] = groups[parents[v]] if squared_distances[v] < tolerance * tolerance else v
        for side in range(2):
            group_counts[groups[v], side] += counts[v, side]
    cross_edges = size = 0.0
    for v in order:
        x, y = group_counts[v, 0], group_counts[v, 1]
        if groups[v] == v:
            size += x + y
            cross_edges += 2 * x * y / (x + y)
            if parents[v] >= 0:
                other_x, other_y = group_counts[groups[parents[v]], 0], group_counts[groups[parents[v]], 1]
                cross_edges += (x * other_y + y * other_x) / ((x + y) * (other_x + other_y))
    return 1 - cross_edges / (size - 1)


@called_kernel
def _build_spanning_tree(axes: Array) -> tuple[Array, Array, Array]:
    """Return the order in which Prim's method joins the points, their parents and squared distances."""
    count = axes.shape[1]
    order, parents, squared_distances = np.arange(count), np.full(count, -1), np.full(count, np.inf)
    # Columns are kept in `order`, so that distances to the points still outside are contiguous sums.
    columns, distances = axes.copy(), np.empty(count)
    for tree_size in range(1, count):
        for index in range(count - tree_size):
            distances[index] = 0
        for axis in range(len(axes)):
            last, outside = columns[axis, tree_size - 1], columns[axis, tree_size:]
            for index in range(len(outside)):
                distances[index] += (outside[index] - last) * (outside[index] - last)
        nearest, min_distance = tree_size, np.inf
        for index in range(tree_size, count):
            v = order[index]
            if distances[index - tree_size] < squared_distances[v]:
                parents[v], squared_distances[v] = order[tree_size - 1], distances[index - tree_size]
            if squared_distances[v] < min_distance:
                nearest, min_distance = index, squared_distances[v]
        order[tree_size], order[nearest] = order[nearest], order[tree_size]
        for axis in range(len(axes)):
            columns[axis, tree_size], columns[axis, nearest] = (
                columns[axis, nearest],
                columns[axis, tree_size],
            )
    return order, parents, squared_distances


@kernel
def _compute_kdp(axes: Array, counts: Array, tolerance: float) -> float:
    """Halve cells along each axis in turn: down to the depth ½ log2 N, and on until a cell looks uniform."""
    d, size_x, size_y = len(axes), 0.0, 0.0
    for v in range(len(counts)):
        size_x, size_y = size_x + counts[v, 0], size_y + counts[v, 1]
    box = np.empty((d, 2))
    for axis in range(d):
        box[axis, 0], box[axis, 1] = min(axes[axis]), max(axes[axis])
    variation, cells = 0.0, [(np.arange(len(counts)), box, 0, 0)]
    while cells:
        members, box, depth, axis_counter = cells.pop()
        x = y = 0.0
        for member in members:
            x, y = x + counts[member, 0], y + counts[member, 1]
        split, median = 0, 0.0
        for _ in range(d if x and y else 0):  # splitting a cell of one set changes nothing
            split, median = _find_median_split(axes[axis_counter % d], counts, members, x + y, tolerance)
            if split:
                break
            axis_counter += 1
        low, high = box[axis_counter % d, 0], box[axis_counter % d, 1]
        is_uniform = (x + y) ** 0.5 * abs(2 * median - low - high) < _UNIFORMITY_Z_SCORE * (high - low)
        if not split or (is_uniform and 1 << 2 * min(depth, 30) >= size_x + size_y):
            variation += abs(x * size_y - y * size_x)
            continue
        for side in range(2):
            half = box.copy()
            half[axis_counter % d, 1 - side] = median
            cells.append((members[split:] if side else members[:split], half, depth + 1, axis_counter + 1))
    return variation / (2 * size_x * size_y)


@called_kernel
def _find_median_split(
    values: Array, counts: Array, members: Array, size: float, tolerance: float
) -> tuple[int, float]:
    """Sort a cell by value. Return the index and midpoint of the gap nearest its median, or index 0."""
    sort_by(members, len(members), values, values)
    split, median, lower_count, imbalance = 0, 0.0, 0.0, np.inf
    for index in range(1, len(members)):
        lower_count += counts[members[index - 1], 0] + counts[members[index - 1], 1]
        left, right = values[members[index - 1]], values[members[index]]
        if right - left > tolerance and abs(2 * lower_count - size) < imbalance:
            split, median, imbalance = index, (left + right) / 2, abs(2 * lower_count - size)
    return split, median
