import io
import json
import re
import shlex
import sys

import networkx as nx
import numba
import pytest
from click.testing import CliRunner

import indexer
from indexer.cli.group import commands
from indexer.cli.progress import ProgressDisplay
from indexer.progress import Progress
from tests.cli.conftest import write_graphs
from tests.docs.manual import extract_examples, read_page


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


def test_users_text_is_escaped_and_never_truncated(cli, tmp_path):
    id = "[red]\x1b]0;title\x07\x9b2J\nsecond" + "x" * 200
    source = write_graphs(
        tmp_path / "odd.jsonl", {id: nx.Graph([(0, 1)], **{"\x1b[1m": "\u202e", "id": "own"})}
    )
    cli.run("add", tmp_path / "db", source)
    header, row = cli.run("list", tmp_path / "db").stdout.splitlines()
    assert header.split() == ["id", "nodes", "edges", r"\x1b[1m", "meta_id"]
    assert row.split() == [ascii(id)[1:-1], "2", "1", r"\u202e", "own"]
    assert cli.run_json("list", tmp_path / "db")[0]["id"] == id


def test_terminal_gets_a_bar_on_standard_error(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := FakeTerminal())
    with (display := ProgressDisplay()).show_progress():
        display.update_progress(Progress("embedding", 1_500, 2_000))
    assert "1,500 of 2,000" in terminal.getvalue() and not capsys.readouterr().out


def test_compilation_is_announced_once_and_only_when_it_happens(capsys):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    for notice_count in (1, 0):
        with ProgressDisplay().show_progress():
            assert first() + second() == 3
        assert capsys.readouterr().err.count("Compiling") == notice_count


def test_version_flag_prints_the_version(cli):
    assert cli.run("--version").stdout == f"indexer {indexer.__version__}\n"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("nei", "neighbours"), ("search db -m jo", "joeig"), ("serve --tls-k", "--tls-key")],
)
def test_shell_completion(typed, expected):
    environment = {"COMP_WORDS": f"indexer {typed}", "COMP_CWORD": str(len(typed.split()))}
    result = CliRunner().invoke(commands, env={"_INDEXER_COMPLETE": "bash_complete", **environment})
    assert result.stdout == f"plain,{expected}\n"


def test_manual_names_every_command_and_only_real_flags(cli):
    manual = read_page("commands")
    helps = "".join(cli.run(*name, "--help").stdout for name in [[], *zip(commands.commands)])
    assert all(f"`{name} " in manual for name in commands.commands)
    assert set(re.findall(r"--[a-z][\w-]+", manual)) <= set(re.findall(r"--[a-z][\w-]+", helps))


def test_demo_searches_trains_and_writes_its_reports(cli, tmp_path):
    output = cli.run("demo", tmp_path).stdout
    command_lines = [shlex.split(line)[2:] for line in output.splitlines() if line.startswith("$ ")]
    assert [argv[0] for argv in command_lines] == [
        "add",
        "search",
        "sql",
        "evaluate",
        "search-subgraph",
        "add",
        "train-metric",
    ]
    assert {match["metadata"]["class"] for match in cli.run_json(*command_lines[4])} == {"heart"}
    assert cli.run_json(*command_lines[2])[0] == {"class": "clover", "hits": 25, "nearest": 0}
    assert "uses the trained frame" in output
    assert {hit["metadata"]["class"] for hit in cli.run_json(*command_lines[1])} == {"clover"}
    assert float(re.search(r"^assignment +(\S+)", output, re.MULTILINE)[1]) > 0.8
    assert all(
        "<svg" in (tmp_path / name).read_text("utf-8")
        for name in ("search.html", "evaluation.html", "pattern.html")
    )

    assert cli.run_json(*command_lines[1])[0] == json.loads(*extract_examples("commands", "json"))
    (table := tmp_path / "judged.csv").write_text(*extract_examples("commands", "csv"))
    [scores] = cli.run_json("evaluate", tmp_path / "db", "--judgements", table)
    assert scores["queries"] == 1 and scores["mean_average_precision"]["mean"] > 0
