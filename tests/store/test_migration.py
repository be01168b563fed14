"""Format 1 collections that release 0.1.0 wrote. Never regenerate one: add a migration instead.

`format1_molecules` is `add(MOLECULES)`, `upsert({"ethanol": "OCC", "alcohol": "CCO"})`, `delete(["phenol"])`.
`format1_loops` is one add of P3 (`path`), P3 with a self-loop (`loop`) and P3 with a doubled edge (`double`).
"""

import json
import shutil
from pathlib import Path

import pytest
from deltalake import DeltaTable
from rdkit import Chem

import indexer
from indexer.errors import Damaged, NotFound
from indexer.store.location import Location
from tests.samples import get_ranking
from tests.store.helpers import Clock, get_entry_path, list_files, list_ids, read_with_delta

MOLECULES = {
    "ethanol": "CCO",
    "L-alanine": "C[C@H](N)C(=O)O",
    "D-alanine": "C[C@@H](N)C(=O)O",
    "aspirin": "CC(=O)Oc1ccccc1C(=O)O",
    "phenol": "Oc1ccccc1",
    "paracetamol": "CC(=O)Nc1ccc(O)cc1",
}
LIVE_IDS = sorted({*MOLECULES, "alcohol"} - {"phenol"})


def copy_fixture(name, tmp_path):
    return shutil.copytree(Path(__file__).with_name(name), tmp_path / "db")


@pytest.fixture
def directory(tmp_path):
    return copy_fixture("format1_molecules", tmp_path)


def read_answers(index):
    graphs = sorted((g.id, g.edges.tolist(), g.node_attributes, g.metadata) for g in index.graphs())
    hits = [
        index.search_many(list(index.graphs(list_ids(index))), method=m)
        for m in ("assignment", "edit", "kdp")
    ]
    tensors = index.sql("FROM tensors JOIN embeddings USING (graph_id, node, radius) ORDER BY ALL")
    return graphs, hits, tensors, index.sql("FROM graphs ORDER BY id"), index.duplicates(max_edits=1)


@pytest.mark.parametrize("name", ["format1", "format1_molecules", "format1_loops"])
def test_reading_writes_nothing_and_migration_changes_no_answer(tmp_path, name):
    directory = copy_fixture(name, tmp_path)
    files = list_files(directory)
    with indexer.connect(directory) as index:
        expected, info = read_answers(index), index.info()
        assert (info.format_version, index.verify(), list_files(directory)) == (1, [], files)
        index.copy_collection(tmp_path / "copy")
        assert index.migrate().version == index.migrate().version == info.version + 1
    for target in (directory, tmp_path / "copy"):
        with indexer.connect(target) as index:
            assert (index.info().format_version, read_answers(index), index.verify()) == (2, expected, [])
            assert [row["id"] for row in read_with_delta(target)] == list_ids(index)


def test_the_first_write_migrates_and_earlier_versions_can_be_restored(directory):
    with indexer.connect(directory) as index:
        result = index.update_metadata({"aspirin": {"price": 2}})
        assert not result.refitted and list_ids(index, "price IS NULL OR price = 2") == LIVE_IDS
        operations = ["update metadata", "migrate", "delete", "upsert", "add"]
        assert [commit.operation for commit in index.history(5)] == operations
        first_add = index.history(5)[-1].version
        assert list_ids(index.open_version(first_add)) == sorted(MOLECULES)
        index.restore(first_add)
        assert (
            index.search(MOLECULES["phenol"], 1)[0].distance < 0.015
        )  # a processor may round a byte otherwise
        assert [row["id"] for row in read_with_delta(directory, "smiles")] == sorted(MOLECULES)


def test_the_old_files_are_deleted_when_their_versions_expire(directory, monkeypatch):
    old_files, clock = list_files(directory, "part-*"), Clock(monkeypatch)
    with indexer.connect(directory) as index:
        version = index.info().version
        index.compact()
        assert list_ids(index.open_version(version)) == LIVE_IDS
        clock.advance(days=9)
        index.add({"methanol": "CO"})
        assert not old_files & list_files(directory) and index.verify() == []
        with pytest.raises(NotFound, match="expired"):
            index.restore(version)


def test_a_kill_at_any_step_of_a_migration_loses_nothing(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def limit_calls(mutate):
        def mutate_unless_killed(*arguments, **options):
            remaining_calls[0] -= 1
            if remaining_calls[0] < 0:
                raise Killed
            return mutate(*arguments, **options)

        return mutate_unless_killed

    remaining_calls, formats = [0], []
    for name in ("write", "write_if_absent", "write_unsynced", "sync", "delete"):
        monkeypatch.setattr(Location, name, limit_calls(getattr(Location, name)))
    while 2 not in formats:
        directory = copy_fixture("format1_molecules", tmp_path / str(len(formats)))
        with indexer.connect(directory) as index, pytest.raises(Killed):
            remaining_calls[0] = len(formats)
            index.migrate()
        remaining_calls[0] = 10**6
        with indexer.connect(directory) as index:
            formats.append(index.info().format_version)
            assert (list_ids(index), index.verify()) == (LIVE_IDS, [])
            assert index.delete(["aspirin"]).graphs == len(LIVE_IDS) - 1
    assert len(formats) > 5


def test_a_request_from_before_the_migration_is_not_applied_again(directory, monkeypatch):
    with indexer.connect(directory) as index:
        [latest] = index.history(1)
    with get_entry_path(directory, latest.version).open("a") as entry:
        entry.write("\n" + json.dumps({"txn": {"appId": "indexer.request:old", "version": latest.version}}))
    monkeypatch.setattr("time.time", lambda: latest.time.timestamp() + 60)
    with indexer.connect(directory) as index:
        assert index.delete(["aspirin"], request_id="old").version == latest.version
        assert list_ids(index) == LIVE_IDS


def test_a_format1_entry_that_lost_an_action_is_detected(directory):
    path = max(list_files(directory / "_delta_log"))
    path.write_bytes(path.read_bytes().replace(b'{"remove"', b'{"remowe"'))
    with indexer.connect(directory) as index:
        with pytest.raises(Damaged, match=path.name):
            index.page()
        assert index.verify()
        assert index.restore(int(path.stem) - 1).graphs == len(LIVE_IDS) + 1


def run_new_queries(index):
    ids = list_ids(index)
    first = index.get(ids[0])
    subgraph = first.subgraph(list(first)[:2]).copy()
    subgraph.graph.clear()
    statements = [
        "FROM nodes ORDER BY ALL",
        "FROM edges ORDER BY ALL",
        f"FROM search_graphs(id := '{ids[0]}', k := 2)",
        f"FROM search_subgraph(id := '{ids[0]}')",
        "FROM find_neighbours(k := 1) ORDER BY ALL",
    ]
    return {
        "subgraph": [(match.id, match.node_map) for match in index.search_subgraph(subgraph)],
        "supergraph": [match.id for match in index.search_supergraph(first)],
        "edit threshold": get_ranking(index.search(first, method="edit", max_distance=4)),
        "subgraph edit": get_ranking(index.search(subgraph, method="subgraph-edit")),
        "examples": get_ranking(index.search_examples([first])),
        "duplicates": index.duplicates({"query": first}),
        "clusters": index.cluster_graphs(0.5).to_pylist(),
        "diverse": index.select_diverse(2).to_pylist(),
        **{statement: index.sql(statement).to_pylist() for statement in statements},
    }


@pytest.mark.parametrize("name", ["format1", "format1_molecules", "format1_loops"])
def test_format1_answers_the_queries_that_were_added_later(tmp_path, name):
    directory = copy_fixture(name, tmp_path)
    files = list_files(directory)
    with indexer.connect(directory) as index:
        results, first_id = run_new_queries(index), list_ids(index)[0]
        assert all(results.values()) and list_files(directory) == files
        assert first_id in dict(results["subgraph"]) and first_id in results["supergraph"]
        assert dict(results["edit threshold"])[first_id] == dict(results["subgraph edit"])[first_id] == 0
        index.migrate()
        assert run_new_queries(index) == results


@pytest.mark.parametrize("smarts", ["[OX2H]", "[NX3]C(=O)", "[R]", "[CH3][C@H](N)C", "[$(C=O)]O"])
def test_format1_molecules_match_smarts_as_in_rdkit(directory, smarts):
    smiles, pattern = MOLECULES | {"alcohol": "CCO"}, Chem.MolFromSmarts(smarts)
    expected = [
        id for id in LIVE_IDS if Chem.MolFromSmiles(smiles[id]).HasSubstructMatch(pattern, useChirality=True)
    ]
    with indexer.connect(directory) as index:
        matches = index.search_subgraph(indexer.Smarts(smarts), use_chirality=True)
        assert [match.id for match in matches] == expected != []


def test_format1_duplicates_distinguish_stereoisomers(directory):
    with indexer.connect(directory) as index:
        for ignore, expected in (
            ((), [["alcohol", "ethanol"]]),
            ("stereochemistry", [["D-alanine", "L-alanine"], ["alcohol", "ethanol"]]),
        ):
            assert sorted(sorted(group.ids) for group in index.duplicates(ignore=ignore)) == expected


@pytest.mark.parametrize("name", ["C#", "a?b", "50%25 é"])
def test_format1_opens_under_any_directory_name(tmp_path, name):
    with indexer.connect(copy_fixture("format1_molecules", tmp_path / name)) as index:
        assert (list_ids(index), len(index.history())) == (LIVE_IDS, index.info().version + 1)
        assert index.delete(["aspirin"]).graphs == len(LIVE_IDS) - 1


@pytest.mark.parametrize("is_log_complete", [True, False])
def test_a_truncated_format1_checkpoint_is_skipped_if_the_entries_exist(directory, is_log_complete):
    DeltaTable(directory).create_checkpoint()
    [checkpoint] = list_files(directory, "*.checkpoint.parquet")
    if not is_log_complete:
        get_entry_path(directory, 0).unlink()
    with indexer.connect(directory) as index:
        assert list_ids(index) == LIVE_IDS
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    if not is_log_complete:
        with pytest.raises(Damaged, match=checkpoint.name):
            indexer.connect(directory)
        return
    with indexer.connect(directory) as index:
        assert list_ids(index) == LIVE_IDS
        index.migrate()
    assert [row["id"] for row in read_with_delta(directory)] == LIVE_IDS


def test_a_foreign_commit_on_format1_is_reported_and_restore_recovers(directory):
    table = DeltaTable(directory)
    version = table.version()
    table.optimize.compact()
    with indexer.connect(directory) as index:
        with pytest.raises(Damaged, match="another Delta tool"):
            index.page()
        index.restore(version)
        assert (list_ids(index), index.verify()) == (LIVE_IDS, [])
    assert [row["id"] for row in read_with_delta(directory)] == LIVE_IDS


@pytest.mark.parametrize(("interval", "expected_days"), [("4 weeks", 28), ("1 week", 7), ("36 hours", 2)])
def test_the_unit_of_a_format1_retention_is_honoured(directory, interval, expected_days):
    for path in list_files(directory / "_delta_log"):
        path.write_text(path.read_text().replace("interval 7 days", f"interval {interval}"))
    with indexer.connect(directory) as index:
        index.migrate()
        assert index.info().retention_days == expected_days
