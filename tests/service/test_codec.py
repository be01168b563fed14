import datetime
import enum
from dataclasses import fields

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.errors import InvalidInput, LimitExceeded
from indexer.graph.attributes import hash_labels
from indexer.graph.graph import Graph
from indexer.service.codec.graphs import (
    check_node_count,
    decode_graph,
    encode_graph,
    encode_query_graph,
)
from indexer.service.codec.messages import CHUNK_BYTES, split_into_chunks
from indexer.service.codec.values import decode_value, encode_value
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import build_path_message

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.dates()
nested_values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner), max_leaves=5
)
attributes = st.dictionaries(st.sampled_from(["a", "b", "$c"]), nested_values, max_size=2)


@st.composite
def graphs(draw, ids):
    graph = draw(st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]))()
    graph.graph.update(draw(attributes))
    graph.add_nodes_from((node, draw(attributes)) for node in draw(st.lists(ids, min_size=1, max_size=5)))
    endpoints = st.sampled_from(list(graph))
    graph.add_edges_from(draw(st.lists(st.tuples(endpoints, endpoints, attributes), max_size=6)))
    return graph


def round_trip(message):
    return type(message).FromString(message.SerializeToString())


@given(nested_values)
def test_value_keeps_its_type(value):
    assert repr(decode_value(round_trip(encode_value(value)))) == repr(value)


@given(graphs(st.integers() | st.text() | st.tuples(st.integers(), st.text())), st.booleans(), st.booleans())
def test_packed_graph_round_trips(nx_graph, named, categorical):
    graph = Graph.from_networkx(nx_graph, "g")
    graph.named, graph.categorical, graph.origin = named, categorical, "a.smi, line 7"
    decoded = decode_graph(round_trip(encode_graph(graph)))
    for field in fields(Graph):
        assert repr(getattr(decoded, field.name)) == repr(getattr(graph, field.name))


@given(graphs(st.text()))
def test_plain_graph_keeps_nodes_edges_and_values(nx_graph):
    decoded = decode_graph(
        round_trip(encode_graph(Graph.from_networkx(nx_graph, "g"), packed=False))
    ).to_networkx()
    assert type(decoded) is type(nx_graph)
    assert nx.utils.graphs_equal(decoded, nx_graph)


def test_plain_node_ids_stay_distinct_whatever_their_types():
    graph = Graph.from_networkx(nx.path_graph([7, "7", (1, 2), datetime.date(2024, 5, 1)]), "g")
    assert len({node.id for node in encode_graph(graph, packed=False).nodes}) == 4


def test_query_with_labels_that_cannot_be_stored_compares_the_same():
    colour, nx_graph = enum.Flag("Colour", "RED BLUE"), nx.path_graph(3)
    nx.set_node_attributes(nx_graph, {0: object(), 1: colour.RED, 2: 1.0}, "label")
    query = Graph.from_networkx(nx_graph, "query")
    decoded = decode_graph(round_trip(encode_query_graph(query)))
    np.testing.assert_array_equal(
        hash_labels([decoded], "node", "label"), hash_labels([query], "node", "label")
    )


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ({"nodes": [{"id": "a"}, {"id": "a"}]}, "node 'a' is listed twice"),
        ({"nodes": [{"id": "a"}], "edges": [{"source": "a", "target": "b"}]}, "names node 'b'"),
        ({"metadata": {"m": {"json": "{"}}}, "not valid JSON"),
        ({"nodes": [{"id": "a"}], "packed": {"node_count": 1}}, "either"),
        ({"packed": {"edges": b"123"}}, "8 bytes"),
        ({"packed": {"node_count": 2, "node_ids": b"[1]"}}, "2 nodes but 1"),
        ({"packed": {"node_count": 2, "node_ids": b'"ab"'}}, "JSON arrays"),
        ({"packed": {"node_count": 2, "node_ids": b"[1,1]"}}, "twice"),
        ({"packed": {"node_count": 1, "node_ids": b"[[1]]"}}, "cannot be an array"),
        ({"packed": {"node_attributes": b'{"a":1}'}}, "JSON arrays"),
        ({"packed": {"metadata": b"[]"}}, "objects"),
        ({"packed": {"edge_keys": b"[]"}}, "multigraph"),
        ({"packed": {"node_count": 2**32 - 1}}, "the limit is"),
    ],
)
def test_malformed_graph_is_rejected_with_its_id(content, expected_message):
    with pytest.raises(InvalidInput, match=f"graph 'g'.*{expected_message}"):
        decode_graph(pb.Graph(id="g", **content))


def test_small_message_cannot_cause_a_large_allocation():
    with pytest.raises(LimitExceeded):
        check_node_count([pb.Graph(packed={"node_count": 2_000_000})] * 3)
    with pytest.raises(LimitExceeded):
        decode_graph(pb.Graph(nodes=[{"id": str(n), "attributes": {str(n): {}}} for n in range(5_000)]))


def test_graph_without_an_id_is_named_by_its_position():
    graph = decode_graph(build_path_message(), "graph/3")
    assert (graph.id, graph.named, graph.node_ids) == ("graph/3", False, ["0", "1", "2"])


@given(st.lists(st.integers(0, 2 * CHUNK_BYTES)))
def test_chunks_preserve_order_and_only_a_single_item_is_oversized(sizes):
    chunks = list(split_into_chunks(sizes, int))
    assert [size for chunk in chunks for size in chunk] == sizes
    assert all(len(chunk) == 1 or 0 < sum(chunk) <= CHUNK_BYTES or not any(chunk) for chunk in chunks)
