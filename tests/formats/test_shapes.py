from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from indexer.errors import InvalidInput
from indexer.formats import read
from indexer.formats.shapes.delaunay import from_image, from_outline, from_points

lattice_points = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=14).map(
    np.array
)
scales, shifts = st.floats(1e-2, 1e4), st.floats(-1e3, 1e3)


def draw_silhouette(top=5, left=8):
    image = np.zeros((60, 70), np.uint8)
    image[top : top + 30, left : left + 10] = image[top : top + 8, left : left + 40] = 255
    return image


@pytest.mark.parametrize("seed", range(3))
def test_edges_are_the_sides_of_triangles_with_empty_circles(seed):
    points, sides = np.random.default_rng(seed).random((12, 2)), set()
    for corners in combinations(range(12), 3):
        triangle = points[list(corners)]
        centre = np.linalg.solve(2 * np.diff(triangle, axis=0), np.diff((triangle**2).sum(axis=1)))
        distances = np.linalg.norm(points - centre, axis=1)
        if distances.min() > distances[corners[0]] - 1e-9:
            sides.update(combinations(corners, 2))
    assert set(map(tuple, from_points(points).edges.tolist())) == sides


@pytest.mark.parametrize("convert", [from_points, from_outline])
@given(lattice_points, scales, shifts, st.floats(0, 7))
def test_a_translated_scaled_and_rotated_shape_has_the_same_graph(convert, points, scale, shift, angle):
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    graph, translated, rotated = convert(points), convert(points * scale + shift), convert(points @ rotation)
    for other in (translated, rotated):
        assert (other.node_ids, other.edges.tolist()) == (graph.node_ids, graph.edges.tolist())
        assert np.allclose(other.node_attributes["x"], graph.node_attributes["x"], atol=1e-7)
    assert np.allclose(translated.node_attributes["xy"], graph.node_attributes["xy"], atol=1e-7)
    assert nx.is_connected(graph.to_networkx())


def test_ties_and_degenerate_sets_have_one_answer():
    circle = np.exp(2j * np.pi * np.arange(12) / 12)
    cases = [
        (np.column_stack([circle.real, circle.imag]), nx.cycle_graph(12)),
        (list(np.ndindex(3, 4)), nx.grid_2d_graph(3, 4)),
        ([(2, 4), (0, 0), (1, 2), (0, 0)], nx.path_graph(3)),
        ([(1, 1), (1, 1)], nx.empty_graph(1)),
        ([], nx.Graph()),
    ]
    for points, expected in cases:
        assert nx.is_isomorphic(from_points(points).to_networkx(), expected)


def test_coordinates_are_centred_and_of_unit_scale():
    xy = np.array(from_outline([(0, 0), (90, 0), (0, 20)], points=30).node_attributes["xy"])
    assert xy.shape == (30, 2)
    assert np.allclose([*xy.mean(axis=0), (xy**2).sum(axis=1).mean()], [0, 0, 1])


@pytest.mark.parametrize("points", [[(0, np.nan)], [(1, 2, 3)], "text"])
def test_invalid_points_are_refused(points):
    with pytest.raises(InvalidInput, match="graph 'shape'"):
        from_points(points)


def test_a_silhouette_is_invariant_to_translation_and_inversion():
    noisy = 255 - draw_silhouette(20, 25)
    noisy[2, 2] = 0
    graph = from_image(draw_silhouette())
    assert graph.node_count == 80
    assert from_image(noisy).edges.tolist() == graph.edges.tolist()


def test_sift_finds_the_blobs_of_an_image():
    blobs, image = np.array([(20, 20), (20, 70), (60, 30), (75, 75)]), np.zeros((96, 96))
    image[tuple(blobs.T)] = 1
    actual = from_image(ndimage.gaussian_filter(image, 3)).node_attributes["xy"]
    expected = from_points(blobs[:, ::-1]).node_attributes["xy"]
    assert np.allclose(sorted(np.round(actual, 1).tolist()), sorted(expected), atol=0.1)
    with pytest.raises(InvalidInput, match="blank"):
        from_image(np.zeros((9, 9)))


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["cat/1", "dog/1"], ["cat", "dog"]),
        (["cat__1", "dog__1"], ["cat", "dog"]),
        (["test/cat/1", "train/dog/1"], ["cat", "dog"]),
        (["test/1", "train/1"], [None, None]),
        (["cat1", "dog1"], [None, None]),
    ],
)
def test_a_class_comes_from_a_path_only_if_unambiguous(write_file, tmp_path, names, classes):
    for name in names:
        Image.fromarray(draw_silhouette()).save(write_file(f"{name}.png", ""))
    assert [(graph.id, graph.metadata.get("class")) for graph in read(tmp_path)] == list(
        zip(names, classes, strict=True)
    )


def test_files_of_points_are_not_mistaken_for_edges(write_file):
    write_file("a.txt", "0.5 0.5\n1.5 0.5\n0.5 2.0\n")
    directory = write_file("b.txt", "0 0\n1 0\n0 2\n").parent
    with pytest.raises(InvalidInput, match="edges or points"):
        list(read(directory))
    assert [(g.node_count, len(g.edges)) for g in read(directory, format="points")] == [(3, 3), (3, 3)]
