"""A damaged file gives the correct answer or `Damaged`, never another answer or another exception."""

import os
import random
import shutil
from itertools import groupby

import networkx as nx
import pytest

import indexer
from indexer.errors import Damaged
from indexer.store import manifest
from tests.samples import copy_with_metadata, generate_mixed_graphs
from tests.store.helpers import get_entry_path, list_files, list_ids, read_with_delta

QUERY = nx.cycle_graph(9)
DAMAGES_PER_KIND = int(os.environ.get("INDEXER_DAMAGES_PER_KIND", "6"))
READS = {
    "search": lambda index: [
        index.search(QUERY, 5, method) for method in ("assignment", "signature", "joeig")
    ],
    "filter": lambda index: list_ids(index, "class IS NULL OR number = 3"),
    "graphs": lambda index: [
        (g.id, g.edges.tolist(), g.metadata) for g in index.graphs(["a", "g0003", "g0599"])
    ],
    "sql": lambda index: index.sql("SELECT class, count(*), sum(number) FROM graphs GROUP BY 1 ORDER BY 1"),
    "size": len,
    "repeated request": lambda index: index.delete(["g0001"], request_id="first").version,
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("original")
    with indexer.connect(directory, create=True, shards=1) as index:
        index.restore(index.add(generate_mixed_graphs(600)).version)  # writes a checkpoint
        index.delete(["g0001"], request_id="first")
        index.update_metadata({"g0003": {"note": "x"}})
        index.add({"a": copy_with_metadata(number=1)})
        return directory, {name: read(index) for name, read in READS.items()}


@pytest.fixture
def directory(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "db")


def get_file_kind(path):
    return f"{path.parent.name.replace('db', '')}/{path.suffix}"


def damage_content(content, rng):
    if rng.random() < 0.25:
        return content[: rng.choice([0, rng.randrange(len(content))])]
    # Half of the flips are near the end, where Parquet and array files describe their contents.
    position = rng.randrange(max(0, len(content) - 2_000) if rng.random() < 0.5 else 0, len(content))
    return content[:position] + bytes([content[position] ^ 1 << rng.randrange(8)]) + content[position + 1 :]


def test_damage_to_any_kind_of_file_never_changes_an_answer(original, directory):
    rng, detected_kinds = random.Random(0), set()
    paths = sorted(list_files(directory), key=lambda path: (get_file_kind(path), path.stat().st_size))
    for kind, group in groupby(paths, get_file_kind):
        for path in rng.choices(list(group), k=DAMAGES_PER_KIND):
            content = path.read_bytes()
            path.write_bytes(damage_content(content, rng))
            manifest.load_manifest.cache_clear()
            try:
                with indexer.connect(directory, shards=1) as index:
                    detected_kinds |= {kind} if index.verify() else set()
                    for name, read in READS.items():
                        try:
                            assert read(index) == original[1][name], f"{name} after damage to {path}"
                        except Damaged as error:
                            assert path.name in str(error)
            except Damaged as error:
                assert path.name in str(error)
                detected_kinds.add(kind)
            path.write_bytes(content)
    assert detected_kinds >= {"/.parquet", "segments/.parquet", "segments/.vectors", "_delta_log/.json"}


def test_a_flipped_column_name_cannot_make_a_filter_delete_other_graphs(directory):
    with indexer.connect(directory) as index:
        [path] = [directory / s.file.name for s in index.get_snapshot().segments[0].stripes if s.is_updated]
    path.write_bytes(path.read_bytes().replace(b"class", b"clasr"))
    with indexer.connect(directory) as index:
        with pytest.raises(Damaged, match=path.name):
            index.delete(where="class IS NULL")
        assert len(index) == 600


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b.replace(b'"add"', b'"adf"'),
        lambda b: b"",
        lambda b: b[:50],
        lambda b: b.partition(b"\n")[0],
    ],
    ids=["flipped", "emptied", "truncated", "one line"],
)
def test_a_damaged_log_entry_is_named_and_restore_repairs_the_collection(directory, damage):
    path = get_entry_path(directory, 5)
    path.write_bytes(damage(path.read_bytes()))
    with indexer.connect(directory, version=4) as intact:
        expected = list_ids(intact)
    with indexer.connect(directory) as index:
        with pytest.raises(Damaged, match=path.name):
            index.search(QUERY)
        assert [path.name in problem for problem in index.verify()] == [True]
        assert [commit.operation for commit in index.history(2)] == ["unreadable", "update metadata"]
        index.restore(4)
        assert (list_ids(index), index.verify()) == (expected, [])
        index.compact(forget=True)
    assert [row["id"] for row in read_with_delta(directory)] == expected


def test_a_missing_log_entry_is_not_taken_for_the_end_of_the_log(directory):
    get_entry_path(directory, 4).unlink()
    with indexer.connect(directory) as index, pytest.raises(Damaged, match=r"4\.json is missing"):
        len(index)


def test_later_entries_are_not_applied_to_a_commit_that_took_the_version_of_a_missing_entry(directory):
    with indexer.connect(directory) as stale:
        version = stale.info().version
        with indexer.connect(directory) as index:
            index.delete(["g0010"])
            index.delete(["g0011"])
        get_entry_path(directory, version + 1).unlink()
        stale.delete(["g0012"])
    with indexer.connect(directory) as index, pytest.raises(Damaged, match="does not follow the entry"):
        len(index)


def test_a_backup_that_is_copied_in_is_not_answered_from_the_replaced_version(directory, tmp_path):
    backup = shutil.copytree(directory, tmp_path / "backup")
    with indexer.connect(backup) as index:
        index.delete(["g0010"])
        expected = list_ids(index)
    with indexer.connect(directory) as replaced:
        replaced.delete(["g0011"])
        assert replaced.search(QUERY, 1, where="id = 'g0010'")
        shutil.copytree(backup, directory, dirs_exist_ok=True)
        with indexer.connect(directory) as index:
            assert list_ids(index) == expected
            assert not index.search(QUERY, 1, where="id = 'g0010'")


def test_a_truncated_checkpoint_affects_no_version_and_restore_replaces_it(original, directory):
    [path] = list_files(directory, "*2.checkpoint.parquet")
    path.write_bytes(path.read_bytes()[:100])
    with indexer.connect(directory) as index:
        assert READS["search"](index) == original[1]["search"] and path.name in index.verify()[0]
        index.restore(index.info().version)
        assert index.verify() == [] and len(read_with_delta(directory)) == 600


def test_damaged_search_structures_are_rebuilt_from_parquet(original, directory):
    for path in list_files(directory / "_indexer" / "segments"):
        if path.suffix == ".ids":
            path.unlink()
        elif path.suffix != ".parquet":
            content = path.read_bytes()
            path.write_bytes(bytes(byte ^ 1 for byte in content[:5_000]) + content[5_000:])
    with indexer.connect(directory) as index:
        assert {name: read(index) for name, read in READS.items()} == original[1]
        assert index.verify()
        index.compact()
        assert index.verify() == []
