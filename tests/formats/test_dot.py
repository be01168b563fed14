import pytest

from indexer.errors import InvalidInput
from indexer.formats import read
from tests.formats.helpers import list_outcomes, read_single_graph

LLVM = r"""digraph "CFG for 'f' function" {
	label="CFG for 'f' function";

	Node0x1 [shape=record,color="#3d50c3ff", style=filled,label="{%1:\l  br i1 %2\l|{<s0>T|<s1>F}}"];
	Node0x1:s0 -> Node0x2;
	Node0x1:s1 -> Node0x2;
	Node0x2 [shape=record,label="{ret\l}"];
}"""
GCC = r"""digraph "f.c.015t.cfg" {
overlap=false;
subgraph "cluster_f" {
	label="f ()";
	fn_0_basic_block_0 [shape=Mdiamond,label="ENTRY"];
	fn_0_basic_block_2 [shape=record,label="{\<bb\ 2\>:\l\
|puts\ (\"a\");\l\
}"];
	fn_0_basic_block_0:s -> fn_0_basic_block_2:n [style="solid,bold",weight=100,constraint=true];
}
}"""


@pytest.mark.parametrize(
    ("text", "nodes", "edges"),
    [
        ("graph { a -- b -- c; d }", "abcd", ["ab", "bc"]),
        ("digraph { {a b} -> subgraph s {c; d -> e} }", "abcde", ["de", "ac", "ad", "ae", "bc", "bd", "be"]),
        ("digraph { subgraph s {a} b -> subgraph s {c} }", "abc", ["ba", "bc"]),
        ("digraph { a, b -> c }", "abc", ["ac", "bc"]),
        ("STRICT Graph g { a -- b; b -- a; a -- a }", "ab", ["ab", "aa"]),
        ("graph { a -- b [key=1]; a -- b [key=1]; a -- b }", "ab", ["ab", "ab"]),
        ('# 1 "f"\n/* x -> y */ digraph { "a" -> <b> // c\n a -> "" + "b" }', "ab", ["ab", "ab"]),
        ('digraph { -1.5->é; "node"->007 }', ["-1.5", "é", "node", "007"], [("-1.5", "é"), ("node", "007")]),
        (r'digraph { "a\\" -> "b\"" }', [r"a\\", 'b"'], [(r"a\\", 'b"')]),
    ],
)
def test_statements_give_the_nodes_and_edges_that_graphviz_does(write_file, text, nodes, edges):
    graph = read_single_graph(write_file("g.dot", text))
    assert graph.node_ids == list(nodes)
    assert [(graph.nodes[source], graph.nodes[target]) for source, target in graph.edges] == list(
        map(tuple, edges)
    )


def test_defaults_apply_to_later_elements_of_their_scope(write_file):
    text = "graph { a; node [c=1]; edge [e=x]; { node [c=2] a -- b [f=<<i>y</i>>] } d; e [c=3][g=4] }"
    graph = read_single_graph(write_file("g.gv", text)).to_networkx()
    assert dict(graph.nodes(data=True)) == {
        "a": {},
        "b": {"c": "2"},
        "d": {"c": "1"},
        "e": {"c": "3", "g": "4"},
    }
    assert graph.edges["a", "b"] == {"e": "x", "f": "<i>y</i>"}


def test_llvms_control_flow_graphs_are_read_although_their_files_are_hidden(write_file):
    write_file("._Z1gv.dot", LLVM)
    mangled, graph = read(write_file(".f.dot", LLVM).parent)
    assert (mangled.id, graph.id, graph.metadata["label"]) == ("._Z1gv", ".f", "CFG for 'f' function")
    assert (graph.directed, graph.multigraph, graph.edge_attributes) == (
        True,
        True,
        {"tailport": ["s0", "s1"]},
    )


def test_gccs_control_flow_graphs_have_continued_lines(write_file):
    graph = read_single_graph(write_file("f.dot", GCC.replace("\n", "\r\n")))
    assert graph.node_attributes["label"] == ["ENTRY", r'{\<bb\ 2\>:\l|puts\ ("a");\l}']
    assert (graph.edge_attributes["weight"], graph.edge_attributes["headport"]) == ([100], ["n"])


def test_a_file_may_hold_several_graphs(write_file):
    first, invalid = list_outcomes(read(write_file("g.dot", "graph {a} graph { a -- b [weight=x] }")))
    assert first == "g/1"
    assert "g.dot, graph 2: edge 'a' 'b', attribute 'weight'" in invalid


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph {\na -> b }", "line 2: expected '--', found '->'"),
        ("digraph {\na -> b", "line 2: .*end of the file"),
        ('digraph {\n\na -> "b }', "line 3: expected an identifier"),
        ("digraph { 1a }", "found '1a'"),
        ("flowchart { }", "expected 'graph' or 'digraph'"),
    ],
)
def test_a_syntax_error_names_its_line(write_file, text, message):
    with pytest.raises(InvalidInput, match=f"g.dot: .*{message}"):
        list(read(write_file("g.dot", text)))
