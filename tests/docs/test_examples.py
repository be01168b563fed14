"""The examples of the pages that are about more than one interface."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import indexer
from indexer.cli.demo_data import generate_shapes
from indexer.cli.group import commands
from tests.docs.manual import ROOT, extract_examples, read_page


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def demo_index():
    with indexer.connect("db", create=True) as index:
        index.add(generate_shapes(5))
        yield index


def run_python_examples(name):
    """Return the variables that the examples define."""
    variables = {}
    exec("\n".join(extract_examples(name, "python")), variables)
    return variables


def test_readme_example_finds_the_ring(capsys):
    run_python_examples("../README")
    assert capsys.readouterr().out.split()[0] == "ring8"


def test_python_examples_run(capsys):
    run_python_examples("python")
    assert "fitting the frame" in capsys.readouterr().out


def test_training_examples_run():
    run_python_examples("training")


def test_analysis_examples_split_and_pick(demo_index):
    variables = run_python_examples("analysis")
    assert {hit.metadata["split"] for hit in variables["hits"]} == {"train"}
    assert len(variables["picks"]) == 5


def test_pattern_examples_find_the_documented_matches():
    run_python_examples("patterns")  # the example asserts its results
    lines = "".join(extract_examples("patterns", "sh")).splitlines()
    results = [CliRunner().invoke(commands, shlex.split(line)[1:]) for line in lines]
    assert [result.exit_code for result in results] == [0] * len(lines)
    assert results[0].stdout == "1\n"
    assert "aspirin" in Path("acids.csv").read_text()


def test_the_python_page_covers_every_public_method():
    page = read_page("python")
    assert [name for name in vars(indexer.Index) if name[0] != "_" and f"`{name}(" not in page] == []


def test_the_readme_links_every_page():
    manual = read_page("../README").partition("## Manual")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in manual] == []


def test_sql_examples_agree_with_search(demo_index):
    hubs, by_signature, by_spectrum, join, hits, agreement, lateral = map(
        demo_index.sql, extract_examples("sql", "sql")
    )
    assert len(hubs) > 0 and len(agreement) > 1 and len(lateral) == 6
    assert hits["id"].to_pylist() == [
        hit.id for hit in demo_index.search(id="clover/1", k=5, where="class <> 'clover'")
    ]
    for method, table in ("signature", by_signature), ("joeig", by_spectrum):
        assert table["id"].to_pylist() == [
            hit.id for hit in demo_index.search(id="clover/1", k=5, method=method)
        ]
    assert len(join) == 3 * len(set(join["class"]))
    run_python_examples("sql")


def test_tutorial_commands_give_the_documented_results():
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    *_, analogues, training, leaks, _ = (
        subprocess.check_output(["bash", "-ec", script], env=environment, text=True)
        for script in extract_examples("tutorial", "sh")
    )
    assert "salicylic acid" in analogues and "ibuprofen" not in analogues
    assert "paracetamol" in analogues and Path("amides.html").exists() and Path("analogues.sdf").exists()
    assert "uses the trained frame" in training
    assert (
        re.search("aspirin.*test1", leaks) and re.search("paracetamol.*test2", leaks) and "test3" not in leaks
    )
    assert [graph.id for graph in indexer.read("hits.sdf")] == ["V1", "V5"]
    with indexer.connect("systems") as index:
        assert len(index) == 3


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
def test_link_targets_and_anchors_exist(page):
    prose = re.sub("```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)  # SMARTS can look like a link
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
