"""A graph as an image, with colours that show how it matches another."""

import colorsys
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from indexer.graph.values import ABSENT
from indexer.kernels import Array
from indexer.report.html import build_element
from indexer.report.layout import Layout
from indexer.report.molecules import draw_molecule
from indexer.report.text import format_count, format_value, truncate_text

_HALF_SIDE = 88
_MAX_LABELLED_NODES = 60
_MAX_SPARSE_EDGES = 300
_DEFAULT_COLOUR = "#c9d1dc"
_BOX_HEIGHT, _LAYER_HEIGHT, _CHARACTER_WIDTH, _FONT_SIZE = 17, 40, 6.2, 10
_MAX_BOX_CHARACTERS = 12


@dataclass(frozen=True, slots=True)
class Highlights:
    """Both mappings are keyed by the user's node ids."""

    colours: Mapping[Any, str] = field(default_factory=dict)
    """The fill of each node. A molecule's atoms have their elements' colours instead."""
    changes: Mapping[tuple[Any, ...], str] = field(default_factory=dict)
    """`delete`, `insert`, `relabel` or `match`, by (node,) or (source, target)."""


def colour_by_position(layout: Layout) -> dict[Any, str]:
    """Assign hue by angle and lightness by radius, so that nearby nodes have similar colours."""
    x, y = layout.points.T
    hues = (np.arctan2(y, x).argsort().argsort() / max(len(x), 1)).tolist()
    lightnesses = (0.86 - 0.18 * np.hypot(x, y).clip(0, 1)).tolist()
    return {
        id: "#" + bytes(round(255 * channel) for channel in colorsys.hls_to_rgb(hue, lightness, 0.8)).hex()
        for id, hue, lightness in zip(layout.node_ids, hues, lightnesses, strict=True)
    }


def draw_graph(layout: Layout, highlights: Highlights, label: str | None, *, square: bool = True) -> Element:
    """Draw a structural formula, a layered graph or a node-link diagram, depending on `layout`.

    `label` is the attribute shown in nodes. Unless `square`, a node-link diagram is cropped to its height.
    """
    if layout.molecule is not None:
        return _draw_formula(layout, highlights)
    labels = layout.graph.node_attributes.get(label or "")
    texts = [
        format_value(labels[node]) if labels and labels[node] is not ABSENT else ""
        for node in layout.nodes.tolist()
    ]
    if layout.layers is not None:
        return _draw_layers(layout, highlights, texts)
    return _draw_node_link_diagram(layout, highlights, texts, square)


def describe_size(layout: Layout) -> str:
    graph = layout.graph
    size = f"{format_count(graph.node_count, 'node')}, {format_count(len(graph.edges), 'edge')}"
    return size if layout.is_complete else f"{size}; only a part is drawn"


def _draw_formula(layout: Layout, highlights: Highlights) -> Element:
    assert layout.molecule is not None
    atoms = {id: atom for atom, id in enumerate(layout.node_ids)}
    changes = {
        tuple(atoms[id] for id in ids): change
        for ids, change in highlights.changes.items()
        if ids and atoms.keys() >= set(ids)
    }
    # The list of edits refers to atoms by id. A bare number would look like an isotope.
    notes = {
        atom: f"#{truncate_text(format_value(layout.node_ids[atom]), 4)}"
        for changed_atoms, change in changes.items()
        for atom in changed_atoms
        if change != "match"
    }
    source = draw_molecule(*layout.molecule, changes, notes)
    return build_element("img", src=source, alt=layout.graph.metadata["smiles"], class_="molecule")


def _draw_node_link_diagram(
    layout: Layout, highlights: Highlights, texts: list[str], square: bool
) -> Element:
    node_count = len(layout.nodes)
    shows_text = any(texts) and node_count <= _MAX_LABELLED_NODES
    points = layout.points @ (_HALF_SIDE, -1j * _HALF_SIDE)
    lengths = np.abs(np.diff(points[layout.edges]))
    max_radius = np.median(lengths) / 3 if len(lengths) else np.inf
    radius = float(np.clip(min((36 if shows_text else 25) / np.sqrt(node_count + 1), max_radius), 1.2, 9))
    paths = []
    for start, end in points[layout.edges]:
        paths.append(f"M{_format_point(start)}L{_format_point(end)}")
        if layout.graph.directed and start != end:
            backward = (start - end) / abs(start - end) * radius
            paths[-1] += _format_arrowhead(end + backward, backward)
    loop_paths = [_format_loop(point + 0.7 * radius, radius) for point in points[layout.loops]]
    elements = _draw_edges(layout, highlights, paths + loop_paths)
    for id, text, point in zip(layout.node_ids, texts, points.tolist(), strict=True):
        elements.append(_draw_node("circle", id, text, highlights, cx=point.real, cy=point.imag, r=radius))
        if shows_text and text:
            size = radius * (1.25 if len(text) < 3 else 0.85)
            elements.append(
                build_element("text", truncate_text(text, 4), x=point.real, y=point.imag, font_size=size)
            )
    half_height = 100 if square else round(np.abs(points.imag).max(initial=0) + radius + 3)
    return _build_svg(layout, elements, f"-100 {-half_height} 200 {2 * half_height}")


def _draw_layers(layout: Layout, highlights: Highlights, texts: list[str]) -> Element:
    assert layout.layers is not None
    captions = [
        " ".join(
            truncate_text(part, _MAX_BOX_CHARACTERS)
            for part in dict.fromkeys((format_value(id), text))
            if part
        )
        for id, text in zip(layout.node_ids, texts, strict=True)
    ]
    box_widths = np.array([10 + _CHARACTER_WIDTH * len(caption) for caption in captions])
    scale = (box_widths.max() + 14, 1j * _LAYER_HEIGHT)
    points, routes = layout.layers.points @ scale, [route @ scale for route in layout.layers.routes]
    paths = [_format_route(route, box_widths[edge]) for route, edge in zip(routes, layout.edges, strict=True)]
    loop_paths = [_format_loop(point, 7) for point in (points + box_widths / 2)[layout.loops]]
    elements = _draw_edges(layout, highlights, paths + loop_paths)
    for id, text, caption, point, width in zip(
        layout.node_ids, texts, captions, points, box_widths, strict=True
    ):
        corner = point - complex(width, _BOX_HEIGHT) / 2
        box = {"x": corner.real, "y": corner.imag, "width": width, "height": _BOX_HEIGHT, "rx": 4}
        elements.append(_draw_node("rect", id, text, highlights, **box))
        elements.append(build_element("text", caption, x=point.real, y=point.imag, font_size=_FONT_SIZE))
    columns = np.concatenate([points, *routes]).real
    left, width = columns.min() - scale[0].real / 2 - 6, np.ptp(columns) + scale[0].real + 12
    view_box = f"{left:.0f} {-_BOX_HEIGHT} {width:.0f} {points.imag.max() + 2 * _BOX_HEIGHT:.0f}"
    return _build_svg(layout, elements, view_box, style=f"max-width: {1.1 * width:.0f}px")


def _draw_node(shape: str, id: Any, text: str, highlights: Highlights, **geometry: float) -> Element:
    tooltip = build_element("title", truncate_text(f"{id}: {text}" if text else str(id), 200))
    colour = highlights.colours.get(id, _DEFAULT_COLOUR)
    return build_element(shape, tooltip, **geometry, fill=colour, class_=highlights.changes.get((id,)))


def _draw_edges(layout: Layout, highlights: Highlights, paths: list[str]) -> list[Element]:
    """Return one element for each kind of change. `paths` has the edges' path data, and then the loops'."""
    ids, changes = layout.node_ids, highlights.changes
    paths_by_change: dict[str, list[str]] = {"": []}
    edges = [*layout.edges.tolist(), *((node, node) for node in layout.loops.tolist())]
    for (source, target), path in zip(edges, paths, strict=True):
        change = changes.get((ids[source], ids[target]), "")
        if not (change or layout.graph.directed):
            change = changes.get((ids[target], ids[source]), "")
        paths_by_change.setdefault(change, []).append(path)
    return [
        build_element("path", d="".join(paths), class_=change)
        for change, paths in paths_by_change.items()
        if paths
    ]


def _build_svg(layout: Layout, elements: list[Element], view_box: str, style: str = "") -> Element:
    classes = "graph dense" if len(layout.edges) > _MAX_SPARSE_EDGES else "graph"
    return build_element(
        "svg",
        *elements,
        viewBox=view_box,
        role="img",
        aria_label=describe_size(layout),
        class_=classes,
        style=style,
    )


def _format_route(route: Array, box_widths: Array) -> str:
    """Return a curve between two boxes. Upward edges attach at corners, apart from downward ones."""
    is_downward = route[-1].imag > route[0].imag
    direction, points = (1j if is_downward else -1j), route.copy()
    leans = np.clip((route[[1, -2]] - route[[0, -1]]).real / 8, -box_widths / 4, box_widths / 4)
    offsets = leans if is_downward else np.copysign(box_widths / 2 - 2, leans)
    points[[0, -1]] += offsets + direction * _BOX_HEIGHT / 2 * np.array([1, -1])
    curves = (
        "C" + " ".join(map(_format_point, (start + tangent, end - tangent, end)))
        for start, end in pairwise(points)
        for tangent in [0.55j * (end - start).imag]
    )
    return f"M{_format_point(points[0])}{''.join(curves)}{_format_arrowhead(points[-1], -4.5 * direction)}"


def _format_arrowhead(tip: complex, backward: complex) -> str:
    return "M" + "L".join(map(_format_point, (tip + backward * (1 + 0.5j), tip, tip + backward * (1 - 0.5j))))


def _format_loop(start: complex, size: float) -> str:
    controls = (start + size * (2 - 1.8j), start + size * (2 + 1.8j), start)
    return f"M{_format_point(start)}C{' '.join(map(_format_point, controls))}"


def _format_point(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"
