"""Files as other programs write them, where a plausible reading is not the right one."""

import json
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from indexer.errors import InvalidInput
from indexer.formats import as_graph, read
from tests.formats.helpers import build_workbook, get_edge_set, list_outcomes, read_single_graph


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_networkx_edge_lists_keep_numpy_scalars_infinity_and_spaces(tmp_path, delimiter):
    graph = nx.Graph()
    graph.add_edge("a b", "c", weight=np.float64(0.5), n=np.int32(-3), s=np.str_("inf"), b=np.True_)
    graph.add_edge("c", "{d}", weight=-math.inf)
    nx.write_edgelist(graph, tmp_path / "g.edgelist", delimiter=delimiter)
    assert nx.utils.graphs_equal(read_single_graph(tmp_path / "g.edgelist").to_networkx(), graph)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (nx.generate_edgelist(nx.grid_2d_graph(2, 2), data=False), "edge 1, attribute 'weight'"),
        (nx.generate_edgelist(nx.Graph([("Ann Lee", "E1")]), data=False), "found 'E1'.*tabs"),
        (nx.generate_multiline_adjlist(nx.path_graph(3)), "before the attributes"),
        (["a b x", "b c 2"], "edge 1, attribute 'weight'"),
        (["a b", "c d 2"], "line 2: expected source target"),
        (["a b NA", "b c 2", "c d x"], "edge 3, attribute 'weight'"),
        (["a b {'weight': print(1)}"], "not a dictionary of literals"),
    ],
)
def test_another_layout_is_not_read_as_an_edge_list(write_file, lines, message):
    with pytest.raises(InvalidInput, match=message):
        list(read(write_file("g.edgelist", "\n".join(lines))))


def test_named_columns_of_an_edge_list_may_hold_text(write_file):
    graph = read_single_graph(write_file("g.edges", "a b knows\n"), columns="source,target,label")
    assert graph.edge_attributes == {"label": ["knows"]}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("g.edges", "node1 node2\nnode3 node4\n", {("node1", "node2"), ("node3", "node4")}),
        ("g.edges", "node1 node2\na b\n", {("a", "b")}),
        ("g.edges", "Ann Lee,E1\nBo Ng,E1\n", {("Ann Lee", "E1"), ("Bo Ng", "E1")}),
        ("g.edges", "a b inf\nc d 2\n", {("a", "b"), ("c", "d")}),
        ("g.edges", "source target\nsource1 target1\n", {("source1", "target1")}),
        ("g.edges", "userId movieId\n1 2\n", {("1", "2")}),
        ("g.edges", "Left Right\n1 2\n", {("1", "2")}),
        ("g.edges", "gene_a gene_b\n1 2\n", {("1", "2")}),
        ("g.edges", "david madrid\n1 2\n", {("david", "madrid"), ("1", "2")}),
        ("g.edges", "{A-1} {B-2}\n", {("{A-1}", "{B-2}")}),
        ("g.sif", "Source\tEffect\tTarget\na\t-1\tb\n", {("a", "b")}),
        ("g.sif", "gene1 interaction gene2\na pp b\n", {("a", "b")}),
        ("g.sif", "node1 pp node2\nnode3 pd node4\n", {("node1", "node2"), ("node3", "node4")}),
        ("g.sif", "a type b\nc type d\n", {("a", "b"), ("c", "d")}),
        ("g.sif", "# made by hand\na pp b\t\n", {("a", "b")}),
        ("g.sif", '"a" "pp" "b c"\n', {("a", "b c")}),
    ],
)
def test_headers_comments_and_quotes_are_distinguished_from_edges(write_file, name, text, expected):
    assert get_edge_set(read_single_graph(write_file(name, text)).to_networkx()) == expected


def test_text_above_many_integer_edges_is_ambiguous(write_file):
    path = write_file("g.edges", "knot bight\n" + "".join(f"{node} {node + 1}\n" for node in range(10)))
    with pytest.raises(InvalidInput, match=r"line 1: 'knot bight' may be a header or an edge.*--columns"):
        list(read(path))
    assert len(read_single_graph(path, source_column="knot", target_column="bight").edges) == 10
    assert len(read_single_graph(path, columns="source,target").edges) == 11


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "g.graphml",
            '<graphml><key id="age" attr.type="int"/><graph><node id="a"><data key="age">old</data></node>'
            '<node id="b"><data key="age">7</data></node></graph></graphml>',
        ),
        (
            "g.gexf",
            '<gexf><graph><attributes class="node"><attribute id="age" type="integer"/></attributes>'
            '<node id="a"><attvalues><attvalue for="age" value="old"/></attvalues></node>'
            '<node id="b"><attvalues><attvalue for="age" value="7"/></attvalues></node></graph></gexf>',
        ),
    ],
)
def test_a_value_that_does_not_fit_its_declared_type_stays_text(write_file, name, text):
    assert read_single_graph(write_file(name, text)).node_attributes == {"age": ["old", 7]}


def test_the_extra_columns_of_extended_sif_are_not_targets(write_file):
    path = write_file("g.sif", "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tDATABASE\na\tpp\tb\tKEGG\n")
    with pytest.raises(InvalidInput, match="--format csv"):
        list(read(path))
    graph = read_single_graph(path, format="csv")
    assert (graph.node_ids, graph.edge_attributes["DATABASE"]) == (["a", "b"], ["KEGG"])


NODES = [{"id": 0}, {"id": 1}, {"id": 2}]
EDGES = [{"source": 0, "target": 1, "directed": True}, {"source": 1, "target": 2, "directed": False}]
ELEMENTS = {"nodes": [{"data": node} for node in NODES], "edges": [{"data": edge} for edge in EDGES]}
GML = """node [ id 0 ] node [ id 1 ] node [ id 2 ]
edge [ source 0 target 1 directed 1 ] edge [ source 1 target 2 ]"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.json", json.dumps({"nodes": NODES, "edges": EDGES})),
        ("g.cyjs", json.dumps({"elements": ELEMENTS})),
        ("g.gml", f"graph [ {GML} ]"),
    ],
)
def test_edges_give_their_direction_where_the_graph_does_not(write_file, name, text):
    graph = read_single_graph(write_file(name, text)).to_networkx()
    assert sorted(graph.edges(data=True)) == [(0, 1, {}), (1, 2, {}), (2, 1, {})]


@pytest.mark.parametrize(("column", "value"), [("Direction", "Directed"), ("directed", "yes")])
def test_a_column_of_directions_has_several_spellings(write_file, column, value):
    graph = read_single_graph(write_file("g.csv", f"source,target,{column}\na,b,{value}\nb,a,{value}\n"))
    assert (graph.directed, len(graph.edges), graph.edge_attributes) == (True, 2, {})


def test_a_quoted_zero_in_gml_is_false(write_file):
    assert not read_single_graph(write_file("g.gml", f'graph [ directed "0" {GML} ]')).directed


def test_special_weights_do_not_become_the_default(write_file):
    pajek = write_file("g.net", "*Vertices 2\n*Arcs\n1 2 inf\n2 1 c Blue\n")
    assert read_single_graph(pajek).edge_attributes["weight"] == [math.inf, 1]
    gexf = """<gexf><graph><attributes class="edge"><attribute id="weight" title="Weight" type="double"/>
    </attributes><node id="a"/><edge source="a" target="a">
    <attvalues><attvalue for="weight" value="2"/></attvalues></edge></graph></gexf>"""
    assert read_single_graph(write_file("g.gexf", gexf)).edge_attributes["weight"] == [2]


@pytest.mark.parametrize(
    ("name", "rows", "options", "message"),
    [
        ("g.txt", [[0, 1], [1, 2], [2, 5]], {}, "edgelist or points"),
        ("g.txt", [[0, 1, 0.5], [1, 2, 0.7], [2, 0, 0.1]], {}, "edgelist or matrix"),
        ("g.csv", [[0, 1, 0.5], [1, 2, 0.7], [2, 0, 0.1]], {"delimiter": ",", "fmt": "%g"}, "--columns"),
    ],
)
def test_edges_saved_by_numpy_are_not_points_or_a_matrix(tmp_path, name, rows, options, message):
    np.savetxt(tmp_path / name, rows, **options)
    with pytest.raises(InvalidInput, match=message):
        list(read(tmp_path / name))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Flows in 2024\n\n,a,b\na,0,1250.5\nb,-2,0\n", {}),
        ('sep=,\n,a,b\na,0,"1,250.5"\nb,\u22122,0\n', {}),
        (";a;b\na;0,0;1.250,5\nb;-2;0,0\n", {}),
        ("\ta\tb\na\t0\t1250,5\nb\t-2\t0\n", {}),
        (";a;b\na;0;1.250,5\nb;-2;0\n", {"decimal": ","}),
    ],
)
def test_a_matrix_has_the_titles_and_numbers_of_any_table(write_file, text, options):
    graph = read_single_graph(write_file("g.csv", text), **options).to_networkx()
    assert list(graph.edges(data="weight")) == [("a", "b", 1250.5), ("b", "a", -2)]


def test_a_grouped_integer_in_a_matrix_is_not_a_fraction(write_file):
    path = write_file("g.csv", ";a;b\na;0;1.250\nb;0;0\n")
    with pytest.raises(InvalidInput, match="--decimal"):
        list(read(path))
    assert read_single_graph(path, decimal=",").edge_attributes == {"weight": [1250]}


@pytest.mark.parametrize(("dtype", "index"), [(bool, True), (float, False), (int, False)])
def test_a_matrix_from_pandas_may_be_boolean_or_lack_its_index(write_file, dtype, index):
    text = nx.to_pandas_adjacency(nx.path_graph(4), dtype=dtype).to_csv(index=index)
    graph = read_single_graph(write_file("g.csv", text)).to_networkx()
    assert list(graph.edges(data="weight")) == [("0", "1", 1), ("1", "2", 1), ("2", "3", 1)]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([[None, "Flows"], [None, None, "a", "b"], [None, "a", 0, 1.25], [None, "b", 2]], {}),
        ([["a", "b"], [0, 1.25], [2, 0]], {"format": "matrix"}),
        ([[None, "a", "b"], ["a", 0, 1.25], ["b", "2,000", 0]], {"decimal": ","}),
        ([["source", "target", "weight"], ["a", "b", 1.25], ["b", "a", "2,000"]], {"decimal": ","}),
    ],
)
def test_a_worksheet_may_be_offset_or_mix_numbers_with_text(write_file, rows, options):
    graph = read_single_graph(write_file("g.xlsx", build_workbook({"s": rows})), directed=True, **options)
    assert list(graph.to_networkx().edges(data="weight")) == [("a", "b", 1.25), ("b", "a", 2)]


def test_a_pivot_table_is_a_matrix_but_a_table_that_is_square_by_chance_is_not():
    edges = pd.DataFrame({"s": ["a", "b"], "t": ["b", "a"], "w": [1.5, 2]})
    graph = as_graph(edges.pivot(index="s", columns="t", values="w")).to_networkx()
    assert list(graph.edges(data="weight")) == [("a", "b", 1.5), ("b", "a", 2)]
    with pytest.raises(InvalidInput, match="no columns name a source"):
        as_graph(pd.DataFrame(np.arange(16).reshape(4, 4), columns=list("gabw")))


def test_the_columns_of_a_headerless_smiles_file_do_not_become_its_id(write_file):
    path = write_file("m.smi", "C[C@H](N)O\t|&1:1|\tracemate\nCCO 46.07 ethanol\nCO methanol 3.2e1\n")
    racemate, *others = list_outcomes(read(path))
    assert (racemate, next(iter(read(path))).metadata) == ("racemate", {"smiles": "C[C@H](N)O |&1:1|"})
    assert ["--columns" in outcome for outcome in others] == [True, True]


@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_an_xml_error_names_the_graph_and_the_line_of_its_element(write_file, encoding):
    graphs = [
        '<node id="a"/>\n<node id="a"/>',
        '<node id="a"/>\n' + " " * 40_000,
        '<node id="a"><data key="k">x</data></node>\n<node id="b"/>',
        '<node id="a"/><edge source="a" target="a"/>\n<edge source="a" target="b"/>',
    ]
    text = '<graphml><key id="other" attr.type="int"/>\n' + "".join(
        f"<graph>\n{body}</graph>\n" for body in graphs
    )
    path = write_file("g.graphml", f"{text}</graphml>".encode(encoding or "utf-8"))
    locations = [
        outcome.removeprefix(str(path)).partition(":")[0]
        for outcome in list_outcomes(read(path, encoding=encoding))
    ]
    assert locations == [", graph 1, line 4", "g/2", ", graph 3, line 9", ", graph 4, line 13"]
