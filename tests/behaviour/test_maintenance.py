import datetime

import networkx as nx
import pyarrow as pa
import pytest

import indexer
from indexer.errors import AlreadyExists, InvalidInput, NotFound
from indexer.service.client import RemoteIndex
from tests.samples import generate_mixed_graphs

GRAPHS = generate_mixed_graphs(12)


@pytest.fixture
def index(create_index):
    index = create_index()
    index.add(GRAPHS)
    return index


def test_update_metadata_sets_adds_and_clears_fields(index):
    fields = {"number": None, "seen": datetime.date(2024, 5, 1), "nested": {"a": (1, 2)}}
    result = index.update_metadata({"g0001": fields}, request_id="once")
    index.update_metadata(pa.table({"id": ["g0001", "g0002"], "score": [0.5, None]}))
    expected = GRAPHS["g0001"].graph | fields | {"score": 0.5}
    del expected["number"]
    assert index.get("g0001").graph == expected
    assert [entry.id for entry in index.page(where="score > 0").entries] == ["g0001"]
    assert index.update_metadata({"g0001": fields}, request_id="once").version == result.version
    assert index.update_metadata({}).version == result.version + 1
    with pytest.raises(NotFound, match="'unknown'"):
        index.update_metadata({"g0002": {"score": 1}, "unknown": {"score": 1}})
    assert index.get("g0002").graph == GRAPHS["g0002"].graph


def test_set_retention_is_stored_and_validated(index):
    version = index.set_retention(30).version
    assert (index.info().retention_days, index.migrate().version) == (30, version)
    for days in (-1, 2**40, 1.5):
        with pytest.raises(InvalidInput, match="retention_days"):
            index.set_retention(days)


def test_copy_answers_like_its_source_and_is_independent(index):
    directory = index.directory.with_name(f"{index.directory.name}-copy")
    target = directory.name if isinstance(index, RemoteIndex) else directory
    index.delete(["g0003"])
    assert index.copy_collection(target).graphs == len(GRAPHS) - 1
    expected = index.search(nx.wheel_graph(7))
    index.delete(where="true")
    with pytest.raises(AlreadyExists):
        index.copy_collection(target)
    with indexer.connect(directory) as copy:
        assert copy.search(nx.wheel_graph(7)) == expected
