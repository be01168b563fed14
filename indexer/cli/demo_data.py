"""The demo's generated graphs."""

from collections.abc import Iterator

import networkx as nx
import numpy as np

from indexer.formats.shapes.delaunay import from_outline
from indexer.graph.graph import Graph
from indexer.kernels import Array

_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(120) / 120)
_ANGLES = np.angle(_UNIT_CIRCLE)
_OUTLINES: dict[str, Array] = {  # Points in the complex plane.
    "arrow": np.array([5, 1 + 3.5j, 1 + 1.2j, -5 + 1.2j, -5 - 1.2j, 1 - 1.2j, 1 - 3.5j]),
    "bone": _UNIT_CIRCLE.real * 2 + 1j * _UNIT_CIRCLE.imag * (0.3 + 2 * _UNIT_CIRCLE.real**4),
    "clover": _UNIT_CIRCLE * (1 + 0.55 * np.cos(3 * _ANGLES)),
    "cross": np.outer(1j ** np.arange(4), [3 - 0.8j, 3 + 0.8j, 0.8 + 0.8j]).ravel(),
    "fish": np.array([6, 4 + 2j, 1 + 2.6j, -3 + 0.6j, -6 + 2.6j, -5, -6 - 2.6j, -3 - 0.6j, 1 - 2.6j, 4 - 2j]),
    "heart": 16 * _UNIT_CIRCLE.imag**3 + 1j * (np.cos(np.outer(_ANGLES, [1, 2, 3, 4])) @ [13, -5, -2, -1]),
    "moon": np.concatenate([_UNIT_CIRCLE[15:106], 0.4 + 0.77 * _UNIT_CIRCLE[97:22:-1]]),
    "star": _UNIT_CIRCLE[::12] * np.tile([1, 0.42], 5),
}


def generate_shapes(count_per_class: int) -> Iterator[Graph]:
    """Yield Delaunay graphs of the outlines, each randomly bent, stretched and rotated."""
    rng = np.random.default_rng(0)
    for class_name, outline in _OUTLINES.items():
        for number in range(1, count_per_class + 1):
            points = outline / np.abs(outline).max()
            stretch, bend = rng.normal(0, 0.07, (2, 2)) @ (1, 1j)
            points = (points + stretch * points.conj() + bend * points**2) * np.exp(1j * rng.normal(0, 0.35))
            graph = from_outline(
                np.column_stack([points.real, points.imag]),
                f"{class_name}/{number}",
                int(rng.integers(36, 45)),
            )
            graph.metadata["class"] = class_name
            yield graph


def build_fan_pattern() -> Graph:
    """Return a hub that is joined to every node of a path, as at the tip of a heart."""
    fan = nx.wheel_graph(15)
    fan.remove_edge(1, 14)
    return Graph.from_networkx(fan, "fan")


def generate_sensor_networks(count: int) -> Iterator[Graph]:
    """Yield trees whose class is a small difference between two noisy readings, which training can find."""
    rng = np.random.default_rng(0)
    for number in range(count):
        tree, fault_level, noise = nx.random_labeled_tree(8, seed=number), number % 3, rng.normal(size=3)
        tree.graph["class"] = ("normal", "degraded", "faulty")[fault_level]
        nx.set_node_attributes(tree, (noise[[0, 0, 1, 2]] + (fault_level / 2, 0, 0, 0)).tolist(), "readings")
        yield Graph.from_networkx(tree, f"network/{number}")
