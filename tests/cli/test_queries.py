import networkx as nx
import numpy as np
import pyarrow.parquet as pq
import pytest

import indexer
from indexer.query import methods
from indexer.query.options import METHOD_NAMES
from tests.cli.conftest import write_graphs


def test_help_offers_every_method_and_the_default_first():
    assert list(METHOD_NAMES) == list(methods.METHODS)
    assert METHOD_NAMES[0] == methods.DEFAULT_METHOD


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["-k", 3, "--where", "nodes > 8", "--exact"], {"k": 3, "where": "nodes > 8", "exact": True}),
        (["-m", "joeig", "--resize", 4], {"method": "joeig", "resize": 4}),
        (["-m", "kdp", "--radius", "optimal"], {"method": "kdp", "radius": "optimal"}),
        (["--method", "edit", "--max-distance", 2], {"method": "edit", "max_distance": 2}),
    ],
)
def test_search_prints_the_hits_of_the_library(cli, collection, flags, options):
    with indexer.connect(collection) as index:
        hits = index.search(id="path/7", **options)
    assert hits
    assert cli.run_json("search", collection, "--id", "path/7", *flags) == [
        {"query": "path/7", "rank": rank, "id": hit.id, "distance": hit.distance, "metadata": hit.metadata}
        | ({} if hit.lower_bound is None else {"lower_bound": hit.lower_bound})
        for rank, hit in enumerate(hits, 1)
    ]


def test_every_graph_of_a_file_is_a_query(cli, collection, tmp_path):
    queries = write_graphs(tmp_path / "many.jsonl", {f"q{n}": nx.wheel_graph(6 + n % 3) for n in range(300)})
    expected = [(f"q{n}", f"wheel/{6 + n % 3}") for n in range(300)]
    assert [
        (hit["query"], hit["id"]) for hit in cli.run_json("search", collection, queries, "-k", 1)
    ] == expected
    cli.run("search", collection, queries, "-k", 1, "--output", tmp_path / "hits.parquet")
    assert [
        (hit["query"], hit["id"]) for hit in pq.read_table(tmp_path / "hits.parquet").to_pylist()
    ] == expected


def test_smiles_is_a_query(cli, collection):
    [hit] = cli.run_json("search", collection, "CCCCCCC", "-k", 1)
    assert (hit["query"], hit["id"], hit["distance"]) == ("CCCCCCC", "path/7", 0)


def test_neighbours_exclude_the_query_itself(cli, collection, tmp_path):
    cli.run("neighbours", collection, "-k", 2, "-o", tmp_path / "knn.parquet")
    rows = pq.read_table(tmp_path / "knn.parquet").to_pylist()
    assert [row.pop("class") for row in rows] == [row["id"].partition("/")[0] for row in rows]
    assert rows == cli.run_json("neighbours", collection, "-k", 2)
    assert len(rows) == 36 and all(row["query"] != row["id"] for row in rows)


def test_compare_takes_ids_files_and_smiles(cli, collection, tmp_path):
    ring = write_graphs(tmp_path / "ring.graphml", {"ring": nx.cycle_graph(7)})
    assert cli.run_json("compare", collection, "path/7", ring, "-m", "edit")[0]["distance"] == 1
    rows = cli.run_json("compare", collection, "path/7", "star/9", "-m", "all", "--resize", "min")
    assert [row["method"] for row in rows] == list(METHOD_NAMES)
    with indexer.connect(collection) as index:
        assert rows[5]["distance"] == index.distance(
            nx.path_graph(7), nx.star_graph(8), "joeig", resize="min"
        )


def test_compare_needs_no_collection_and_follows_settings(cli):
    rings = ("compare", "c1ccccc1", "C1CCCCC1")
    assert cli.run_json(*rings)[0]["distance"] > 0
    assert cli.run_json(*rings, "--structure-only")[0]["distance"] == 0


def test_explain_names_nodes_by_their_own_ids(cli, collection, tmp_path):
    ring = write_graphs(tmp_path / "ring.jsonl", {"ring": nx.cycle_graph("abcdefg")})
    [explanation] = cli.run_json("explain", collection, ring, "path/7")
    [edit], node_map = explanation["edits"], dict(explanation["node_map"])
    assert edit["kind"] == "delete_edge" and {node_map[node] for node in edit["query_nodes"]} == {0, 6}
    assert (
        "delete edge {} – {}".format(*edit["query_nodes"])
        in cli.run("explain", collection, ring, "path/7").stdout
    )


def test_saliency_has_a_row_for_each_node(cli, collection):
    rows = cli.run_json("saliency", collection, "path/9", "--radii", "1,2,4")
    expected = indexer.saliency(nx.path_graph(9), (1, 2, 4))
    assert [[row[f"radius_{radius}"] for radius in (1, 2, 4)] for row in rows] == expected.values.tolist()
    assert [row["optimal_radius"] for row in rows] == expected.optimal_radii.tolist()


def test_duplicates_against_a_file_and_a_collection(cli, collection, create_target, tmp_path):
    others = write_graphs(
        tmp_path / "test.jsonl", {"leak": nx.path_graph("abcdef"), "near": nx.cycle_graph(11)}
    )
    cli.run("add", other_target := create_target(), others)
    leak = {"group": 1, "identical": True, "edits": 0, "ids": ["path/6"], "others": ["leak"]}
    assert cli.run_json("duplicates", collection) == []
    assert cli.run_json("duplicates", collection, "--against", others) == [leak]
    cli.run(
        "duplicates",
        collection,
        "--against",
        other_target,
        "--max-edits",
        1,
        "-o",
        tmp_path / "leaks.parquet",
    )
    near = {"group": 2, "identical": False, "edits": 1, "ids": ["path/11"], "others": ["near"]}
    assert pq.read_table(tmp_path / "leaks.parquet", columns=list(leak)).to_pylist() == [leak, near]


def test_evaluate_prints_the_scores_of_the_library(cli, collection, tmp_path):
    flags = ["-m", "assignment", "-m", "joeig", "-k", 3, "--sample", 8]
    rows = cli.run_json("evaluate", collection, *flags, "-o", tmp_path / "scores.parquet")
    with indexer.connect(collection) as index:
        expected = index.evaluate(["assignment", "joeig"], k=3, sample=8)
    for row, scores in zip(rows, expected.values(), strict=True):
        assert (row["method"], row["k"], row["queries"]) == (scores.method, 3, 8)
        assert row["area"] == {"mean": scores.area.mean, "low": scores.area.low, "high": scores.area.high}
    assert pq.read_table(tmp_path / "scores.parquet") == expected.to_arrow()
    assert str(expected["joeig"].precision) in cli.run("evaluate", collection, *flags).stdout


def test_judgements_are_read_from_a_spreadsheet_export(cli, collection, tmp_path):
    queries = write_graphs(tmp_path / "queries.jsonl", {"007": nx.path_graph(6), "7": nx.path_graph(6)})
    (table := tmp_path / "judged.csv").write_text(
        "\ufeffQuery;ID;Relevance\r\n007;path/6;0,5\r\n7;path/6;0\r\n7;star/6;2\r\n", "utf-8"
    )
    flags = ["--queries", queries, "--judgements", table, "-k", 1, "-o", tmp_path / "scores.parquet"]
    cli.run("evaluate", collection, *flags)
    rows = pq.read_table(tmp_path / "scores.parquet").to_pylist()
    assert {row["id"]: row["precision"] for row in rows} == {"007": 1, "7": 0}
    table.write_text("query,id\n7,path/6\n7,\n")
    assert "judged.csv, line 3: column 'id' is empty" in cli.run_failing("evaluate", collection, *flags)


def test_sql_prints_strict_json_and_keeps_repeated_names(cli, collection):
    query = "SELECT count(*) AS n, sum(nodes) AS n, 'nan'::DOUBLE AS x, DATE '2020-01-02' AS day FROM graphs"
    assert cli.run_json("sql", collection, query) == [{"n": 18, "n_": 153, "x": None, "day": "2020-01-02"}]


def test_get_prints_what_networkx_reads(cli, collection):
    [document] = cli.run_json("get", collection, "wheel/6")
    graph = nx.node_link_graph(document)
    assert nx.utils.edges_equal(graph.edges, nx.wheel_graph(6).edges) and graph.graph == {"class": "wheel"}


def test_list_filters_and_limits(cli, collection):
    assert cli.run_json("list", collection, "--where", "nodes = 7", "--limit", 2) == [
        {"id": "path/7", "nodes": 7, "edges": 6, "metadata": {"class": "path"}},
        {"id": "star/7", "nodes": 7, "edges": 6, "metadata": {"class": "star"}},
    ]


@pytest.mark.parametrize("name", ["out.graphml", "out.jsonl", "out.parquet", "out.zip"])
def test_export_round_trips(cli, collection, tmp_path, name):
    cli.run("export", collection, tmp_path / name, "--where", "class = 'wheel'")
    assert sorted(len(graph.edges) for graph in indexer.read(tmp_path / name)) == [10, 12, 14, 16, 18, 20]


def test_exported_signatures_are_aligned_with_their_ids(cli, collection, tmp_path):
    cli.run("export", collection, tmp_path / "out.npy", "--where", "nodes < 8 -- small")
    exported = dict(
        zip(np.load(tmp_path / "out.ids.npy"), np.load(tmp_path / "out.npy").tolist(), strict=True)
    )
    rows = cli.run_json("sql", collection, "SELECT id, signature FROM graphs WHERE nodes < 8")
    assert len(rows) == 6 and exported == {row["id"]: row["signature"] for row in rows}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "expected_message"),
    [
        (["search"], 2, "either a QUERY or --id"),
        (["search", "--id", "nobody"], 1, "no graph with id 'nobody'"),
        (["search", "missing.graphml"], 1, "missing.graphml: no such file"),
        (["search", "missing"], 1, "not valid SMILES"),
        (["search", "--id", "path/6", "-m", "magic"], 2, "'magic' is not one of"),
        (["search", "--id", "path/6", "-k", 0], 1, "k must be"),
        (["search", "--id", "path/6", "--where", "colour = 1"], 1, "colour"),
        (["search", "--id", "path/6", "--report", "no/such/directory.html"], 2, "there is no directory"),
        (["compare", "path/6", "path/99"], 1, "no graph has the id 'path/99'"),
        (["evaluate", "--by", "colour"], 1, "'colour'"),
        (["export", "out.npy", "--where", "true) UNION (SELECT 1"], 1, "filter"),
        (["info", "--at-version", 99], 1, "99"),
    ],
)
def test_invalid_arguments_get_one_error_message(cli, collection, arguments, exit_code, expected_message):
    assert expected_message in cli.run_failing(arguments[0], collection, *arguments[1:], exit_code=exit_code)


def test_failed_search_leaves_the_output_file_unchanged(cli, collection, tmp_path):
    (path := tmp_path / "hits.parquet").write_text("before")
    cli.run("neighbours", collection, "--where", "colour = 1", "-o", path, exit_code=1)
    assert path.read_text() == "before" and list(tmp_path.iterdir()) == [path]
