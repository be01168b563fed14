"""Metadata at the limits of SQL's types."""

import duckdb
import networkx as nx
import numpy as np
import pytest

from indexer.errors import InvalidInput
from tests.samples import copy_with_metadata
from tests.store.helpers import read_with_delta

PATH = nx.path_graph(3)


def add_values(index, **values):
    index.add({id: copy_with_metadata(PATH, value=value) for id, value in values.items()})


def find_ids(index, where):
    return "".join(entry.id for entry in index.page(where=where).entries)


@pytest.mark.parametrize("write", ["one add", "two adds", "update"])
def test_integers_beyond_int64_are_exact_in_filters_and_sql(create_index, write):
    index = create_index()
    small = {"a": 1, "b": None}
    large = {"c": 2**63, "d": np.uint64(2**64 - 1), "e": 2**64 - 2, "f": -(10**37)}
    if write == "one add":
        add_values(index, **small, **large)
    elif write == "two adds":
        add_values(index, **small)
        add_values(index, **large)
    else:
        add_values(index, **small, **dict.fromkeys(large, 0))
        index.update_metadata({id: {"value": value} for id, value in large.items()})
    assert [find_ids(index, f"value {test}") for test in (f"= {2**64 - 1}", "> 1", "< 2")] == [
        "d",
        "cde",
        "af",
    ]
    assert index.sql(f"SELECT id FROM graphs WHERE value = {2**64 - 2}").to_pylist() == [{"id": "e"}]
    assert index.delete(where="value IS NULL").removed == 1
    expected = {"a": 1, **{id: int(value) for id, value in large.items()}}
    tables = index.sql("FROM graphs"), index.search(PATH).to_arrow()
    for rows in *(table.to_pylist() for table in tables), read_with_delta(index.directory, "value"):
        assert {row["id"]: row["value"] for row in rows} == expected


def test_a_list_may_hold_integers_beyond_int64(create_index):
    add_values(index := create_index(), a=[1, 2], b=[1, 2**64 - 1], c=[2**64 - 2])
    assert find_ids(index, f"list_contains(value, {2**64 - 1})") == "b"


def test_floats_and_integers_beyond_int64_cannot_share_a_field(create_index):
    with pytest.raises(InvalidInput, match="the metadata 'value'"):
        add_values(create_index(), a=0.5, b=2**64)


@pytest.mark.parametrize("value", [10**38, {"a": 1}, [1, "a"], b"a"], ids=lambda value: type(value).__name__)
def test_a_delete_does_not_take_a_value_without_a_sql_type_for_null(create_index, value):
    add_values(index := create_index(), a=value, b=1, c=None, d=[], e=float("nan"))
    for where in "value IS NULL", "coalesce(value, 0) < 1":
        with pytest.raises(InvalidInput, match=r"graph 'a' matches the filter, but its metadata 'value'"):
            index.delete(where=where)
    assert len(index) == 5
    index.delete(where="value IS NULL AND id <> 'a'")
    assert find_ids(index, None) == "ab"


def test_any_text_can_be_a_field_name_and_a_value(create_index):
    index, names = create_index(), ["graphs.x", ".a", "a b", "a'b", "select", "current_date", "日本", "*"]
    index.add({id: copy_with_metadata(PATH, **dict.fromkeys(names, f"{id}\0'")) for id in "ab"})
    with duckdb.connect() as connection:
        index.attach_duckdb(connection)
        for name in names:
            assert find_ids(index, f"\"{name}\" > 'b'") == find_ids(index, f"graphs.\"{name}\" > 'b'") == "b"
            query = f'SELECT id FROM graphs WHERE "{name}" = ?'
            assert connection.execute(query, ["b\0'"]).fetchall() == [("b",)]
