import networkx as nx
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import indexer
from indexer.errors import AlreadyExists, Damaged, InvalidInput, NotFound, Unsupported
from indexer.store import entries
from tests.samples import copy_with_metadata, generate_mixed_graphs, get_ranking
from tests.store.helpers import find_files_containing, list_files, list_ids, read_with_delta

PATH = nx.path_graph(3)


def test_another_tool_reads_exactly_the_live_rows(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        index.add(generate_mixed_graphs(700))
        for number in range(70):  # past a checkpoint, and several compactions
            index.upsert({f"g{number * 7:04}": copy_with_metadata(note="new")})
        index.delete(where="number % 5 = 1")
        index.update_metadata({"g0002": {"number": 0.5, "tags": ["a"]}, "g0007": {"note": None}})
        expected = index.sql("SELECT id, nodes, class, number, note, tags, signature FROM graphs ORDER BY id")
        assert len(expected) == len(index) < 700
    assert list_files(tmp_path, "*64.checkpoint.parquet")
    assert read_with_delta(tmp_path, *expected.column_names[1:]) == expected.to_pylist()


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with indexer.connect(tmp_path, create=True) as index, monkeypatch.context() as later_release:
        later_release.setattr(entries, "FORMAT_VERSION", 3)
        index.set_retention(1)
    with pytest.raises(Unsupported, match=r"format version 3.*upgrade"):
        indexer.connect(tmp_path)


def test_settings_are_fixed_at_creation(tmp_path):
    indexer.connect(tmp_path, create=True, node_label="element", radii=[1, 2]).close()
    indexer.connect(tmp_path, radii=(1, 2)).close()
    for other in ({"node_label": "colour"}, {"structure_only": True}, {"directed": True}):
        with pytest.raises(Unsupported, match="fixed"):
            indexer.connect(tmp_path, create=True, **other)
    with pytest.raises(Unsupported, match="set_retention"):
        indexer.connect(tmp_path, retention_days=1)
    with pytest.raises(InvalidInput, match="'node_lable' is not a setting"):
        indexer.connect(tmp_path, node_lable="element")


def test_a_collection_is_created_only_on_request_and_only_in_an_empty_directory(tmp_path):
    with pytest.raises(NotFound, match="no collection"):
        indexer.connect(tmp_path / "db")
    with (
        indexer.connect(tmp_path / "db", create="on write", node_label="missing") as index,
        pytest.raises(InvalidInput),
    ):
        index.add({"a": PATH})
    assert not list(tmp_path.iterdir())
    (tmp_path / "thesis.tex").touch()
    for target in (tmp_path, tmp_path / "thesis.tex"):
        with pytest.raises(AlreadyExists, match=r"thesis\.tex"):
            indexer.connect(target, create=True)
    write_deltalake(tmp_path / "sales", pa.table({"x": [1]}))
    with pytest.raises(NotFound, match="not a collection of graphs"):
        indexer.connect(tmp_path / "sales", create=True)


@pytest.mark.parametrize("name", ["two words", "C#", "a?b", "50%25 é", "it's [1]*"])
def test_any_directory_name_works(tmp_path, name):
    with indexer.connect(tmp_path / name, create=True) as index, indexer.connect(tmp_path / name) as other:
        index.add({"a": PATH})
        other.add({"b": PATH})
        assert other.sql("SELECT id FROM graphs ORDER BY id").to_pydict() == {"id": ["a", "b"]}
        assert [commit.operation for commit in index.history()] == ["add", "add", "create"]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_earlier_version_is_read_only_and_expires(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        version = index.add({"a": PATH, "b": PATH}).version
        index.delete(["a"])
        index.compact()
        with indexer.connect(tmp_path, version=version) as earlier:
            assert get_ranking(earlier.search(PATH)) == [("a", 0), ("b", 0)]
            with pytest.raises(Unsupported, match="read-only"):
                earlier.delete(["b"])
            index.compact(forget=True)
            with pytest.raises(NotFound, match="expired"):
                earlier.get("a")
        with pytest.raises(NotFound, match="expired"):
            index.restore(version)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_deltalake(path, pa.table({"id": ["foreign"]}), mode="append", schema_mode="merge"),
        lambda path: DeltaTable(path).optimize.compact(),
        lambda path: DeltaTable(path).alter.set_table_properties(
            {"delta.deletedFileRetentionDuration": "interval 4 weeks"}
        ),
    ],
    ids=["append", "optimize", "property"],
)
def test_a_commit_of_another_tool_is_reported_and_restore_recovers(tmp_path, write):
    with indexer.connect(tmp_path, create=True) as index:
        index.add(generate_mixed_graphs(5))
        version = index.add({"a": PATH}).version
        write(tmp_path)
    with indexer.connect(tmp_path) as index:
        for call in (index.page, lambda: index.delete(["a"])):
            with pytest.raises(Damaged, match=r"3\.json is a commit of another Delta tool"):
                call()
        assert "another Delta tool" in index.verify()[0]
        assert index.restore(version).graphs == 6 and index.verify() == []
        index.delete(["g0000"])
        assert [row["id"] for row in read_with_delta(tmp_path)] == list_ids(index)


def test_a_copy_has_one_snapshot_with_its_frame_and_nothing_that_was_deleted(tmp_path):
    graphs = generate_mixed_graphs(40) | {"secret-id": PATH}
    with indexer.connect(tmp_path / "db", create=True, radii=(1, 2), retention_days=3) as index:
        index.add(graphs)
        index.delete(["secret-id"])
        index.update_metadata({"g0001": {"note": "kept"}})
        assert index.copy_collection(tmp_path / "copy").graphs == 40
        hits, info = index.search(PATH, 40), index.info()
        with pytest.raises(AlreadyExists):
            index.copy_collection(tmp_path / "copy")
    assert not find_files_containing(tmp_path / "copy", "secret-id")
    with indexer.connect(tmp_path / "copy") as copy:
        assert copy.search(PATH, 40) == hits and copy.verify() == []
        assert (copy.info().frame, copy.info().settings, copy.info().retention_days) == (
            info.frame,
            info.settings,
            3,
        )
        assert copy.add({"a": PATH}).graphs == 41


def test_a_small_write_costs_the_same_in_a_large_collection(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        index.add(generate_mixed_graphs(2_500))
        for write in (
            lambda: index.delete(["g0001"]),
            lambda: index.upsert({"g1000": PATH}),
            lambda: index.update_metadata({"g2000": {"new": 1}}),
        ):
            before = list_files(tmp_path)
            write()
            assert sum(path.stat().st_size for path in list_files(tmp_path) - before) < 250_000


def test_an_argument_of_the_wrong_type_is_named(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        for name, call in (
            ("version", lambda: index.restore("0")),
            ("version", lambda: indexer.connect(tmp_path, version=0.5)),
            ("limit", lambda: index.history(-1)),
            ("request_id", lambda: index.delete(["a"], request_id=5)),
            ("target", lambda: index.copy_collection("a\0")),
        ):
            with pytest.raises(InvalidInput, match=name):
                call()
