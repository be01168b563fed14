"""Identical and near-identical groups."""

import itertools
import random

import networkx as nx
import pytest

import indexer
from indexer.errors import InvalidInput, LimitExceeded
from indexer.query import edit_join, near_duplicates
from tests.behaviour.test_edit_search import generate_graph
from tests.docs.manual import extract_examples
from tests.matching.test_edit import compute_brute_force_distance
from tests.samples import renumber_nodes

MOLECULES = {
    "L-alanine": "N[C@@H](C)C(=O)O",
    "L-alanine again": "OC(=O)[C@H](C)N",
    "D-alanine": "N[C@H](C)C(=O)O",
    "fumaric": "OC(=O)/C=C/C(=O)O",
    "maleic": r"OC(=O)/C=C\C(=O)O",
    "CDCl3": "[2H]C(Cl)(Cl)Cl",
    "CHCl3": "C(Cl)(Cl)Cl",
    "methane": "C",
    "methyl": "[CH3]",
    "benzoic": "OC(=O)c1ccccc1",
    "benzoate": "[Na+].[O-]C(=O)c1ccccc1",
}


def list_groups(index, *arguments, **options):
    return [
        (g.ids + g.others, g.identical, g.edits, g.differences)
        for g in index.duplicates(*arguments, **options)
    ]


def test_molecules_are_duplicates_only_where_ignore_names_the_difference(create_index, tmp_path):
    index, path = create_index(), tmp_path / "molecules.csv"
    path.write_text("id,smiles\n" + "".join(f"{id},{smiles}\n" for id, smiles in MOLECULES.items()))
    index.add(path)
    copies, alanines = ["L-alanine", "L-alanine again"], ["D-alanine", "L-alanine", "L-alanine again"]
    expected = {
        (): [copies],
        ("attributes",): [copies],
        ("stereochemistry",): [alanines, ["fumaric", "maleic"]],
        ("isotopes",): [["CDCl3", "CHCl3"], copies],
        ("salts",): [copies, ["benzoate", "benzoic"]],
    }
    assert {
        ignore: [group.ids for group in index.duplicates(ignore=ignore)] for ignore in expected
    } == expected
    assert list_groups(index, max_edits=1, ignore="salts") == [
        (copies, True, 0, []),
        (["benzoate", "benzoic"], True, 0, []),
        (alanines, False, 0, ["stereochemistry"]),
        (["CDCl3", "CHCl3"], False, 0, ["isotopes"]),
        (["fumaric", "maleic"], False, 0, ["stereochemistry"]),
        (["methane", "methyl"], False, 0, ["hydrogens"]),
    ]
    assert [group.ids for group in index.duplicates([index.get("D-alanine")])] == [["D-alanine"]]
    assert index.explain(index.get("D-alanine"), "L-alanine").differences == ["stereochemistry"]


def test_loops_repeated_edges_and_unused_attributes_count(create_index):
    index = create_index()
    graphs = {id: nx.path_graph(3, nx.MultiGraph) for id in ("plain", "looped", "doubled", "coloured")}
    graphs["looped"].add_edge(1, 1)
    graphs["doubled"].add_edge(0, 1)
    graphs["coloured"].nodes[0]["colour"] = "red"
    index.add(graphs)
    assert list_groups(index) == []
    assert list_groups(index, max_edits=1) == [(sorted(graphs), False, 1, ["colour", "repeated edges"])]
    for ignore in ("colour", ["attributes"]):
        assert list_groups(index, ignore=ignore) == [(["coloured", "plain"], True, 0, [])]
    with pytest.raises(InvalidInput, match="cannot ignore 'color'"):
        index.duplicates(ignore=["color"])


def test_an_ignored_label_is_no_edit(create_index):
    index = create_index(node_label="kind")
    graphs = {"a": nx.path_graph(4), "b": nx.path_graph(4), "c": nx.cycle_graph(4)}
    for id, graph in graphs.items():
        nx.set_node_attributes(graph, id, "kind")
    index.add(graphs)
    assert list_groups(index, max_edits=1) == []
    assert list_groups(index, max_edits=1, ignore="kind") == [
        (["a", "b"], True, 0, []),
        (["a", "b", "c"], False, 1, []),
    ]


def test_numberings_of_a_large_regular_graph_are_duplicates(create_index):
    index, graph = create_index(), nx.random_regular_graph(3, 4000, seed=0)
    index.add({"a": graph, "b": renumber_nodes(graph)})
    assert list_groups(index) == [(["a", "b"], True, 0, [])]


def test_the_join_has_no_cap_on_links_and_skips_no_graph(create_index):
    index, shapes = create_index(), {"cycle": nx.cycle_graph, "path": nx.path_graph}
    index.add({f"{name}{i}": build(6) for name, build in shapes.items() for i in range(33)})
    index.add({f"long {name}": build(2001) for name, build in shapes.items()})
    groups = index.duplicates(max_edits=1)
    assert [(len(g.ids), g.identical, g.edits) for g in groups] == [(33, True, 0)] * 2 + [
        (66, False, 1),
        (2, False, 1),
    ]


@pytest.mark.parametrize("has_others", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_near_groups_are_the_components_of_the_brute_force_join(
    create_index, directed, has_others, monkeypatch
):
    monkeypatch.setattr(near_duplicates, "_PARTS_PER_REQUEST", 2)
    monkeypatch.setattr("indexer.graph.graph.PART_GRAPHS", 8)
    monkeypatch.setattr(edit_join, "_MIN_LINKS_TO_REDUCE", 4)
    rng = random.Random(directed)
    index = create_index(node_label="label", edge_label="label", directed=directed)
    graphs = {f"g{i:02}": generate_graph(rng, directed) for i in range(60)}
    others = {f"other{i}": generate_graph(rng, directed) for i in range(30)} if has_others else None
    index.add(graphs)
    index.delete(["g00", "g01"])
    del graphs["g00"], graphs["g01"]
    pairs = (
        itertools.product(graphs.items(), others.items())
        if others
        else itertools.combinations(graphs.items(), 2)
    )
    distances = [(i, j, compute_brute_force_distance(a, b)) for (i, a), (j, b) in pairs]
    for max_edits in (1, 2):
        expected = []
        for limit in (0, max_edits):
            links = nx.Graph((i, j, {"edits": edits}) for i, j, edits in distances if edits <= limit)
            for ids in nx.connected_components(links):
                edits = max(edits for *_, edits in links.edges(ids, data="edits"))
                expected += [(sorted(ids), not limit, edits, [])] * bool(edits or not limit)
        assert len(expected) > 2
        assert sorted(list_groups(index, others, max_edits=max_edits)) == sorted(expected)


def test_an_unsettled_pair_is_an_error_that_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(edit_join, "SETTLING_BUDGET", 10_000)
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add({f"g{seed}": nx.random_regular_graph(3, 24, seed) for seed in range(2)})
        with pytest.raises(LimitExceeded, match=r"graph 'g.' and graph 'g.' was not settled"):
            index.duplicates(max_edits=8)


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example] = extract_examples("edit-distance", "python")
    exec(example, {})
