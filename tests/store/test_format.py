"""Collections that earlier releases stored. Never regenerate one: add a migration instead."""

import shutil
from pathlib import Path

import networkx as nx
import pytest

import indexer

SETTINGS = {"node_label": "kind", "node_features": "xy", "edge_label": "bond", "edge_weight": "strength"}


def build_graph(size):
    graph = nx.DiGraph(size=size, name=f"wheel {size}")
    graph.add_nodes_from(((n, "rim"), {"kind": "abc"[n % 3], "xy": [n, n * n / 4]}) for n in range(size))
    for u, v in nx.wheel_graph(size).edges:
        graph.add_edge((u, "rim"), (v, "rim"), bond=(u + v) % 2, strength=1 + v / 2)
    return graph


def create_collection(directory):
    """Record the calls that created `format1`."""
    with indexer.connect(directory, create=True, **SETTINGS) as index:
        index.add({f"g{size}": build_graph(size) for size in range(4, 8)})
        index.add({"g8": build_graph(8)})
        index.delete(["g4"])


@pytest.fixture
def index(tmp_path):
    with indexer.connect(shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "db")) as index:
        yield index


def test_format1_collection_verifies_and_returns_every_graph(index):
    assert (index.verify(), index.info().format_version, index.info().settings.directed) == ([], 1, True)
    assert index.sql("SELECT list(size ORDER BY id) FROM graphs")[0].to_pylist() == [[5, 6, 7, 8]]
    assert all(nx.utils.graphs_equal(index.get(f"g{size}"), build_graph(size)) for size in range(5, 9))


@pytest.mark.parametrize("method", ["assignment", "signature", "edit", "joeig"])
def test_a_query_has_the_embedding_of_its_stored_copy(index, method):
    for size in range(5, 9):
        [hit] = index.search(build_graph(size), 1, method)
        assert hit.id == f"g{size}" and hit.distance < 0.015  # quantization may differ between CPUs


def test_format1_collection_accepts_writes_and_keeps_its_history(index):
    assert index.duplicates({"copy": build_graph(6)})[0].ids == ["g6"]
    assert index.add({"g9": build_graph(9)}).graphs == 5
    assert index.restore(1).graphs == 4 and index.search(build_graph(4), 1)[0].id == "g4"
