"""Hypothesis strategies for graphs with edge-case ids and values, and a description to compare them by."""

import networkx as nx
from hypothesis import strategies as st

text = st.text(max_size=4) | st.sampled_from(
    ["007", "NA", "$tuple", "id", "source", "key", "\\id", '"]', " a\r\n"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | text | st.binary(max_size=3) | st.dates()
node_ids = st.integers() | text | st.tuples(st.integers(0, 3), text)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(node_ids, inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def graphs(draw, ids=node_ids, names=text, values=values):
    attributes = st.dictionaries(names, values, max_size=2)
    graph = draw(st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]))()
    graph.graph.update(draw(attributes))
    nodes = draw(st.lists(ids, max_size=5, unique_by=str))
    graph.add_nodes_from((node, draw(attributes)) for node in nodes)
    if nodes:
        endpoints = st.sampled_from(nodes)
        graph.add_edges_from(draw(st.lists(st.tuples(endpoints, endpoints, attributes), max_size=6)))
    return graph


def describe_graph(graph):
    """Return all of a networkx graph as text, so that types count and NaN equals itself."""

    def format_attributes(attributes):
        return sorted(map(repr, attributes.items()))

    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    nodes = [(repr(node), format_attributes(data)) for node, data in graph.nodes(data=True)]
    return (
        type(graph),
        format_attributes(graph.graph),
        nodes,
        sorted((repr(edge[:-1]), format_attributes(edge[-1])) for edge in edges),
    )
