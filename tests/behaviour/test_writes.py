import datetime
import math

import networkx as nx
import numpy as np
import pytest

import indexer
from indexer.errors import AlreadyExists, InvalidInput, NotFound
from tests.samples import copy_with_metadata, generate_mixed_graphs, get_ranking

PATH, RING = nx.path_graph(3), nx.cycle_graph(5)


def list_ids(index, where=None):
    return [entry.id for entry in index.page(where=where, page_size=10_000).entries]


def test_a_write_is_visible_to_the_next_query(create_index):
    index = create_index()
    assert index.search(PATH) == []
    result = index.add({"a": PATH, "b": RING})
    assert (result.added, result.graphs, len(index)) == (2, 2, 2)
    assert get_ranking(index.search(RING))[0] == ("b", 0)
    result = index.upsert({"b": PATH, "c": RING})
    assert (result.added, result.removed, result.graphs) == (2, 1, 3)
    assert get_ranking(index.search(PATH, 2)) == [("a", 0), ("b", 0)]
    assert index.delete(["a", "unknown"]).removed == 1
    assert [hit.id for hit in index.search(PATH)] == ["b", "c"]
    with pytest.raises(NotFound, match="'a'"):
        index.get("a")


def test_get_returns_the_added_graph_before_and_after_reopening(create_index):
    graph = nx.MultiDiGraph(
        title="é", made=datetime.date(2020, 1, 2), nested={"a": (1, 2)}, id="own", nothing=None
    )
    graph.add_node((0, 1), colour="red", xy=[0.5, 1.5])
    graph.add_edge("007", 7, key="first", cost=2**70)
    graph.add_edge("007", 7, key=1)
    graph.add_edge(7, 7, raw=b"\x00")
    index = create_index()
    index.add({"odd": graph})
    with indexer.connect(index.directory) as reopened:
        for stored_graph in (index.get("odd"), reopened.get("odd")):
            assert type(stored_graph) is nx.MultiDiGraph and nx.utils.graphs_equal(stored_graph, graph)
    assert index.sql("SELECT id, meta_id FROM graphs").to_pylist() == [{"id": "odd", "meta_id": "own"}]


def test_five_megabytes_of_metadata_round_trip(create_index):
    graphs = {
        str(i): copy_with_metadata(note=np.random.default_rng(i).bytes(300_000).hex()) for i in range(9)
    }
    index = create_index()
    index.add(graphs)
    assert {graph.id: graph.metadata for graph in index.graphs()} == {id: g.graph for id, g in graphs.items()}
    assert len(index.search(PATH)) == index.sql("SELECT note FROM graphs").num_rows == 9


def test_an_existing_or_repeated_id_writes_nothing(create_index):
    index = create_index()
    version = index.add({"a": PATH}).version
    with pytest.raises(AlreadyExists, match="'a' already exists"):
        index.add({"b": RING, "a": RING})
    for write in (index.add, index.upsert):
        with pytest.raises(InvalidInput, match="'b' occurs twice"):
            write([("b", RING), ("b", PATH)])
    with pytest.raises(InvalidInput, match="no id of its own"):
        index.upsert([RING])
    assert index.info().version == version


def build_graph(weight=1.0, x=(0, 0), **node):
    graph = nx.Graph([("u", "v", {"w": weight})])
    graph.add_nodes_from([("u", {"kind": "a", "x": [1, 2]}), ("v", {"x": list(x), **node})])
    return graph


@pytest.mark.parametrize(
    "invalid_graph, message",
    [
        *((build_graph(weight, kind="b"), r"edge \('u', 'v'\)") for weight in (math.nan, math.inf, -1)),
        (build_graph(x=(1, 2, 3), kind="b"), "node 'v'"),
        (build_graph(x=(1, math.nan), kind="b"), "node 'v'"),
        (build_graph(), "node 'v' has no 'kind'"),
    ],
)
def test_an_invalid_graph_fails_the_add_unless_skip_bad_is_set(create_index, invalid_graph, message):
    index = create_index(node_label="kind", node_features="x", edge_weight="w")
    graphs = {"valid": build_graph(kind="b"), "invalid": invalid_graph}
    with pytest.raises(InvalidInput, match=f"graph 'invalid'.*{message}"):
        index.add(graphs)
    assert (len(index), index.info().version) == (0, 0)
    [reject] = index.add(graphs, skip_bad=True).rejects
    assert "'invalid'" in reject.reason and list_ids(index) == ["valid"]


def test_skip_bad_reports_existing_and_repeated_ids(create_index):
    index = create_index()
    index.add({"a": PATH})
    result = index.add([("a", RING), ("b", RING), ("b", PATH)], skip_bad=True)
    assert sorted(result.rejects) == [
        ("graph 'a'", "its id already exists"),
        ("graph 'b'", "its id occurs twice in the input"),
    ]
    assert [len(index.get(id)) for id in list_ids(index)] == [3, 5]


def test_fields_are_added_and_widened_but_incompatible_types_are_rejected(create_index):
    index = create_index()
    index.add({f"filler{i}": RING for i in range(8)} | {"a": copy_with_metadata(mass=1)})
    index.search(PATH, where="mass = 1")
    index.add({"b": copy_with_metadata(**{"mass": 2, 'odd "name"': "x", "tags": ["p", "q"]})})
    assert list_ids(index, 'list_contains(tags, \'q\') AND "odd ""name""" = \'x\'') == ["b"]
    index.add({"c": copy_with_metadata(mass=2.5)})
    assert [hit.id for hit in index.search(PATH, where="mass > 1.5")] == ["b", "c"]
    assert index.info().fields["mass"] == "double"
    for metadata, message in (({"mass": "heavy"}, "'mass' is string"), ({"Mass": 1}, "only in case")):
        with pytest.raises(InvalidInput, match=f"graph 'd'.*{message}"):
            index.add({"d": copy_with_metadata(**metadata)})


def test_delete_by_filter_and_paging(create_index):
    index, graphs = create_index(), generate_mixed_graphs(30)
    index.add(graphs)
    assert index.delete(where="class = 'tree'").removed == 8
    ids, token = [], ""
    while (page := index.page(page_size=5, page_token=token)).next_page_token:
        ids, token = ids + [entry.id for entry in page.entries], page.next_page_token
    assert ids + [entry.id for entry in page.entries] == [
        id for id, g in graphs.items() if g.graph["class"] != "tree"
    ]
    assert page.entries[-1].metadata == {"class": "ring", "number": 28}


def test_restore_reverts_graphs_fields_and_frame(create_index):
    index = create_index()
    first = index.add({"a": copy_with_metadata(mass=1), "b": RING}).version
    before, hits = index.info(), index.search(PATH)
    index.add(
        {
            id: copy_with_metadata(graph, mass=0.5, more=True)
            for id, graph in generate_mixed_graphs(40).items()
        }
    )
    index.delete(["a"])
    index.restore(first)
    after = index.info()
    assert (after.graphs, after.fields, after.frame, index.search(PATH)) == (
        2,
        before.fields,
        before.frame,
        hits,
    )
    assert [(c.operation, c.graphs) for c in index.history()] == [
        ("restore", 2),
        ("delete", 41),
        ("add", 42),
        ("add", 2),
        ("create", 0),
    ]
    assert index.restore(after.version).graphs == 2
    with pytest.raises(NotFound, match="no version 99"):
        index.restore(99)


def test_a_write_with_a_request_id_is_idempotent(create_index):
    index = create_index()
    first = index.add({"a": PATH}, request_id="r1")
    index.delete(["a"], request_id="r2")
    assert (index.add({"a": PATH}, request_id="r1").version, len(index)) == (first.version, 0)
    index.add({"a": RING})
    assert (index.delete(["a"], request_id="r2").removed, len(index)) == (1, 1)


def test_incremental_and_bulk_adds_give_the_same_hits_after_a_refit(create_index):
    graphs, incremental_index, bulk_index = generate_mixed_graphs(501), create_index(), create_index()
    first, *rest = graphs.items()
    incremental_index.add([first])
    assert incremental_index.add(rest).refitted
    bulk_index.add(graphs)
    assert incremental_index.search(RING) == bulk_index.search(RING)


def test_refit_and_compaction_keep_every_graph(create_index):
    index, graphs = create_index(), generate_mixed_graphs(26)
    index.add(dict(list(graphs.items())[:20]))
    for item in list(graphs.items())[20:]:
        assert not index.add([item]).refitted
    hits = index.search(RING)
    index.compact(forget=True)
    assert (index.info().files, len(list(index.directory.glob("*.parquet"))), index.search(RING)) == (
        1,
        1,
        hits,
    )
    assert index.refit().refitted and index.info().fitted_on == 26
    assert list_ids(index) == list(graphs) and index.verify() == []


def test_verify_names_each_damaged_or_missing_file(create_index):
    index = create_index()
    index.add(generate_mixed_graphs(8))
    index.add({"a": PATH})
    corrupted_file, missing_file = index.directory.glob("*.parquet")
    corrupted_file.write_bytes(corrupted_file.read_bytes()[::-1])
    missing_file.unlink()
    assert sorted(problem.rpartition("/")[2] for problem in index.verify()) == sorted(
        [f"{corrupted_file.name} is damaged: checksum mismatch", f"{missing_file.name} is missing"]
    )


def test_format_labels_are_compared_unless_structure_only_is_set(create_index, tmp_path):
    (tmp_path / "two.gspan").write_text("t # 0\nv 0 1\nv 1 2\ne 0 1 5\nt # 1\nv 0 1\nv 1 1\ne 0 1 5\n")
    labelled = create_index()
    structure_only = create_index(structure_only=True)
    from_networkx = create_index()
    assert labelled.add(indexer.read(tmp_path / "two.gspan")).set_aside == []
    assert structure_only.add(indexer.read(tmp_path / "two.gspan")).set_aside == [
        "edge attribute 'label'",
        "node attribute 'label'",
    ]
    from_networkx.add({graph.id: graph.to_networkx() for graph in indexer.read(tmp_path / "two.gspan")})
    assert [
        len(index.duplicates(ignore=["attributes"])) for index in (labelled, structure_only, from_networkx)
    ] == [
        0,
        1,
        1,
    ]
