"""Each format against what networkx or SciPy writes, and against the corners of its specification."""

import json
import math

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from indexer.errors import InvalidInput
from indexer.formats import read
from tests.formats.helpers import get_edge_set, list_outcomes, read_single_graph
from tests.graph.strategies import describe_graph

WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "edgelist": nx.write_edgelist,
    "edges": nx.write_weighted_edgelist,
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "cyjs": lambda graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph))),
    "mtx": lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)),
}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("suffix", WRITERS)
def test_what_networkx_writes_is_read_with_direction_and_weights(tmp_path, suffix, directed):
    graph = nx.gnm_random_graph(9, 25, seed=1, directed=directed)
    nx.set_edge_attributes(graph, {edge: i + 0.5 for i, edge in enumerate(graph.edges)}, "weight")
    WRITERS[suffix](graph, tmp_path / f"g.{suffix}")
    actual = read_single_graph(
        tmp_path / f"g.{suffix}", directed=directed if suffix.startswith("edge") else None
    )
    assert (actual.id, actual.directed, actual.categorical) == ("g", directed, False)
    order = sorted(actual.nodes, key=int)
    assert np.array_equal(nx.to_numpy_array(actual.to_networkx(), order), nx.to_numpy_array(graph))


@given(st.sampled_from([0, 1, 2, 4, 8, 9, 16, 63, 70]), st.floats(0, 1), st.integers(0, 99))
def test_graph6_and_sparse6_agree_with_networkx(tmp_path_factory, nodes, density, seed):
    graph, path = nx.gnp_random_graph(nodes, density**3, seed), tmp_path_factory.getbasetemp() / "g.g6"
    path.write_bytes(nx.to_graph6_bytes(graph) + nx.to_sparse6_bytes(graph))
    actual = [(g.id, g.named, g.node_count, get_edge_set(g.to_networkx())) for g in read(path)]
    assert actual == [(f"g/{i}", False, nodes, get_edge_set(graph)) for i in (1, 2)]


def test_the_examples_of_nautys_manual(write_file):
    arcs, sparse = read(write_file("g.d6", "&DI?AO?\n:Fa@x^\n"))
    assert (arcs.directed, arcs.edges.tolist()) == (True, [[0, 2], [0, 4], [3, 1], [3, 4]])
    assert (sparse.node_count, sparse.edges.tolist()) == (7, [[0, 1], [0, 2], [1, 2], [5, 6]])


def test_graphml_has_defaults_groups_and_mixed_edges(write_file):
    text = """<graphml><key id="c" for="node" attr.name="on" attr.type="boolean"><default>1</default></key>
    <graph edgedefault="directed"><node id="007">
    <data key="c"> False </data><graph><node id="7"/></graph></node>
    <edge source="007" target="7" directed="false"/><edge source="7" target="7"/></graph></graphml>"""
    graph = read_single_graph(write_file("g.graphml", text)).to_networkx()
    assert dict(graph.nodes(data="on")) == {"007": False, "7": True}
    assert set(graph.edges) == {("007", "7"), ("7", "007"), ("7", "7")}


def test_one_invalid_graph_of_a_document_is_one_reject(write_file):
    text = '<graphml>\n<graph id="a"/>\n<graph><edge source="x" target="y"/></graph>\n'
    text += "<graph><hyperedge/></graph><graph/></graphml>"
    a, dangling, hypergraph, unnamed = list_outcomes(read(write_file("g.graphml", text)))
    assert (a, unnamed) == ("a", "g/4")
    assert "g.graphml, graph 2, line 3: an edge names node 'x'" in dangling
    assert "hyperedges" in hypergraph


def test_gexf_has_lists_and_defaults(write_file):
    text = """<gexf><graph><attributes class="node"><attribute id="0" title="v" type="listfloat"/>
    <attribute id="1" title="s" type="liststring"><default>['a, b', c]</default></attribute></attributes>
    <nodes><node id="n"><attvalues><attvalue for="0" value="1|2.5"/></attvalues></node>
    </nodes></graph></gexf>"""
    assert read_single_graph(write_file("g.gexf", text)).node_attributes == {
        "s": [["a, b", "c"]],
        "v": [[1, 2.5]],
    }


def test_gexf_time_data_is_kept_in_attributes(write_file):
    text = """<gexf><graph mode="dynamic" start="2001"><attributes class="node">
    <attribute id="0" title="rank" type="integer"/><attribute id="1" title="start"/></attributes>
    <node id="a" start="2001" endopen="2009"><size value="2" end="2003-01-01"/><attvalues>
    <attvalue for="0" value="1" end="2004"/><attvalue for="0" value="2"/><attvalue for="1" value="x"/>
    </attvalues></node><node id="b"/><edge source="a" target="b">
    <spells><spell start="2002" end="2003"/><spell timestamp="2005"/></spells></edge></graph></gexf>"""
    graph = read_single_graph(write_file("g.gexf", text)).to_networkx()
    assert graph.nodes["a"] == {
        "rank": 2,
        "start": "x",
        "viz": {"size": {"value": 2}},
        "spells": [{"start": "2001", "endopen": "2009"}],
        "dynamic_values": {
            "rank": [{"value": 1, "end": "2004"}, {"value": 2}],
            "viz:size": [{"value": {"value": 2}, "end": "2003-01-01"}],
        },
    }
    assert (graph.nodes["b"], graph.graph["start"]) == ({}, "2001")
    assert graph.edges["a", "b"]["spells"] == [{"start": "2002", "end": "2003"}, {"timestamp": "2005"}]
    [error] = list_outcomes(read(write_file("h.gexf", text.replace('title="start"', 'title="spells"'))))
    assert "line 3: the attribute title 'spells' is reserved" in error


def test_gml_may_have_parallel_edges_without_declaring_them(write_file):
    edge = "edge [ source 1 target 2 ]"
    graph = read_single_graph(
        write_file("g.gml", f'graph [ node [ id 1 label "C" ] node [ id 2 label "C" ] {edge} {edge} ]')
    )
    assert (graph.multigraph, len(graph.edges), graph.node_attributes) == (True, 2, {"label": ["C", "C"]})


@pytest.mark.parametrize(
    ("body", "edges"),
    [
        ("*Vertices 3\n*Edgeslist\n1 2 3", {(1, 2), (1, 3)}),
        ("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3", {(1, 2), (2, 3), (3, 2)}),
        ("*Vertices 3\n*Matrix\n0 1 0\n0 0 0\n2 0 0", {(1, 2), (3, 1)}),
        ("*Vertices 3 1\n*Matrix\n0 1", {(1, 3)}),
    ],
)
def test_pajek_has_lists_matrices_and_two_modes(write_file, body, edges):
    graph = read_single_graph(write_file("g.net", body)).to_networkx()
    assert (list(graph), set(graph.edges)) == ([1, 2, 3], edges)


def test_a_pajek_project_gives_its_partitions_as_attributes(write_file):
    text = '*Network a b\n*Vertices 2\n1 "x y" 0.5 0.25\n*Partition kind\n*Vertices 2\n4\n5\n'
    graph = read_single_graph(write_file("g.paj", text)).to_networkx()
    assert dict(graph.nodes(data=True)) == {
        1: {"label": "x y", "x": 0.5, "y": 0.25, "kind": 4},
        2: {"kind": 5},
    }


def test_gspan_is_detected_from_its_first_lines_and_has_categories(write_file):
    path = write_file("mols", "t # 5\nv 0 C\nv 1 O\nv 2 N\ne 0 1 2\nt # 6\nv 0 C\ne 0 9 1\nt # -1\n")
    valid, invalid = list_outcomes(read(path))
    graph = next(iter(read(path)))
    assert (valid, graph.categorical, graph.edge_attributes) == ("mols/5", True, {"label": ["2"]})
    assert graph.node_attributes == {"label": ["C", "O", "N"]}
    assert "mols, line 6: an edge names node '9'" in invalid


def test_gxl_takes_its_class_from_a_class_list(write_file):
    point = '<attr name="x"><float>1</float></attr><attr name="y"><Integer>2</Integer></attr>'
    for name in "ab":
        write_file(
            f"{name}.gxl", f'<gxl><graph edgemode="undirected"><node id="_0">{point}</node></graph></gxl>'
        )
    class_list = write_file(
        "train.cxl", '<GraphCollection><l><print file="b.gxl" class="Z"/></l></GraphCollection>'
    )
    assert [graph.metadata for graph in read(class_list.parent)] == [{}, {"class": "Z", "split": "train"}]
    graph = read_single_graph(class_list)
    assert (graph.id, graph.metadata["class"], graph.node_attributes["xy"]) == ("b", "Z", [[1, 2]])


def test_karateclubs_json_has_labels_and_classes(write_file):
    graph = read_single_graph(
        write_file("one/3.json", '{"edges": [[1, 0]], "features": {"0": "a", "1": "b", "2": "c"}}')
    )
    assert (graph.categorical, dict(graph.to_networkx().nodes(data="label"))) == (
        True,
        {0: "a", 1: "b", 2: "c"},
    )
    write_file("many/graphs.json", '{"0": [[0, 1]], "1": [[0, 1], [1, 2]]}')
    actual = read(write_file("many/target.csv", "id,target\n1,7\n0,8\n").parent)
    assert [(g.id, len(g.edges), g.metadata) for g in actual] == [
        ("0", 1, {"class": 8}),
        ("1", 2, {"class": 7}),
    ]


def test_node_link_json_may_use_positions_names_or_tuples(write_file):
    nodes = [{"name": "a"}, {"name": "b"}]
    for source, target in ((0, 1), ("a", "b")):
        text = json.dumps({"nodes": nodes, "links": [{"source": source, "target": target}]})
        assert list(read_single_graph(write_file("d3.json", text)).to_networkx().edges) == [(source, target)]
    grid = nx.grid_2d_graph(2, 2)
    assert describe_graph(
        read_single_graph(write_file("g.json", json.dumps(nx.node_link_data(grid)))).to_networkx()
    ) == describe_graph(grid)


def test_an_invalid_line_of_json_is_one_reject(write_file):
    first, invalid, named = list_outcomes(
        read(write_file("g.jsonl", '{"edges": [[0, 1]]}\n\n{"edges": \n{"id": 7, "edges": []}\n'))
    )
    assert (first, named) == ("g/1", "7")
    assert "g.jsonl, line 3: invalid JSON" in invalid


@pytest.mark.parametrize(
    "text",
    [
        "007 7\n7 c#1\n",
        "\ufeff# a title\r\n\r\n007\t7\r\n7\tc#1 # a remark\r\n7\t007\r\n",
        "Source,Target\n007,7\n7, c#1",
    ],
)
def test_edge_lists_keep_ids_as_text_and_count_repeats_once(write_file, text):
    graph = read_single_graph(write_file("g.edges", text))
    assert (graph.node_ids, graph.edges.tolist(), graph.multigraph) == (
        ["007", "7", "c#1"],
        [[0, 1], [1, 2]],
        False,
    )


@pytest.mark.parametrize(
    "text", ["from to\n1 2\n2 3\n", "p q score\na b 1\nb c 2\n", "source target\nsource a\n"]
)
def test_a_first_line_is_a_header_only_if_it_cannot_be_an_edge(write_file, text):
    assert len(read_single_graph(write_file("g.edges", text)).edges) == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.edges", "1 2\n\n3\n", r"g.edges: line 3: expected source target"),
        ("g.edges", "", "is empty"),
        ("g.edges", "# none", "has no edges"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 2 1\n", "square"),
        ("g.mtx", "%%MatrixMarket matrix coordinate complex general\n2 2 1\n1 2 1 1\n", "real numbers"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1,5\n", "line 3: .*real weight"),
        ("g.mtx", "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 1.5\n", "line 3: .*integer"),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2 7\n", "line 3"),
        ("g.edges", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 7\n", "--format mtx"),
        ("g.gml", "graph [\nnode [ id 1 w 1,5 ] ]", "line 2: .*attribute 'w', found '1,5'"),
        ("g.gml", "graph [ node [ id 1 ] node [ label 2 ] ]", "node 2 must have exactly one 'id'"),
        ("g.net", "*Vertices 2\n*Edges\n1 2 1,5\n", "line 3: attribute 'weight'.*'1,5'"),
        ("g.net", "*Vertices 2\n*Matrix\n0 1\n", "line 2: expected 2 matrix rows"),
        ("g.sif", "a pp b\nb c\n", "line 2: expected SOURCE INTERACTION TARGET"),
        ("g.json", '{"nodes": [1], "edges": [{"source": 1}]}', 'edge 1 has no "target"'),
        ("g.json", '{"nodes": ["1", "0"], "edges": [{"source": 0, "target": 0}]}', "may be indices"),
        ("g.graphml", '<graphml><graph><locator href="a.graphml"/></graph></graphml>', "locator"),
        ("g.graphml", "<graphml><graph><node/></graph></graphml>", "node 1 has no attribute 'id'"),
        (
            "g.graphml",
            '<graphml><key id="k" attr.name="age" attr.type="int"><desc>indexer: JSON</desc></key>'
            '<graph><node id="a"><data key="k">old</data></node></graph></graphml>',
            "g.graphml, line 1: node 'a', attribute 'age': expected JSON, found 'old'",
        ),
        (
            "g.gexf",
            '<gexf><graph><node id="a"/><edge source="a" target="a" weight="x"/></graph></gexf>',
            "g.gexf, line 1: edge 'a' 'a', attribute 'weight'",
        ),
        ("g.net", "*Vertices 2\n*Edges\n1 3\n", "line 3: '3' is not a node"),
        ("g.g6", "D?{\nD?\n", "line 2: expected 2 characters for 5 nodes"),
        ("g.graphml", "<gexf><graph/></gexf>", "inside <graphml>"),
        ("g.json", '{"nodes": [1, 1], "edges": []}', "node 1 is listed twice"),
        ("g.gml", b'graph [ label "\xe9" ]', "UTF-8"),
        ("g.docx", "a b", "do not identify a format"),
    ],
)
def test_an_invalid_file_gets_a_message_with_the_cause(write_file, name, text, message):
    with pytest.raises(InvalidInput, match=message):
        list(read(write_file(name, text)))


def test_graphml_has_nested_edge_defaults_prefixes_and_hexadecimal_floats(write_file):
    text = """<g:graphml xmlns:g="x"><g:key id="w" attr.type="double"/><g:graph edgedefault="undirected">
    <g:node id="a"><g:graph edgedefault="directed"><g:node id="b"/><g:node id="c"/>
    <g:edge source="b" target="c"><g:data key="w">0x1.8p1</g:data></g:edge></g:graph></g:node>
    <g:edge source="a" target="b"><g:data key="w">1</g:data></g:edge></g:graph></g:graphml>"""
    graph = read_single_graph(write_file("g.graphml", text)).to_networkx()
    assert set(graph.edges(data="w")) == {("b", "c", 3), ("a", "b", 1), ("b", "a", 1)}


@pytest.mark.parametrize("value", ["1|2|3", "1,2, 3", "1;2;3", "[1, 2, 3]", "[1;2;3]"])
def test_gexf_lists_have_any_delimiter(write_file, value):
    text = f"""<gexf><graph><attributes class="node"><attribute id="v" type="listinteger"/></attributes>
    <node id="n"><attvalues><attvalue for="v" value="{value}"/></attvalues></node></graph></gexf>"""
    assert read_single_graph(write_file("g.gexf", text)).node_attributes == {"v": [[1, 2, 3]]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "g.gexf",
            '<gexf><graph><node id="a"/><node id="b"/><edge source="a" target="a" weight="2"/>'
            '<edge source="a" target="b"/></graph></gexf>',
        ),
        ("g.net", "*Vertices 2\n*Edges\n1 1 2\n1 2 c Blue\n"),
        ("g.net", "*Vertices 2\n*Edges\n1 1 2\n*Edgeslist\n1 2\n"),
        ("g.dot", "graph { a -- a [weight=2]; a -- b }"),
        ("g.dl", "dl n=2 format=edgelist1 data:\n1 1 2\n1 2\n"),
    ],
)
def test_an_omitted_weight_is_1_where_the_format_says_so(write_file, name, text):
    assert read_single_graph(write_file(name, text)).edge_attributes == {"weight": [2, 1]}


@pytest.mark.filterwarnings("ignore:Infinite value")
def test_gml_agrees_with_what_networkx_and_igraph_write(tmp_path):
    values = {"text": 'é "&" #', "list": [1, 2], "single": [1.5], "empty": [], "nested": {"a": -math.inf}}
    graph = nx.MultiDiGraph([(0, 1, values), (0, 1, {"w": 1e-20})], title="t")
    nx.write_gml(graph, tmp_path / "g.gml")
    expected = nx.read_gml(tmp_path / "g.gml", label=None)
    assert describe_graph(read_single_graph(tmp_path / "g.gml").to_networkx()) == describe_graph(expected)
    weights = [1e-05, 2e30, -math.inf]
    igraph.Graph([(0, 1), (1, 2), (2, 3)], edge_attrs={"weight": weights}).write_gml(str(tmp_path / "i.gml"))
    assert read_single_graph(tmp_path / "i.gml").edge_attributes == {"weight": weights}


def test_matrix_market_has_fortran_exponents(write_file):
    path = write_file("g.mtx", "%%MatrixMarket matrix coordinate real general\r\n2 2 1\r\n1 2 1.5D+02 ")
    assert read_single_graph(path).edge_attributes == {"weight": [150]}


@pytest.mark.parametrize("name", ["g.json", "g.jsonl"])
@pytest.mark.parametrize(
    "value", [2**127 + 1, -(2**63) - 1, math.inf, {"$date": 1700000000}, {"$date": "2024-01-01T10:00:00Z"}]
)
def test_json_values_of_other_programs_are_kept(write_file, name, value):
    text = json.dumps({"nodes": [{"id": {"$tuple": [1]}, "v": value}], "edges": []})
    graph = read_single_graph(write_file(name, text))
    assert repr((graph.node_ids, graph.node_attributes)) == repr(([(1,)], {"v": [value]}))


def test_networkx_1_links_by_index_even_if_ids_are_integers(write_file):
    document = {
        "graph": [],
        "nodes": [{"id": 2}, {"id": 0}, {"id": 1}],
        "links": [{"source": 0, "target": 1}],
    }
    assert list(read_single_graph(write_file("g.json", json.dumps(document))).to_networkx().edges) == [(2, 0)]


def test_json_graph_format_keeps_node_attributes(write_file):
    document = {"graph": {"nodes": {"a": {"label": "A"}}, "edges": [{"source": "a", "target": "a"}]}}
    assert read_single_graph(write_file("g.json", json.dumps(document))).node_attributes == {"label": ["A"]}


def test_cytoscape_elements_may_be_grouped_or_flat(write_file):
    nodes = [{"data": {"id": "1", "name": "A"}, "position": {"x": 0, "y": 1}}, {"data": {"id": "2"}}]
    edges = [{"data": {"source": 1, "target": "2", "interaction": "pp"}}]
    grouped = {"nodes": nodes, "edges": edges}
    for document in ({"elements": grouped}, {"elements": edges + nodes}, nodes + edges, grouped):
        graph = read_single_graph(write_file("g.cyjs", json.dumps(document)), directed=True).to_networkx()
        assert graph.nodes["1"] == {"name": "A", "position": {"x": 0, "y": 1}}
        assert list(graph.in_edges(data=True)) == [("1", "2", {"interaction": "pp"})]


def test_sif_has_several_targets_isolated_nodes_and_names_with_spaces(write_file):
    graph = read_single_graph(write_file("g.sif", "a b\tpp\tc\td\ne\nc\tpp\ta b\nc\tpd\ta b\n")).to_networkx()
    assert list(graph) == ["a b", "c", "d", "e"]
    assert list(graph.edges(data="interaction")) == [
        ("a b", "c", "pp"),
        ("a b", "c", "pd"),
        ("a b", "d", "pp"),
    ]


def test_a_konect_header_gives_the_direction_and_the_columns(write_file):
    graph = read_single_graph(write_file("out.mail", "% asym positive\n1 2 3 1700000000\n"))
    assert (graph.directed, graph.edge_attributes) == (True, {"weight": [3], "time": [1700000000]})


@pytest.mark.parametrize("text", ['"New York" "Boston" 2', "New York\tBoston\t2", '"New York",Boston,2'])
def test_node_ids_of_an_edge_list_may_contain_spaces(write_file, text):
    graph = read_single_graph(write_file("g.edges", text)).to_networkx()
    assert list(graph.edges(data="weight")) == [("New York", "Boston", 2)]
