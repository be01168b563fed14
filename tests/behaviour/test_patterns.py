"""Pattern queries through each way to reach a collection."""

import random
from itertools import count

import networkx as nx
import pytest
from rdkit import Chem

import indexer
from indexer.errors import Cancelled, InvalidInput, LimitExceeded, NotFound, Unsupported
from tests import pattern_oracle as oracle

LABELS = {"node_label": "label", "edge_label": "label"}
MOLECULES = {
    "acetate": "CC(=O)[O-]",
    "aspirin": "CC(=O)Oc1ccccc1C(=O)O",
    "benzamide": "NC(=O)c1ccccc1",
    "benzene": "c1ccccc1",
    "d-alanine": "C[C@@H](N)C(=O)O",
    "l-alanine": "C[C@H](N)C(=O)O",
    "methanol-d": "[2H]OC",
}


@pytest.fixture(scope="module", params=[False, True], ids=["undirected", "directed"])
def collection(create_index, request):
    """An index after adds, an upsert and a delete, with the graphs that it should hold."""
    rng, directed = random.Random(0), request.param

    def generate_graphs(numbers):
        graphs = {
            f"g{number:02}": oracle.generate_graph(rng, rng.randrange(1, 6), directed) for number in numbers
        }
        for id, graph in graphs.items():
            graph.graph["parity"] = int(id[1:]) % 2
        return graphs

    index, graphs = create_index(**LABELS, directed=directed), {}
    for numbers in (range(59, 19, -1), range(30), range(60, 63)):
        index.upsert(added := generate_graphs(numbers))
        graphs |= added
    index.delete(deleted := sorted(graphs)[::7])
    return index, {id: graph for id, graph in sorted(graphs.items()) if id not in deleted}


@pytest.fixture(scope="module")
def molecules(create_index):
    index = create_index()
    index.add(MOLECULES)
    return index


def generate_patterns(graphs, pattern_count, max_node_count=4):
    rng = random.Random(1)
    return [oracle.generate_pattern(rng, list(graphs.values()), max_node_count) for _ in range(pattern_count)]


@pytest.mark.parametrize("induced", [False, True])
def test_subgraph_search_agrees_with_networkx(collection, induced):
    index, graphs = collection
    for pattern in generate_patterns(graphs, 12):
        expected = [id for id, graph in graphs.items() if oracle.contains(graph, pattern, induced)]
        matches = index.search_subgraph(pattern, induced=induced)
        assert matches.ids == expected
        for match in matches:
            assert match.metadata == graphs[match.id].graph
            assert oracle.count_edits(pattern, graphs[match.id], match.node_map, induced) == 0
        odd_ids = [id for id in expected if int(id[1:]) % 2]
        assert index.search_subgraph(pattern, "parity = 1", 3, induced).ids == odd_ids[:3]


def test_supergraph_search_agrees_with_networkx(collection):
    index, graphs = collection
    rng = random.Random(2)
    for _ in range(4):
        query = oracle.generate_graph(rng, 7, index.info().settings.directed, density=3)
        matches = index.search_supergraph(query)
        assert matches.ids == [id for id, graph in graphs.items() if oracle.contains(query, graph)]
        assert all(oracle.count_edits(graphs[match.id], query, match.node_map) == 0 for match in matches)
        assert index.search_supergraph(query, limit=2) == matches[:2] != []


def test_a_stored_graph_contains_itself(collection):
    index, graphs = collection
    for id in list(graphs)[:5]:
        assert id in index.search_subgraph(indexer.Stored(id), induced=True).ids
        assert id in index.search_supergraph(indexer.Stored(id)).ids
    with pytest.raises(NotFound, match="'g00'"):
        index.search_subgraph(indexer.Stored("g00"))


def test_contains_ranks_only_the_graphs_that_contain_the_pattern(collection):
    index, graphs = collection
    ranking = index.search(id="g01", k=100, exact=True)
    for pattern in generate_patterns(graphs, 5, 3):
        expected = [hit for hit in ranking if oracle.contains(graphs[hit.id], pattern)]
        assert index.search(id="g01", k=4, contains=pattern) == expected[:4]
        [hits] = index.search_many([graphs["g01"]], k=4, contains=pattern, where="parity = 0")
        assert hits == [hit for hit in expected if hit.metadata["parity"] == 0][:4]


def test_subgraph_edit_agrees_with_brute_force(collection):
    index, graphs = collection
    for pattern in generate_patterns(graphs, 4):
        expected = sorted(
            (oracle.compute_subgraph_edit_distance(pattern, graph), id) for id, graph in graphs.items()
        )
        hits = index.search(pattern, k=20, method="subgraph-edit")
        assert [(hit.distance, hit.id) for hit in hits] == expected[:20]
        assert all(hit.lower_bound == hit.distance for hit in hits) and not hits.undecided
        assert index.search(pattern, k=5, method="subgraph-edit", offset=15) == hits[15:]
        hits = index.search(pattern, k=100, method="subgraph-edit", max_distance=1)
        assert [(hit.distance, hit.id) for hit in hits] == [item for item in expected if item[0] <= 1]
        for distance, id in expected[::9]:
            explanation = index.explain(pattern, id, method="subgraph-edit")
            assert (
                explanation.distance
                == distance
                == oracle.count_edits(pattern, graphs[id], explanation.node_map)
            )
            assert index.distance(pattern, indexer.Stored(id), "subgraph-edit") == distance


def test_matches_outlive_their_version_and_convert_to_tables(create_index):
    index = create_index()
    index.add({"b": nx.Graph([((0, 1), "x")], year=2020), "a": nx.path_graph(2), "c": nx.empty_graph(2)})
    matches = index.search_subgraph(nx.Graph([("u", "v")]))
    index.delete(["a", "b"])
    index.compact(forget=True)
    assert matches[-1].node_map.keys() == {"u", "v"}
    assert set(matches[-1].node_map.values()) == {(0, 1), "x"}
    assert matches.to_arrow().to_pylist() == [{"id": "a", "year": None}, {"id": "b", "year": 2020}]
    assert "<td>2020</td>" in matches._repr_html_() and repr(matches) == "Matches(2: 'a', 'b')"
    assert list(matches.to_pandas()["id"]) == ["a", "b"]
    assert not index.search_subgraph(nx.path_graph(2))


def test_smiles_smarts_and_query_molecules_mean_what_they_do_to_rdkit(molecules):
    acids = ["aspirin", "d-alanine", "l-alanine"]
    assert molecules.search_subgraph("C(=O)O").ids == ["acetate", *acids]
    assert molecules.search_subgraph(indexer.Smarts("C(=O)[OH]")).ids == acids
    assert molecules.search_subgraph("CC").ids == [
        "acetate",
        "aspirin",
        "benzamide",
        "d-alanine",
        "l-alanine",
    ]
    [match] = molecules.search_subgraph(Chem.RenumberAtoms(Chem.MolFromSmarts("[NX3]C(=O)c"), [3, 0, 2, 1]))
    assert (match.id, match.node_map) == ("benzamide", {0: 3, 1: 0, 2: 2, 3: 1})
    [match] = molecules.search_subgraph(indexer.Smarts("[2H]O[CH3]"))
    assert (match.id, match.node_map) == ("methanol-d", {1: 0, 2: 1})
    assert molecules.search_subgraph(indexer.Smarts("[H]N([H])C=O", merge_hydrogens=True)).ids == [
        "benzamide"
    ]
    assert molecules.search_supergraph("NC(=O)c1ccccc1C").ids == ["benzamide", "benzene"]
    assert [hit.id for hit in molecules.search("CC(=O)O", contains=indexer.Smarts("c[$(C(=O)N)]"))] == [
        "benzamide"
    ]


def test_chirality_counts_on_request(molecules):
    for pattern in ("C[C@H](N)C=O", indexer.Smarts("C[C@H](N)C=O")):
        assert molecules.search_subgraph(pattern).ids == ["d-alanine", "l-alanine"]
        assert molecules.search_subgraph(pattern, limit=1, use_chirality=True).ids == ["l-alanine"]
    assert molecules.search_supergraph("C[C@H](N)C(=O)OC").ids == ["d-alanine", "l-alanine"]
    assert molecules.search_supergraph("C[C@H](N)C(=O)OC", use_chirality=True).ids == ["l-alanine"]


def test_subgraph_edit_explains_molecules(molecules):
    [hit] = molecules.search("NC(=S)c1ccccc1", k=1, method="subgraph-edit")
    [edit] = molecules.explain("NC(=S)c1ccccc1", hit.id, method="subgraph-edit").edits
    assert (hit.id, hit.distance) == ("benzamide", 1)
    assert (edit.kind, edit.query_nodes, edit.hit_nodes, edit.label) == ("relabel_node", (2,), (2,), "O")


def test_a_collection_of_molecules_and_other_graphs(create_index):
    index, ether = create_index(**LABELS), nx.Graph()
    ether.add_nodes_from([("x", {"label": "C"}), ("y", {"label": "O"})])
    ether.add_edge("x", "y", label=1)
    index.add({"graph": ether, "methanol": "CO", "ethane": "CC"})
    assert index.search_subgraph("CO").ids == index.search_subgraph(ether).ids == ["graph", "methanol"]
    with pytest.raises(Unsupported, match="graph 'graph' is not one"):
        index.search_subgraph(indexer.Smarts("CO"))
    assert index.search_subgraph(indexer.Smarts("CO"), where="smiles IS NOT NULL").ids == ["methanol"]


@pytest.mark.parametrize(
    ("pattern", "options", "error", "message"),
    [
        (indexer.Smarts("[C"), {}, InvalidInput, r"'\[C' is not valid SMARTS"),
        (indexer.Smarts("C N"), {}, InvalidInput, "'C N' is not valid SMARTS"),
        (indexer.Smarts(""), {}, InvalidInput, "'' is not valid SMARTS"),
        (indexer.Smarts("[$(" * 30 + "C" + ")]" * 30), {}, LimitExceeded, "more than 20 deep"),
        (indexer.Smarts("C" * 2_001), {}, LimitExceeded, "2,001 nodes"),
        ("[NX3]C", {}, InvalidInput, "indexer.Smarts"),
        (nx.Graph(), {}, InvalidInput, "no nodes"),
        (nx.Graph([(0, 1, {"colour": "red"})]), {}, InvalidInput, "edge attribute 'colour'"),
        (nx.path_graph(2_001), {}, LimitExceeded, "2,001 nodes"),
        (nx.path_graph(2), {"use_chirality": True}, InvalidInput, "use_chirality"),
        ("C", {"limit": 0}, InvalidInput, "limit"),
        ("C", {"where": "colour = 1"}, InvalidInput, "colour"),
    ],
)
def test_an_invalid_pattern_is_refused_by_name(molecules, pattern, options, error, message):
    with pytest.raises(error, match=message):
        molecules.search_subgraph(pattern, **options)


@pytest.mark.parametrize("query", [indexer.Smarts("[NX3]C"), Chem.MolFromSmarts("[NX3]C")])
def test_smarts_is_refused_as_a_similarity_query(molecules, query):
    with pytest.raises(InvalidInput, match="search_subgraph"):
        molecules.search(query)


def test_an_empty_collection_has_no_matches(create_index):
    index = create_index()
    assert len(index.search_subgraph("CC")) == len(index.search_supergraph(nx.path_graph(3))) == 0
    assert index.search("CC", method="subgraph-edit") == index.search("CC", contains="C") == []
    with pytest.raises(InvalidInput, match="not valid SMARTS"):
        index.search_subgraph(indexer.Smarts("[C"))


def test_an_intractable_search_is_cancelled_and_the_index_still_answers(create_index):
    index, polls = create_index(), count()
    index.add({"grid": nx.grid_2d_graph(15, 15)})
    with pytest.raises(Cancelled), indexer.watch(wanted=lambda: next(polls) < 12):
        index.search_subgraph(nx.cycle_graph(99))
    assert index.search_subgraph(nx.cycle_graph(8)).ids == ["grid"]
