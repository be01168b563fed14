import csv

import networkx as nx
import pytest

import indexer


@pytest.fixture(scope="module")
def molecules(cli, tmp_path_factory):
    directory = tmp_path_factory.mktemp("patterns")
    (directory / "a.smi").write_text("NC(=O)c1ccccc1 benzamide\nc1ccccc1 benzene\nC[C@H](N)C(=O)O alanine\n")
    cli.run("add", directory / "db", directory / "a.smi")
    return directory / "db"


def get_ids(rows):
    return [row["id"] for row in rows]


def test_search_subgraph_prints_counts_and_writes_matches(cli, molecules, tmp_path):
    [row] = cli.run_json("search-subgraph", molecules, "--smarts", "[NX3]C(=O)c")
    assert (row["id"], row["node_map"]) == ("benzamide", [[0, 0], [1, 1], [2, 2], [3, 3]])
    assert get_ids(cli.run_json("search-subgraph", molecules, "--id", "benzene", "--limit", 1)) == [
        "benzamide"
    ]
    assert cli.run("search-subgraph", molecules, "C=O", "--count").stdout == "2\n"
    assert "No matches." in cli.run("search-subgraph", molecules, "C[C@@H](N)C=O", "--chirality").output
    cli.run("search-subgraph", molecules, "C=O", "--where", "nodes < 9", "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as lines:
        assert list(csv.DictReader(lines)) == [{"id": "alanine", "smiles": "C[C@H](N)C(=O)O"}]


def test_a_report_does_not_present_its_limit_as_the_total(cli, molecules, tmp_path):
    for limit, summary in [(1, ">At least 1 match (the limit)."), (3, ">2 matches.")]:
        cli.run("search-subgraph", molecules, "C=O", "--limit", limit, "--report", tmp_path / "report.html")
        assert summary in (tmp_path / "report.html").read_text()


def test_search_supergraph_contains_and_subgraph_edit(cli, molecules):
    assert get_ids(cli.run_json("search-supergraph", molecules, "Cc1ccccc1")) == ["benzene"]
    assert get_ids(cli.run_json("search", molecules, "c1ccccc1", "--contains", "C(=O)O")) == ["alanine"]
    assert get_ids(cli.run_json("search", molecules, "CC", "--contains-smarts", "cC")) == ["benzamide"]
    [row] = cli.run_json("search", molecules, "NC(=S)c1ccccc1", "-m", "subgraph-edit", "-k", 1)
    assert (row["id"], row["distance"]) == ("benzamide", 1)
    output = cli.run("explain", molecules, "NC(=S)c1ccccc1", "benzamide", "-m", "subgraph-edit").stdout
    assert "relabel node 2 as O" in output


def test_a_pattern_file_takes_the_direction_of_the_collection(cli, tmp_path):
    for name, edges in {"chain": "a b\nb c\n", "fork": "a b\na c\n", "pattern": "x y\ny z\n"}.items():
        (tmp_path / f"{name}.edgelist").write_text(edges)
    target, pattern = tmp_path / "db", tmp_path / "pattern.edgelist"
    cli.run("add", target, tmp_path / "chain.edgelist", tmp_path / "fork.edgelist", "--directed")
    [row] = cli.run_json("search-subgraph", target, pattern)
    assert dict(row["node_map"]) == {"x": "a", "y": "b", "z": "c"}
    assert get_ids(cli.run_json("search", target, pattern, "--contains", pattern)) == [row["id"]]


def test_a_stored_pattern_may_have_attributes_that_are_not_compared(cli, tmp_path):
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add({"edge": nx.Graph([(0, 1, {"colour": "red"})]), "path": nx.path_graph(3)})
    for arguments in (["search-subgraph"], ["search", "-m", "subgraph-edit", "--max-distance", 0]):
        assert get_ids(cli.run_json(*arguments, tmp_path / "db", "--id", "edge")) == ["edge", "path"]


def test_invalid_arguments_are_refused(cli, molecules):
    assert "not valid SMARTS" in cli.run_failing("search-subgraph", molecules, "--smarts", "[C")
    assert "--smarts" in cli.run_failing("search-subgraph", molecules, exit_code=2)
    assert "--smarts" in cli.run_failing("search-subgraph", molecules, "C", "--merge-hydrogens", exit_code=2)
