"""Point sets, outlines and images as Delaunay graphs.

A node's `xy` is its position once the shape is centred and scaled to a root mean square radius of 1. Its `x`
holds three rotation-invariant features: its radius, and the mean and the largest length of its edges.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.shapes import images
from indexer.formats.source import Record, parse_record, translate_parser_errors
from indexer.graph.graph import Graph
from indexer.graph.limits import check_size
from indexer.kernels import Array

OUTLINE_POINTS = 80
_DECIMALS = 9
_ANGLE_TOLERANCE = 1e-6


def from_points(points: Any, id: str = "shape") -> Graph:
    """Return the Delaunay graph of points, shape (n, 2). Node ids are row indices; duplicates are dropped.

    Two points are joined if some circle through them has all others strictly outside. So all diagonals
    between cocircular points are omitted, where a triangulation would select some arbitrarily.
    """
    with translate_parser_errors(f"graph {id!r}"):
        return _build_delaunay_graph(_validate_points(points), id)


def from_outline(outline: Any, id: str = "shape", points: int = OUTLINE_POINTS) -> Graph:
    """Return the Delaunay graph of `points` points at equal steps along a closed polygon, shape (n, 2)."""
    with translate_parser_errors(f"graph {id!r}"):
        return _build_delaunay_graph(_resample_outline(_validate_points(outline), points), id)


def from_image(image: Any, id: str = "shape", silhouette: bool | None = None) -> Graph:
    """Return the Delaunay graph of an image's SIFT points, or of the outline of its largest silhouette.

    The image is an array or a path. If `silhouette` is None, a binary image is a silhouette.
    """
    with translate_parser_errors(f"graph {id!r}"):
        return _build_image_graph(image, silhouette, id)


def _build_image_graph(image: Any, silhouette: bool | None, id: str) -> Graph:
    intensities = images.load_greyscale(image)
    if images.is_binary(intensities) if silhouette is None else silhouette:
        return _build_delaunay_graph(_resample_outline(images.trace_outline(intensities), OUTLINE_POINTS), id)
    return _build_delaunay_graph(images.detect_sift_points(intensities), id)


def _validate_points(coordinates: Any) -> Array:
    points = np.array(coordinates, np.float64)
    if points.size and (points.ndim != 2 or points.shape[1] != 2):
        raise ValueError(f"expected points of two coordinates, shape (n, 2), not {points.shape}")
    if not (np.abs(points) < 1e150).all():
        raise ValueError("a coordinate is NaN or infinite")
    check_size("the graph", len(points))
    return points.reshape(-1, 2)


def _resample_outline(outline: Array, count: int) -> Array:
    check_size("the graph", count)
    if not len(outline) or count < 1:
        raise ValueError("an outline must have at least one point")
    closed = _normalize_points(np.vstack([outline, outline[:1]]))
    arc_lengths = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    steps = np.linspace(0, arc_lengths[-1], count, endpoint=False)
    return np.column_stack([np.interp(steps, arc_lengths, axis) for axis in closed.T])


def _normalize_points(points: Array) -> Array:
    centred = points - points[0]
    centred -= centred.mean(axis=0)
    scaled: Array = centred / (np.sqrt(np.square(centred).sum(axis=1).mean()) or 1.0)
    return scaled


def _build_delaunay_graph(points: Array, id: str) -> Graph:
    if not len(points):
        return Graph(id, 0, np.empty((0, 2), np.int32))
    unique_rows = np.sort(np.unique(_normalize_points(points).round(_DECIMALS), axis=0, return_index=True)[1])
    xy = _normalize_points(points[unique_rows])
    edges = _compute_delaunay_edges(xy).astype(np.int32)
    attributes = {
        "xy": xy.round(_DECIMALS).tolist(),
        "x": _compute_features(xy, edges).round(_DECIMALS).tolist(),
    }
    return Graph(
        id, len(xy), edges, None if len(unique_rows) == len(points) else unique_rows.tolist(), attributes
    )


def _compute_delaunay_edges(xy: Array) -> Array:
    """Return the triangles' edges, except those whose two opposite angles sum to π."""
    from scipy.spatial import Delaunay

    major_axis, minor_axis = np.linalg.eigh(xy.T @ xy)[1].T[::-1] @ xy.T
    if len(xy) < 3 or np.abs(minor_axis).max() < 10.0**-_DECIMALS:
        path = np.argsort(major_axis)
        return np.unique(np.sort(np.column_stack([path[:-1], path[1:]])), axis=0)
    apex = Delaunay(xy).simplices.astype(np.int64)
    left, right = np.roll(apex, 1, axis=1), np.roll(apex, 2, axis=1)
    z = xy[:, 0] + 1j * xy[:, 1]
    angles = np.abs(np.angle((z[left] - z[apex]) / (z[right] - z[apex])))
    edge_codes, edge_indices = np.unique(
        np.minimum(left, right) * len(xy) + np.maximum(left, right), return_inverse=True
    )
    is_strict = np.bincount(edge_indices.ravel(), angles.ravel()) < np.pi - _ANGLE_TOLERANCE
    return np.column_stack(np.divmod(edge_codes[is_strict], len(xy)))


def _compute_features(xy: Array, edges: Array) -> Array:
    endpoints, lengths = edges.ravel(), np.hypot(*(xy[edges[:, 0]] - xy[edges[:, 1]]).T).repeat(2)
    mean = np.bincount(endpoints, lengths, len(xy)) / np.bincount(endpoints, minlength=len(xy)).clip(1)
    max_lengths = np.zeros(len(xy))
    np.maximum.at(max_lengths, endpoints, lengths)
    return np.column_stack([np.hypot(*xy.T), mean, max_lengths])


def read_points(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(file.origin, lambda: _build_delaunay_graph(_parse_points(file), file.name))


def read_outline(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(
        file.origin,
        lambda: _build_delaunay_graph(_resample_outline(_parse_points(file), OUTLINE_POINTS), file.name),
    )


def read_image(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(file.origin, lambda: _build_image_graph(file, None, file.name))


def read_silhouette(file: File, options: ReadOptions) -> Iterator[Record]:
    yield parse_record(file.origin, lambda: _build_image_graph(file, True, file.name))


def _parse_points(file: File) -> Array:
    """Read two numbers per line, delimited by spaces, commas or semicolons; skip a header `x y`."""
    points = []
    for line_number, line in enumerate(file.read_text().splitlines(), 1):
        line = line.partition("#")[0].lower()
        fields = (line.replace(",", ".").replace(";", " ") if ";" in line else line.replace(",", " ")).split()
        if fields and fields != ["x", "y"]:
            try:
                x, y = map(float, fields)
            except ValueError:
                raise ValueError(
                    f"line {line_number}: expected two coordinates, found {line!r:.60}"
                ) from None
            points.append((x, y))
    if not points:
        raise ValueError("the file has no points")
    return _validate_points(points)
