import pytest


@pytest.fixture(scope="module")
def molecules(cli, create_target, tmp_path_factory):
    path = tmp_path_factory.mktemp("molecules") / "acids.smi"
    path.write_text("N[C@@H](C)C(=O)O L\nN[C@H](C)C(=O)O D\nN[C@@H](CO)C(=O)O serine\n")
    cli.run("add", target := create_target(), path)
    return target


def test_duplicates_says_what_each_further_ignore_would_give(cli, molecules):
    notes = [line for line in cli.run("duplicates", molecules).stderr.splitlines() if "--ignore" in line]
    assert notes == ["With --ignore stereochemistry: +1 identical groups, +2 graphs in them."]
    [group] = cli.run_json("duplicates", molecules, "--ignore", "stereochemistry")
    assert (group["ids"], group["identical"]) == (["D", "L"], True)
    [group] = cli.run_json("duplicates", molecules, "--max-edits", 2)
    assert (group["ids"], group["edits"], group["differences"]) == (
        ["D", "L", "serine"],
        2,
        ["stereochemistry"],
    )


def test_explain_and_reports_call_only_identical_graphs_identical(cli, molecules, tmp_path):
    assert "the graphs are identical" in cli.run("explain", molecules, "L", "L").stdout
    assert (
        "No edits, but the graphs differ in: stereochemistry."
        in cli.run("explain", molecules, "L", "D").stdout
    )
    cli.run("search", molecules, "--id", "L", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert (page.count("the graphs are identical"), page.count("differ in: stereochemistry")) == (1, 1)


def test_edit_hits_show_their_lower_bound(cli, molecules):
    hits = cli.run_json("search", molecules, "--id", "L", "-m", "edit", "--max-distance", 2)
    assert [(hit["distance"], hit["lower_bound"]) for hit in hits] == [(0, 0), (0, 0), (2, 2)]


def test_duplicates_saves_flags_that_replace_earlier_ones(cli, create_target, tmp_path):
    (tmp_path / "stock.smi").write_text("CCN c\nNCC b\nCCN.Cl a\nCCCCCO d\n")
    (tmp_path / "owned.smi").write_text("OCCCCC pentanol\n")
    cli.run("add", target := create_target(), tmp_path / "stock.smi")
    for arguments, expected in [
        ([], ["c"]),
        (["--ignore", "salts"], ["b", "c"]),
        (["--max-edits", 1], ["b", "c"]),
        (["--against", tmp_path / "owned.smi"], ["d"]),
    ]:
        cli.run("duplicates", target, "--save", *arguments)
        rows = cli.run_json("list", target)
        assert {row["id"]: row["metadata"]["is_duplicate"] for row in rows} == {
            id: id in expected for id in "abcd"
        }
    assert "--at-version" in cli.run_failing("duplicates", target, "--save", "--at-version", 1, exit_code=2)


@pytest.mark.parametrize("pattern", [["--contains", "OCCCO"], ["--contains-smarts", "[CH2]O"]])
def test_search_examples_ranks_only_graphs_that_contain_the_pattern(cli, molecules, pattern):
    assert [row["id"] for row in cli.run_json("search-examples", molecules, "L", *pattern)] == ["serine"]
