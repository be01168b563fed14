import networkx as nx
import pytest

import indexer
from indexer.query.analysis import neighbour_graph


def generate_random_trees():
    return {str(seed): nx.random_labeled_tree(20, seed=seed) for seed in range(240)}


def generate_separate_groups():
    """Return 8 groups of 30 trees, which differ within a group in one leaf."""
    graphs = {}
    for group in range(8):
        for member in range(30):
            graph = graphs[f"{group}/{member}"] = nx.random_labeled_tree(30, seed=group)
            graph.add_edge(member, "leaf")
            nx.set_node_attributes(graph, f"element {group}", "element")
    return graphs


@pytest.mark.parametrize(
    "graphs, node_label, search_count",
    [(generate_random_trees(), None, 1), (generate_separate_groups(), "element", 2)],
    ids=["continuum", "groups"],
)
def test_the_sampled_cutoff_does_not_change_the_clusters(
    tmp_path, monkeypatch, graphs, node_label, search_count
):
    with indexer.connect(tmp_path, create=True, node_label=node_label) as index:
        index.add(graphs)
        expected, stages = index.cluster_graphs(), []
        monkeypatch.setattr(neighbour_graph, "_MIN_SAMPLED_GRAPHS", 200)
        with indexer.watch(stages.append):
            assert index.cluster_graphs().equals(expected, check_metadata=True)
    assert sum(stage == "searching" and not done for stage, done, _ in stages) == search_count
