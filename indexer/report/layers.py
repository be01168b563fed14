"""Top-down layout of a directed graph in layers (Sugiyama, Tagawa and Toda, 1981)."""

from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from indexer.kernels import Array

MAX_BEND_POINTS = 10_000
_SWEEPS = 8
_BEND_POINT_WIDTH = 0.3


class LayeredLayout(NamedTuple):
    """Coordinates are (column, layer): adjacent nodes are at least 1 apart, and layers count downward."""

    points: Array
    """Shape (nodes, 2)."""
    routes: list[Array]
    """For each edge, its points from source to target, with one in every layer that it crosses."""

    @property
    def width(self) -> float:
        return float(np.ptp(self.points[:, 0])) + 1


def compute_layered_layout(node_count: int, edges: Array, initial_columns: Array) -> LayeredLayout | None:
    """Lay out a graph without loops. Return None if its edges need more than `MAX_BEND_POINTS`.

    Only edges that close a cycle point upward. `initial_columns` breaks ties within a layer, and selects
    one of the two mirror images.
    """
    layers = _assign_layers(node_count, edges.tolist())
    if (np.abs(np.diff(np.array(layers, int)[edges])) - 1).sum() > MAX_BEND_POINTS:
        return None
    # A long edge becomes a path through extra vertices, so that every segment joins adjacent layers.
    columns: list[float] = initial_columns.tolist()
    paths = []
    for source, target in edges.tolist():
        step = 1 if layers[source] < layers[target] else -1
        crossed_layers = range(layers[source] + step, layers[target], step)
        paths.append([source, *range(len(layers), len(layers) + len(crossed_layers)), target])
        layers += crossed_layers
        columns += [(columns[source] + columns[target]) / 2] * len(crossed_layers)
    widths = np.where(np.arange(len(layers)) < node_count, 1, _BEND_POINT_WIDTH)
    points = np.column_stack([_assign_columns(layers, paths, widths, np.array(columns)), layers])
    if node_count and points[:node_count, 0] @ (initial_columns - initial_columns.mean()) < 0:
        points[:, 0] *= -1
    return LayeredLayout(points[:node_count], [points[path] for path in paths])


def _assign_layers(node_count: int, edges: list[list[int]]) -> list[int]:
    """Use longest paths in the acyclic graph obtained by reversing a depth-first search's back edges."""
    successors: list[list[int]] = [[] for _ in range(node_count)]
    for source, target in edges:
        successors[source].append(target)
    targets = {target for _, target in edges}
    visited: set[int] = set()
    finish_times: dict[int, int] = {}
    for root in sorted(range(node_count), key=targets.__contains__):
        stack = [] if root in visited else [(root, iter(successors[root]))]
        visited.add(root)
        while stack:
            _, remaining = stack[-1]
            if (child := next((child for child in remaining if child not in visited), None)) is None:
                finish_times[stack.pop()[0]] = len(finish_times)
            else:
                visited.add(child)
                stack.append((child, iter(successors[child])))
    layers = [0] * node_count
    downward_edges = (sorted(edge, key=finish_times.__getitem__, reverse=True) for edge in edges)
    for upper, lower in sorted(downward_edges, key=lambda edge: -finish_times[edge[0]]):
        layers[lower] = max(layers[lower], layers[upper] + 1)
    return layers


def _assign_columns(layers: list[int], paths: list[list[int]], widths: Array, columns: Array) -> Array:
    """Sweep down and up, moving each vertex to the barycentre of its neighbours in the previous layer."""
    neighbours: list[list[int]] = [[] for _ in layers]
    for path in paths:
        for a, b in pairwise(path):
            neighbours[a].append(b)
            neighbours[b].append(a)
    rows = [np.flatnonzero(np.equal(layers, layer)) for layer in range(max(layers, default=-1) + 1)]
    for sweep in range(_SWEEPS + 1):
        step = -1 if sweep % 2 else 1
        for row in rows[::step]:
            barycentres = np.array(
                [
                    fmean(
                        [
                            columns[other]
                            for other in neighbours[vertex]
                            if layers[other] == layers[vertex] - step
                        ]
                        or [columns[vertex]]
                    )
                    for vertex in row.tolist()
                ]
            )
            order = np.lexsort((columns[row], barycentres))
            row_widths = widths[row[order]]
            # The nearest columns that keep the order and the spacing are an isotonic regression.
            offsets = np.cumsum(row_widths) - row_widths / 2
            columns[row[order]] = isotonic_regression(barycentres[order] - offsets).x + offsets
    return columns
