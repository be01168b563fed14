import networkx as nx
import numpy as np
import pytest
import scipy.sparse

import indexer
from indexer.errors import InvalidInput, LimitExceeded, NotFound
from indexer.geometry.spectra import MAX_SPECTRUM_NODES
from indexer.query.methods import METHODS
from tests.samples import generate_mixed_graphs, get_ranking, renumber_nodes

GRAPHS = generate_mixed_graphs(80)
QUERIES = generate_mixed_graphs(4, seed=1, prefix="q")
METRICS = [method for method in METHODS if method != "henze-penrose"]


@pytest.fixture(scope="module")
def index(create_index):
    index = create_index(node_label="element")
    index.add(dict(list(GRAPHS.items())[:50]))
    index.add(dict(list(GRAPHS.items())[50:]))  # a second file, for a second shard
    return index


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    with indexer.connect(
        tmp_path_factory.mktemp("reference"), create=True, node_label="element", shards=1
    ) as index:
        index.add(dict(list(GRAPHS.items())[:50]))
        index.add(dict(list(GRAPHS.items())[50:]))
        yield index


@pytest.mark.parametrize("method", METHODS)
def test_hits_equal_an_exact_search_on_one_embedded_shard(index, reference, method):
    assert index.search_many(QUERIES, method=method) == reference.search_many(
        QUERIES, method=method, exact=True
    )


@pytest.mark.parametrize("method", METHODS)
def test_hits_are_the_nearest_by_distance(index, method):
    query = QUERIES["q0001"]
    hits = index.search(query, 5, method, where="number < 20")
    distances = {id: index.distance(query, GRAPHS[id], method) for id in list(GRAPHS)[:20]}
    assert [hit.distance for hit in hits] == pytest.approx(sorted(distances.values())[:5], abs=1e-6)
    assert [hit.distance for hit in hits] == pytest.approx([distances[hit.id] for hit in hits], abs=1e-6)
    assert all(hit.metadata == GRAPHS[hit.id].graph for hit in hits)


@pytest.mark.parametrize("method", METRICS)
def test_a_renumbered_copy_ranks_first_at_distance_zero(index, method):
    [hit] = index.search(renumber_nodes(GRAPHS["g0062"]), 1, method)
    assert (hit.id, hit.distance) == ("g0062", pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize(
    "method, options",
    [
        ("joeig", {"resize": "small"}),
        ("caelli", {"resize": 4}),
        ("kdp", {"radius": 1}),
        ("henze-penrose", {"radius": "optimal"}),
    ],
)
def test_method_options_apply_to_search_and_distance(index, method, options):
    query = QUERIES["q0000"]
    hits = index.search(query, method=method, **options)
    assert get_ranking(hits) != get_ranking(index.search(query, method=method))
    assert hits[3].distance == pytest.approx(
        index.distance(query, indexer.Stored(hits[3].id), method, **options)
    )


def test_a_stored_id_is_a_query(index):
    assert index.search(id="g0007") == index.search(GRAPHS["g0007"])


def test_a_filter_applies_before_ranking(index):
    hits = index.search(GRAPHS["g0000"], 15, where="class = 'dense' AND number >= 20 AND nodes < 100")
    assert {hit.id for hit in hits} == {
        id for id in list(GRAPHS)[20:] if GRAPHS[id].graph["class"] == "dense"
    }


def test_max_distance_keeps_exactly_the_hits_within_it(index):
    hits = index.search(QUERIES["q0000"], 20)
    assert index.search(QUERIES["q0000"], 20, max_distance=hits[6].distance) == hits[:7]


def test_the_neighbour_graph_excludes_self_matches(index):
    rows = index.neighbours(k=3).read_all().to_pylist()
    assert len(rows) == 3 * len(GRAPHS)
    assert [(row["id"], row["distance"]) for row in rows if row["query"] == "g0006"] == get_ranking(
        index.search(id="g0006", k=4)[1:]
    )


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"method": "cosine"}, InvalidInput, "no method 'cosine'.*assignment"),
        ({"k": 0}, InvalidInput, "k must"),
        ({"resize": "min"}, InvalidInput, "resize is an option of joeig"),
        ({"method": "kdp", "radius": 7}, InvalidInput, "radius must"),
        ({"where": "colour = 1"}, InvalidInput, "colour"),
        ({"where": "id IN (SELECT 'a')"}, InvalidInput, "subquery"),
        ({"max_distance": float("nan")}, InvalidInput, "max_distance"),
        ({"id": "unknown"}, NotFound, "unknown"),
    ],
)
def test_an_invalid_argument_is_named_in_the_error(index, options, error, message):
    with pytest.raises(error, match=message):
        index.search(**{"id": "g0001", **options})


def test_a_query_without_the_label_attribute_is_rejected(index):
    with pytest.raises(InvalidInput, match="node 0 has no 'element'"):
        index.search(nx.path_graph(3))


def test_an_unseen_label_equals_no_other(index):
    def build_ring(label):
        graph = nx.cycle_graph(6)
        nx.set_node_attributes(graph, label, "element")
        return graph

    assert index.search(build_ring("Xx"))[0].distance > 0
    assert min(index.distance(build_ring("Xx"), build_ring(other)) for other in ("C", "N", "O", "Yy")) > 0


def test_the_edits_of_an_explanation_transform_the_query_into_the_hit(index):
    query, hit = renumber_nodes(QUERIES["q0000"]), GRAPHS["g0004"]
    explanation = index.explain(query, "g0004")
    edited = query.copy()
    query_nodes = {hit_node: query_node for query_node, hit_node in explanation.node_map.items()}
    for edit in explanation.edits:
        nodes = [query_nodes.setdefault(node, ("new", node)) for node in edit.hit_nodes]
        if edit.kind.startswith("delete"):
            getattr(edited, edit.kind.replace("delete", "remove"))(*edit.query_nodes)
        elif edit.kind.endswith("node"):
            edited.add_node(*nodes, element=edit.label)
        else:
            edited.add_edge(*nodes)
    assert nx.vf2pp_is_isomorphic(edited, hit, node_label="element")
    assert explanation.distance == index.distance(query, hit, "edit") > 0


def test_sql_views_return_graphs_tensors_and_embeddings(index):
    graphs = index.sql("SELECT id, nodes, edges, class FROM graphs ORDER BY id").to_pylist()
    assert graphs == [
        {"id": id, "nodes": len(g), "edges": g.size(), "class": g.graph["class"]} for id, g in GRAPHS.items()
    ]
    rows = index.sql("SELECT node, tensor FROM tensors WHERE graph_id = 'g0001' AND radius = 2").to_pylist()
    expected = dict(zip(map(str, GRAPHS["g0001"]), indexer.coverage_tensors(GRAPHS["g0001"], 2), strict=True))
    assert len(rows) == len(expected)
    for row in rows:
        assert np.reshape(row["tensor"], (5, 5)) == pytest.approx(expected[row["node"]], abs=1e-6)
    [counts] = index.sql("SELECT count(*) AS n, min(len(tangent)) AS width FROM embeddings").to_pylist()
    assert counts == {"n": 3 * sum(map(len, GRAPHS.values())), "width": 21}


@pytest.mark.parametrize(
    "method, formula",
    [("signature", "list_distance(g.signature, q.signature)"), ("joeig", "joeig(g.spectrum, q.spectrum)")],
)
def test_sql_distances_equal_search_distances(index, method, formula):
    table = index.sql(
        f"SELECT {formula} AS d FROM graphs g, graphs q WHERE q.id = 'g0002' ORDER BY d LIMIT 10"
    )
    assert table["d"].to_pylist() == pytest.approx(
        [hit.distance for hit in index.search(id="g0002", method=method)], abs=1e-5
    )


def test_evaluation_scores_several_methods(index):
    scores = index.evaluate(["assignment", "joeig"], k=5, sample=0, resize="min")
    rankings = [index.search(id=id, k=len(GRAPHS)) for id in GRAPHS]
    expected_relevance = [
        [hit.metadata["class"] == GRAPHS[id].graph["class"] for hit in hits if hit.id != id][:5]
        for id, hits in zip(GRAPHS, rankings, strict=True)
    ]
    precision = scores["assignment"].precision
    assert precision.mean == pytest.approx(np.mean(expected_relevance), abs=0.01)
    assert precision.low <= precision.mean <= precision.high
    assert scores["assignment"].recall.mean == scores["joeig"].recall.mean == 1
    assert scores["assignment"].curve[-1] == pytest.approx(1)
    assert scores["assignment"].area.mean > 0.7


def test_evaluation_accepts_external_queries_and_judgements(index):
    hits = index.search(QUERIES["q0002"], 4)
    scores = index.evaluate(queries=QUERIES, judgements={"q0002": [hits[0].id, hits[3].id]}, k=2)[
        "assignment"
    ]
    assert (scores.precision.mean, scores.mean_average_precision.mean) == pytest.approx(
        (1 / 2, (1 + 2 / 4) / 2)
    )
    assert [query.category for query in index.evaluate(queries=QUERIES)["assignment"].queries] == [
        "ring",
        "tree",
        "dense",
        "mesh",
    ]
    with pytest.raises(NotFound, match="unknown"):
        index.evaluate(judgements={"g0001": ["unknown"]})


def test_duplicates_groups_identical_and_near_duplicate_graphs(create_index):
    index, petersen = create_index(), nx.petersen_graph()
    one_edge_removed = nx.restricted_view(petersen, [], [(0, 1)]).copy()
    two_rings = nx.disjoint_union(nx.cycle_graph(8), nx.cycle_graph(8))
    index.add(
        {
            "a": petersen,
            "c": one_edge_removed,
            "8+8": two_rings,
            "16": nx.cycle_graph(16),
            "k7": nx.complete_graph(7),
        }
    )
    index.add({"b": renumber_nodes(petersen)})

    def list_groups(*arguments, **options):
        return [(g.ids, g.others, g.identical, g.edits) for g in index.duplicates(*arguments, **options)]

    assert list_groups() == [(["a", "b"], [], True, 0)]
    assert list_groups(max_edits=1) == [(["a", "b"], [], True, 0), (["a", "b", "c"], [], False, 1)]
    test_set = create_index()
    test_set.add(
        {
            "leak": renumber_nodes(two_rings),
            "star": nx.star_graph(4),
            "star too": nx.star_graph(4),
            "p16": nx.path_graph(16),
        }
    )
    assert list_groups(test_set) == [(["8+8"], ["leak"], True, 0)]
    assert list_groups(test_set, max_edits=1)[1:] == [(["16"], ["p16"], False, 1)]


def test_empty_and_edgeless_graphs_are_their_own_nearest_hits(create_index):
    with_isolated_node = nx.path_graph(2)
    with_isolated_node.add_node(9)
    graphs = {
        "none": nx.Graph(),
        "one": nx.empty_graph(1),
        "three": nx.empty_graph(3),
        "isolated": with_isolated_node,
    }
    index = create_index()
    index.add(graphs)
    for method in METHODS:
        for id, hits in zip(graphs, index.search_many(graphs, method=method), strict=True):
            assert len(hits) == 4 and np.isfinite([hit.distance for hit in hits]).all()
            assert method == "henze-penrose" or get_ranking(hits)[0] == (id, 0)


def test_distances_between_regular_graphs_are_positive_and_symmetric(create_index):
    index, ring = create_index(), nx.cycle_graph(6)
    for other in (nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)), nx.complete_graph(6)):
        for method in ("assignment", "edit", "signature", "joeig", "umeyama", "caelli"):
            assert (
                0 < index.distance(ring, other, method) == pytest.approx(index.distance(other, ring, method))
            )


@pytest.mark.parametrize("resize", ["small", 8])
def test_short_paths_have_an_eigenspace_distance(create_index, resize):
    paths = create_index()
    paths.add({str(n): nx.path_graph(n) for n in range(1, 8)})
    for method in ("joeig", "umeyama", "caelli"):
        assert (
            np.isfinite([hit.distance for hit in paths.search(id="3", method=method, resize=resize)]).sum()
            == 7
        )


def test_renumbering_a_symmetric_graph_changes_no_hit(create_index):
    index, symmetric = create_index(), [nx.petersen_graph(), nx.star_graph(9), nx.grid_2d_graph(4, 4)]
    index.add(generate_mixed_graphs(24))
    for graph in symmetric:
        for method in METHODS:
            first, *others = index.search_many(
                [renumber_nodes(graph, seed) for seed in range(20)], method=method
            )
            assert others == [first] * 19


def test_a_self_loop_is_kept_from_every_input_type(create_index, tmp_path):
    index = create_index()
    assert not index.add({"loop": nx.Graph([(0, 1), (1, 1)]), "edge": nx.path_graph(2)}).set_aside
    (tmp_path / "loop.edgelist").write_text("0 1\n1 1\n")
    queries = [
        nx.Graph([(0, 1), (1, 1)]),
        scipy.sparse.csr_array([[0, 1], [1, 1]]),
        *indexer.read(tmp_path / "loop.edgelist"),
    ]
    for first, second in map(index.search, queries):
        assert (first.id, first.distance) == ("loop", 0) and second.distance > 0.1


@pytest.mark.parametrize(
    "ids",
    [[5, 6, 70, 10**9], ["ann", "bo", "cy", "di"], [(0, 0), (0, 1), (1, 1), (2, 1)], ["007", 7, "7", 8]],
)
def test_node_ids_are_preserved(create_index, ids):
    index = create_index()
    index.add({"path": nx.path_graph(ids)})
    assert index.search(nx.path_graph(4))[0].distance == 0
    node_map = index.explain(nx.path_graph(4), "path").node_map
    assert [node_map[node] for node in range(4)] in (ids, ids[::-1])
    assert list(index.get("path")) == ids


def build_weighted_path(*weights):
    return nx.Graph([(i, i + 1, {"weight": weight}) for i, weight in enumerate(weights)])


def test_weights_are_compared_only_if_edge_weight_is_set(create_index):
    assert (
        create_index(edge_weight="weight").distance(build_weighted_path(1, 1), build_weighted_path(1, 5)) > 0
    )
    assert create_index().distance(build_weighted_path(1, 1), build_weighted_path(1, 5)) == 0


def test_the_unit_of_weights_changes_no_hit(create_index):
    rng, rankings = np.random.default_rng(0), []
    weights = [rng.uniform(0.1, 3, rng.integers(3, 9)) for _ in range(31)]
    for unit in (1, 1000):
        index = create_index(edge_weight="weight")
        index.add({str(i): build_weighted_path(*(unit * row)) for i, row in enumerate(weights[1:])})
        rankings.append([hit.id for hit in index.search(build_weighted_path(*(unit * weights[0])))])
    assert rankings[0] == rankings[1]


def test_a_shifted_and_scaled_outline_has_the_same_hits(create_index):
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 30, endpoint=False)
    outlines = [np.c_[np.cos(angles), np.sin(angles)] * rng.uniform(0.5, 1, (30, 1)) for _ in range(13)]
    index = create_index(node_features="x")
    index.add({str(i): indexer.from_outline(outline) for i, outline in enumerate(outlines[1:])})
    hits, transformed_hits = (
        index.search(indexer.from_outline(outline)) for outline in (outlines[0], 40 * outlines[0] + 7)
    )
    assert [hit.id for hit in hits] == [hit.id for hit in transformed_hits]


def test_molecules_differ_by_their_chemistry_but_not_by_their_format(create_index, tmp_path):
    chem = pytest.importorskip("rdkit.Chem")
    molecules = {
        "benzene": "c1ccccc1",
        "cyclohexane": "C1CCCCC1",
        "phenol": "Oc1ccccc1",
        "cyclohexanone": "O=C1CCCCC1",
    }
    index = create_index()
    index.add(molecules)
    for smiles in molecules.values():
        assert [hit.distance > 0 for hit in index.search(smiles)] == [False, True, True, True]
    with chem.SDWriter(str(tmp_path / "phenol.sdf")) as writer:
        writer.write(chem.AddHs(chem.MolFromSmiles("Oc1ccccc1")))
    assert get_ranking(index.search(*indexer.read(tmp_path / "phenol.sdf")))[0] == ("phenol", 0)


def test_direction_is_compared_in_a_directed_collection(create_index):
    index, star = create_index(), nx.DiGraph([(0, 1), (0, 2), (0, 3)])
    index.add({"out": star})
    assert index.info().settings.directed
    assert index.search(star.reverse())[0].distance > 0
    assert index.search(star.reverse(), method="edit")[0].distance > 0


def test_search_does_not_mutate_the_query(index):
    query = GRAPHS["g0003"].copy()
    assert index.search(query) == index.search(query)
    assert nx.utils.graphs_equal(query, GRAPHS["g0003"])


def test_large_graphs_are_indexed_and_dense_methods_refuse_them(create_index):
    index = create_index()
    index.add({"path": nx.path_graph(100_000), "star": nx.star_graph(50_000), "small": nx.path_graph(5)})
    assert index.search(nx.path_graph(90_000), 1)[0].id == "path"
    with pytest.raises(
        LimitExceeded, match=f"{MAX_SPECTRUM_NODES} nodes, and graph '(path|star)'.*assignment"
    ):
        index.search(id="small", method="joeig")
    assert get_ranking(index.search(id="small", method="joeig", where=f"nodes <= {MAX_SPECTRUM_NODES}")) == [
        ("small", 0)
    ]
    with pytest.raises(LimitExceeded, match="assignment"):
        index.distance(nx.path_graph(5_000), nx.path_graph(5), "umeyama")
