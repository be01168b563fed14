"""The commands `cluster`, `split`, `select-diverse` and `search-examples`, and `--offset`."""

import csv
import re

import pytest

import indexer


@pytest.fixture
def target(cli, source, create_target):
    cli.run("add", target := create_target(), source)
    return target


@pytest.mark.parametrize(
    "arguments, method_name, options",
    [
        (["cluster"], "cluster_graphs", {}),
        (
            ["cluster", "--max-distance", 2, "-m", "edit"],
            "cluster_graphs",
            {"max_distance": 2, "method": "edit"},
        ),
        (["split", "--test-fraction", 0.3, "--seed", 2], "split_graphs", {"test_fraction": 0.3, "seed": 2}),
        (["select-diverse", 4, "--where", "nodes > 6"], "select_diverse", {"count": 4, "where": "nodes > 6"}),
    ],
)
def test_a_command_prints_the_rows_of_its_call(cli, target, arguments, method_name, options):
    with indexer.connect(target) as index:
        expected = getattr(index, method_name)(**options).to_pylist()
    assert cli.run_json(arguments[0], target, *arguments[1:]) == expected != []


def test_the_reported_threshold_reproduces_the_clusters(cli, target):
    result = cli.run("cluster", target)
    [threshold] = re.findall(r"clusters of 18 graphs, at --max-distance (.*)\.\n", result.stderr)
    assert cli.run("cluster", target, "--max-distance", threshold).stdout == result.stdout


def test_a_split_is_saved_and_written_with_metadata(cli, target, tmp_path):
    cli.run("split", target, "--save", "-o", tmp_path / "split.csv")
    with (tmp_path / "split.csv").open() as lines:
        rows = list(csv.DictReader(lines))
    assert list(rows[0]) == ["id", "split", "class"]
    stored_ids = [row["id"] for row in cli.run_json("list", target, "--where", "split = 'test'")]
    assert stored_ids == [row["id"] for row in rows if row["split"] == "test"] != []
    assert "--at-version" in cli.run_failing("split", target, "--save", "--at-version", 1, exit_code=2)


def test_clusters_saved_under_different_filters_have_different_numbers(cli, target):
    def save_clusters(where):
        rows = cli.run_json("cluster", target, "--save", "--where", where)
        return {row["id"]: row["cluster"] for row in rows}

    small, large = save_clusters("nodes < 8"), save_clusters("nodes >= 8")
    assert (min(small.values()), min(large.values())) == (1, max(small.values()) + 1)
    assert save_clusters("nodes >= 8") == large
    stored = cli.run_json("sql", target, "SELECT id, cluster FROM graphs")
    assert {row["id"]: row["cluster"] for row in stored} == small | large
    assert save_clusters("nodes < 0") == {}
    assert min(save_clusters("true").values()) == 1


def test_saved_picks_replace_the_earlier_picks_within_the_filter(cli, target):
    def save_picks(count, where):
        rows = cli.run_json("select-diverse", target, count, "--save", "--where", where)
        return [row["id"] for row in rows]

    other_picks = save_picks(2, "nodes < 8")
    save_picks(5, "nodes >= 8")
    expected = sorted(other_picks + save_picks(2, "nodes >= 8"))
    rows = cli.run_json("list", target, "--where", "pick_rank IS NOT NULL OR pick_distance IS NOT NULL")
    assert [row["id"] for row in rows] == expected


def test_search_examples_takes_ids_and_files(cli, target, source):
    rows = cli.run_json("search-examples", target, "path/8", "star/8", "--negative", "wheel/8", "-k", 10)
    assert sorted(row["id"] for row in rows) == sorted(
        f"{kind}/{size}" for kind in ("path", "star") for size in (6, 7, 9, 10, 11)
    )
    assert [row["distance"] for row in cli.run_json("search-examples", target, source, "-k", 18)] == [0] * 18
    assert "no graph has the id 'path/99'" in cli.run_failing("search-examples", target, "path/99")


@pytest.mark.parametrize("arguments", [["search", "--id", "path/8"], ["search-examples", "path/8"]])
def test_offset_continues_the_ranks(cli, target, tmp_path, arguments):
    command = [arguments[0], target, *arguments[1:]]
    expected = cli.run_json(*command, "-k", 6)[3:]
    assert cli.run_json(*command, "-k", 3, "--offset", 3) == expected
    cli.run(*command, "-k", 3, "--offset", 3, "-o", tmp_path / "hits.csv")
    with (tmp_path / "hits.csv").open() as lines:
        assert [(int(row["rank"]), row["id"]) for row in csv.DictReader(lines)] == [
            (row["rank"], row["id"]) for row in expected
        ]
