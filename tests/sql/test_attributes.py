import datetime
import re
from decimal import Decimal

import duckdb
import networkx as nx
import numpy as np
import pytest

import indexer
from indexer.errors import Damaged, LimitExceeded

DAY, TIME = datetime.date(2024, 5, 1), datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.UTC)
CASES = {
    # name: (the values of two graphs, the column's type, its values)
    "flag": ([True, None], "BOOLEAN", [True, None]),
    "integer": ([1, -(2**62)], "BIGINT", [1, -(2**62)]),
    "widened": ([1, 2.5], "DOUBLE", [1.0, 2.5]),
    "large": ([2**53 + 1, 1], "BIGINT", [2**53 + 1, 1]),
    "large_or_float": ([2**53 + 1, 2.5], "VARCHAR", [str(2**53 + 1), "2.5"]),
    "day_or_time": ([DAY, TIME], "TIMESTAMP WITH TIME ZONE", [TIME.replace(hour=0), TIME]),
    "special": ([float("nan"), float("inf")], "DOUBLE", [None, float("inf")]),
    "decimal": ([Decimal("1.5"), 2], "DOUBLE", [1.5, 2.0]),
    "text": (["é'\"", ""], "VARCHAR", ["é'\"", ""]),
    "day": ([DAY, None], "DATE", [DAY, None]),
    "time": ([TIME, TIME.replace(tzinfo=None)], "TIMESTAMP WITH TIME ZONE", [TIME, TIME]),
    "vector": ([np.array([1.5, 2], np.float32), (3, None)], "DOUBLE[]", [[1.5, 2.0], [3.0, None]]),
    "tags": ([["a"], []], "VARCHAR[]", [["a"], []]),
    "sparse": ([None, [1]], "BIGINT[]", [None, [1]]),
    "mixed": (["a", 1], "VARCHAR", ["a", "1"]),
    "flag_or_number": ([True, 1], "VARCHAR", ["true", "1"]),
    "huge": ([2**63, 1], "VARCHAR", [str(2**63), "1"]),
    "nested": ([{"a": 1}, [[1]]], "VARCHAR", ['{"a":1}', "[[1]]"]),
    "$tagged": ([1, 2], "BIGINT", [1, 2]),
}


def build_graph(attributes):
    graph = nx.path_graph(2)
    graph.nodes[0].update(attributes)
    graph.edges[0, 1].update(attributes)
    return graph


@pytest.fixture
def index(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        yield index


@pytest.mark.parametrize("source", ["nodes WHERE node = '0'", "edges"])
def test_an_attribute_has_the_common_type_of_its_values(index, source):
    for row in range(2):
        index.add({f"g{row}": build_graph({name: case[0][row] for name, case in CASES.items()})})
    description = index.sql(f"DESCRIBE FROM {source}").to_pydict()
    types = dict(zip(description["column_name"], description["column_type"], strict=True))
    columns = index.sql(f"FROM {source} ORDER BY graph_id").to_pydict()
    assert {name: (types[name], columns[name]) for name in CASES} == {
        name: case[1:] for name, case in CASES.items()
    }


def test_deleted_graphs_do_not_affect_the_columns(index):
    index.add({"a": build_graph({"size": 1}), "b": build_graph({"size": "large", "secret": 1})})
    index.delete(["b"])
    assert index.sql("SELECT * EXCLUDE (graph_id, node, degree) FROM nodes ORDER BY node").to_pydict() == {
        "size": [1, None]
    }


def test_colliding_names_get_a_prefix(index):
    names = ["degree", "attribute_degree", "Size", "size", "", 'a" FROM x; --', "i", "names", "nul\0"]
    index.add({"a": build_graph({name: number for number, name in enumerate(names)})})
    assert index.sql("FROM nodes WHERE node = '0'").to_pylist() == [
        {
            "graph_id": "a",
            "node": "0",
            "degree": 1,
            "attribute_attribute_degree": 0,
            "attribute_degree": 1,
            "Size": 2,
            "attribute_size": 3,
            "attribute_": 4,
            'a" FROM x; --': 5,
            "i": 6,
            "names": 7,
            "nul\ufffd": 8,
        }
    ]


def test_too_many_attributes_are_refused(index):
    index.add({"a": build_graph({f"a{number}": 1 for number in range(1_001)})})
    with pytest.raises(LimitExceeded, match="more than 1,000 different node attributes"):
        index.sql("FROM nodes")


def test_the_scan_receives_the_id_filter_and_only_the_used_columns(index):
    index.add({id: build_graph({"size": 1, "colour": "red"}) for id in "ab"})
    with duckdb.connect() as connection:
        index.attach_duckdb(connection)
        [(_, plan)] = connection.sql(
            "EXPLAIN (FORMAT json) SELECT size FROM nodes WHERE graph_id = 'a'"
        ).fetchall()
    assert "_node_attributes" in plan and re.search(r"""Filters.*id.* = 'a'""", plan)
    assert not any(name in plan for name in ("_sources", "_node_ids", "_tensors", "nodes_attribute_0"))


@pytest.mark.parametrize("view", ["nodes", "edges"])
def test_a_damaged_block_is_reported(index, tmp_path, view):
    index.add({"a": build_graph({"size": 1})})
    index.sql(f"FROM {view}")
    [path] = tmp_path.glob("*/segments/*.parquet")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(Damaged, match="checksum"):
        index.sql(f"FROM {view}")
