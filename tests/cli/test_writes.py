from dataclasses import fields

import networkx as nx
import pytest

from indexer.cli.commands.add import add_graphs
from indexer.formats import ReadOptions
from indexer.writes.options import CollectionOptions
from tests.cli.conftest import write_graphs


@pytest.fixture
def molecules(tmp_path):
    (path := tmp_path / "molecules.smi").write_text("CCO ethanol\nC1CC broken\nc1ccccc1 benzene\n")
    return path


def test_every_setting_and_read_option_is_a_flag():
    expected = {
        field.name for options_type in (CollectionOptions, ReadOptions) for field in fields(options_type)
    }
    assert expected <= {option.name for option in add_graphs.params}


def test_invalid_input_names_its_line_and_creates_no_collection(cli, create_target, molecules):
    assert "molecules.smi, line 2" in cli.run_failing("add", target := create_target(), molecules)
    assert "no collection" in cli.run_failing("info", target)


def test_add_reports_what_it_compares_ignores_and_skips(cli, create_target, molecules):
    [result] = cli.run_json("add", create_target(), molecules, "--skip-bad")
    assert result["compared"] == ["structure", "node label 'label'", "edge label 'label'"]
    assert result["added"] == 2 and result["rejects"][0]["origin"].endswith("line 2")
    lines = cli.run("add", create_target(), molecules, "--skip-bad", "--structure-only").stdout.splitlines()
    assert lines[0].startswith("Added 2, skipped 1.") and lines[1] == "Compared by: structure"
    assert "node attribute 'label'" in lines[2] and "line 2" in lines[4]
    assert lines[3] == "Metadata: smiles (string)"


def test_settings_are_kept_and_conflicting_ones_are_rejected(cli, create_target, source):
    cli.run(
        "add",
        target := create_target(),
        source,
        "--radii",
        "1,2",
        "--max-coverage",
        16,
        "--retention-days",
        3,
    )
    [info] = cli.run_json("info", target)
    assert (info["settings"]["radii"], info["settings"]["max_coverage"], info["retention_days"]) == (
        [1, 2],
        16,
        3,
    )
    assert "fixed" in cli.run_failing("upsert", target, source, "--radii", "1")


def test_edge_lists_are_as_directed_as_the_collection(cli, create_target, tmp_path):
    (out := tmp_path / "out.edgelist").write_text("a b\na c\na d\n")
    (into := tmp_path / "in.edgelist").write_text("b a\nc a\nd a\n")
    cli.run("add", target := create_target(), out, "--directed")
    cli.run("add", target, into)
    hits = cli.run_json("search", target, into, "-m", "edit")
    assert [(hit["id"], hit["distance"] > 0) for hit in hits] == [("in", False), ("out", True)]


def test_versions_can_be_read_restored_and_forgotten(cli, create_target, source, tmp_path):
    [first] = cli.run_json("add", target := create_target(), source)
    assert "already exists" in cli.run_failing("add", target, source)
    change = write_graphs(tmp_path / "change.jsonl", {"path/6": nx.path_graph(2), "new": nx.path_graph(3)})
    assert cli.run("upsert", target, change).stdout.startswith("Added 1, replaced 1.")
    assert cli.run_json("delete", target, "new", "nobody")[0]["removed"] == 1
    assert cli.run_json("delete", target, "--where", "class = 'star'")[0]["graphs"] == 12
    assert len(cli.run_json("list", target, "--at-version", first["version"])) == 18
    assert cli.run_json("refit", target)[0]["refitted"]
    assert cli.run_json("restore", target, first["version"])[0]["graphs"] == 18
    operations = [commit["operation"] for commit in cli.run_json("history", target, "--limit", 5)]
    assert operations == ["restore", "refit", "delete", "delete", "upsert"]
    cli.run("compact", target, "--forget")
    cli.run_failing("list", target, "--at-version", first["version"] + 1)
    assert cli.run_json("verify", target) == []


def test_verify_fails_and_names_a_damaged_file(cli, source, tmp_path):
    cli.run("add", tmp_path / "db", source)
    file = next((tmp_path / "db").rglob("part-*.parquet"))
    file.write_bytes(file.read_bytes()[:100])
    [record] = cli.run_json("verify", tmp_path / "db", exit_code=1)
    assert file.name in record["problem"]


def test_drop_asks_for_confirmation(cli, server, source):
    cli.run("add", target := f"{server}/temporary", source)
    cli.run("drop", target, input="n\n", exit_code=1)
    assert {"collection": "temporary"} in cli.run_json("collections", server)
    cli.run("drop", target, "--yes")
    assert {"collection": "temporary"} not in cli.run_json("collections", server)


def test_update_metadata_reads_a_table(cli, create_target, tmp_path):
    graphs = {id: nx.Graph([(0, 1)], note="old") for id in ("007", "7")}
    cli.run("add", target := create_target(), write_graphs(tmp_path / "graphs.jsonl", graphs))
    (table := tmp_path / "updates.csv").write_text("\ufeffID;note;score\r\n007;;0,5\r\n7;new;2\r\n", "utf-8")
    assert cli.run("update-metadata", target, table, "--decimal", ",", "--field", "score").stdout.startswith(
        "Updated 2 graphs."
    )
    assert [row["metadata"] for row in cli.run_json("list", target)] == [
        {"note": "old", "score": 0.5},
        {"note": "old", "score": 2},
    ]
    cli.run("update-metadata", target, table, "--decimal", ",")
    assert [row["metadata"].get("note") for row in cli.run_json("list", target)] == [None, "new"]
    table.write_text("id,note\n7,a\n7,b\n")
    assert "line 3: graph id '7' occurs twice" in cli.run_failing("update-metadata", target, table)


def test_copy_keeps_the_retention_and_the_chosen_version(cli, create_target, source):
    cli.run("add", target := create_target(), source)
    [result] = cli.run_json("set-retention", target, 30)
    cli.run("delete", target, "path/6")
    cli.run("copy", target, destination := create_target(), "--at-version", result["version"])
    [info] = cli.run_json("info", destination)
    assert (info["graphs"], info["retention_days"]) == (18, 30)
    assert cli.run("migrate", destination).stdout.startswith("The format version is 2. Version 0 has")
