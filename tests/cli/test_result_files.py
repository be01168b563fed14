import csv
import datetime
import json

import networkx as nx
import pyarrow.parquet as pq
import pytest
from rdkit import Chem

import indexer
from tests.cli.conftest import write_graphs

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "  =cmd|' /C calc'!A0", "'=1"]
TIME = datetime.datetime(2024, 5, 1, 12, tzinfo=datetime.UTC)
METADATA = {
    "a": {"rank": 7, "mass": -1.5, "tags": ["x", "y"], "seen": TIME, "nested": {"k": 1}},
    "b": {"rank": 8, "note": 'café, "quoted"\nsecond line'},
    "c": {},
}


@pytest.fixture(scope="module")
def target(cli, create_target, tmp_path_factory):
    graphs = {"a": nx.path_graph(4), "b": nx.path_graph(4), "c": nx.path_graph(5)}
    for id, graph in graphs.items():
        graph.graph.update(METADATA[id])
    cli.run(
        "add", target := create_target(), write_graphs(tmp_path_factory.mktemp("source") / "g.jsonl", graphs)
    )
    return target


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, quoting=csv.QUOTE_STRINGS))


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_hits_carry_typed_metadata_in_every_format(cli, target, tmp_path):
    arguments = ("search", target, "--id", "a")
    for suffix in ("parquet", "csv", "jsonl"):
        cli.run(*arguments, "-o", tmp_path / f"hits.{suffix}")
    assert read_jsonl(tmp_path / "hits.jsonl") == cli.run_json(*arguments)
    a, b, c = pq.read_table(tmp_path / "hits.parquet").to_pylist()
    hit = {"query": "a", "rank": 1, "id": "a", "distance": 0, "meta_rank": 7, "mass": -1.5, "note": None}
    assert a.items() >= (hit | {"tags": ["x", "y"], "seen": TIME}).items()
    assert (b["note"], c["id"], c["meta_rank"]) == (METADATA["b"]["note"], "c", None)
    assert read_csv(tmp_path / "hits.csv") == [a | {"tags": '["x", "y"]', "seen": TIME.isoformat()}, b, c]


def test_empty_result_keeps_its_columns(cli, target, tmp_path):
    for suffix in ("parquet", "csv"):
        cli.run("neighbours", target, "--where", "nodes > 99", "-o", tmp_path / f"none.{suffix}")
        cli.run("duplicates", target, "--at-version", 0, "-o", tmp_path / f"groups.{suffix}")
    names = pq.read_schema(tmp_path / "none.parquet").names
    assert {"query", "id", "mass"} <= set(names)
    assert (tmp_path / "none.csv").read_text().splitlines() == [",".join(f'"{name}"' for name in names)]
    assert read_csv(tmp_path / "groups.csv") == pq.read_table(tmp_path / "groups.parquet").to_pylist() == []


def test_duplicates_carry_the_metadata_of_both_sides(cli, target, tmp_path):
    (leak := nx.path_graph(4)).graph["mass"] = "unknown"
    others = write_graphs(tmp_path / "others.jsonl", {"leak": leak, "ring": nx.cycle_graph(9)})
    for suffix in ("parquet", "csv", "jsonl"):
        cli.run("duplicates", target, "--against", others, "-o", tmp_path / f"groups.{suffix}")
    for [group] in (
        pq.read_table(tmp_path / "groups.parquet").to_pylist(),
        read_jsonl(tmp_path / "groups.jsonl"),
    ):
        assert (group["ids"], [fields["rank"] for fields in group["ids_metadata"]]) == (["a", "b"], [7, 8])
        assert group["others_metadata"] == [{"mass": "unknown"}]
    assert [
        (row["group"], row["side"], row["id"], row["mass"]) for row in read_csv(tmp_path / "groups.csv")
    ] == [
        (1, "ids", "a", -1.5),
        (1, "ids", "b", None),
        (1, "others", "leak", "unknown"),
    ]


def test_text_in_csv_is_never_a_formula(cli, tmp_path):
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add({text: nx.Graph([(0, 1)], **{"=name": text}) for text in FORMULAS})
    cli.run("search", tmp_path / "db", "--id", FORMULAS[0], "-o", tmp_path / "hits.csv")
    rows = read_csv(tmp_path / "hits.csv")
    assert {(row["query"], row["id"], row["'=name"]) for row in rows} == {
        ("'=1+1", f"'{text}", f"'{text}") for text in FORMULAS
    }
    cli.run(
        "sql", tmp_path / "db", "SELECT '=1' AS a, -1 AS b, -1.5 AS c, 'x=1' AS d", "-o", tmp_path / "sql.csv"
    )
    assert read_csv(tmp_path / "sql.csv") == [{"a": "'=1", "b": -1, "c": -1.5, "d": "x=1"}]


def test_text_in_csv_is_not_retyped_and_update_metadata_reads_it_back(cli, tmp_path):
    altered = ["007", "12E3", "1.10", "1234567890123456", "3/4", "SEPT2", "=1"]
    unaltered = ["7", "0.5", "50-00-0", "2024-05-01", "march/hare", "'a"]
    with indexer.connect(target := tmp_path / "db", create=True) as index:
        index.add(dict.fromkeys(altered + unaltered, nx.path_graph(2)))
    cli.run("sql", target, "SELECT id, id AS copy FROM graphs", "-o", path := tmp_path / "ids.csv")
    assert {row["id"] for row in read_csv(path)} == {*(f"'{text}" for text in altered), *unaltered}
    cli.run("update-metadata", target, path)
    assert all(entry["metadata"] == {"copy": entry["id"]} for entry in cli.run_json("list", target))


def test_unknown_suffix_is_rejected_before_the_query_runs(cli, target, tmp_path):
    assert ".csv" in cli.run_failing("sql", target, "SELECT 1", "-o", tmp_path / "out.sdf", exit_code=2)


@pytest.mark.parametrize("suffix", ["smi", "sdf"])
def test_molecules_are_written_with_the_rows_columns_and_their_metadata(cli, create_target, tmp_path, suffix):
    smiles = {"L": "C[C@H](N)C(=O)O", "L again": "N[C@@H](C)C(=O)O", "phenol": "Oc1ccccc1"}
    rows = (f"{id},{text},{position + 0.5}\n" for position, (id, text) in enumerate(smiles.items()))
    (source := tmp_path / "source.csv").write_text("id,smiles,rank\n" + "".join(rows))
    cli.run("add", target := create_target(), source)
    cli.run("search", target, "--id", "phenol", "-o", tmp_path / f"hits.{suffix}")
    written = list(indexer.read(tmp_path / f"hits.{suffix}"))
    for graph, hit in zip(written, cli.run_json("search", target, "--id", "phenol"), strict=True):
        assert (graph.id, graph.metadata["query"], graph.metadata["rank"]) == (
            hit["id"],
            "phenol",
            hit["rank"],
        )
        assert (graph.metadata["distance"], graph.metadata["meta_rank"]) == (
            hit["distance"],
            hit["metadata"]["rank"],
        )
        assert Chem.CanonSmiles(graph.metadata["smiles"]) == Chem.CanonSmiles(smiles[graph.id])
    cli.run("duplicates", target, "-o", tmp_path / f"groups.{suffix}")
    groups = [(graph.id, graph.metadata["group"]) for graph in indexer.read(tmp_path / f"groups.{suffix}")]
    assert groups == [("L", 1), ("L again", 1)]


def test_graphs_that_are_not_molecules_cannot_be_written_as_molecules(cli, target, tmp_path):
    assert "molecule" in cli.run_failing("search", target, "--id", "a", "-o", tmp_path / "hits.sdf")
    assert not list(tmp_path.iterdir())
