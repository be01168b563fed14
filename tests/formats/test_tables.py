import datetime
import io
import random

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from indexer.errors import InvalidInput
from indexer.formats import as_source, read, to_node_link
from indexer.graph.limits import PART_GRAPHS
from tests.formats.helpers import build_workbook, get_edge_set, list_outcomes, read_records, read_single_graph

CLEAN = "graph,source,target,weight\n007,a,NA,1.5\n007,NA,1e3,2\nNA,07,7,0.25\n1e3,1,2,3\n"
EDGES = {
    "007": [("a", "NA", 1.5), ("NA", "1e3", 2)],
    "NA": [("07", "7", 0.25)],
    "1e3": [("1", "2", 3)],
}
VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "header case": CLEAN.replace("graph,source,target,weight", "Graph ID,SOURCE,Target,Weight"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Edges; "all" of them, 2024\n\n' + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "header twice": CLEAN.replace("\nNA,", "\ngraph,source,target,weight\nNA,"),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
}


def get_weighted_edges(source):
    return {graph.id: list(graph.to_networkx().edges(data="weight")) for graph in read_records(source)}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_gives_the_same_graphs_however_it_was_saved(write_file, variant):
    assert get_weighted_edges(read(write_file("edges.csv", VARIANTS[variant]))) == EDGES


def test_a_table_without_a_header_needs_names_unless_it_is_pairs_of_numbers(write_file):
    path = write_file("edges.csv", CLEAN.partition("\n")[2])
    with pytest.raises(InvalidInput, match="no header names a source"):
        list(read(path))
    assert get_weighted_edges(read(path, columns="graph,source,target,weight")) == EDGES
    assert len(read_single_graph(write_file("pairs.csv", "1,2\n2,3\n")).edges) == 2


def test_a_column_that_may_be_the_graphs_id_is_reported_as_ambiguous(write_file):
    path = write_file("edges.csv", "mol,a,b\nx,1,2\ny,1,3\n")
    endpoint_options = {"source_column": "A", "target_column": "b"}
    with pytest.raises(InvalidInput, match="column 'mol' may hold graph ids"):
        list(read(path, **endpoint_options))
    assert list_outcomes(read(path, id_column="mol", **endpoint_options)) == ["x", "y"]
    assert read_single_graph(path, id_column="", **endpoint_options).edge_attributes == {"mol": ["x", "y"]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("g,1,2,1,5", "line 7: expected 4 fields, found 5"),
        ("g,1", "line 7: expected 4 fields, found 2"),
        (",1,2,3", "line 7: column 'graph' is empty"),
        ("g,1,,3", "line 7: an edge of graph 'g' has no target"),
        ('g,"1,2,3\ng,1,2,3', "line 7: .*quotes"),
    ],
)
def test_an_invalid_row_is_named_by_its_line(write_file, row, message):
    with pytest.raises(InvalidInput, match=f"edges.csv.*{message}"):
        list(read(write_file("edges.csv", f"{CLEAN}\n{row}\n")))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_graphs_stay_whole_across_batches_in_any_order_of_rows(tmp_path, suffix, shuffled):
    rows = [(g, i, i + 1) for g in range(3000) for i in range(g % 7 + 1 if g != 9 else 50_000)]
    if shuffled:
        random.Random(0).shuffle(rows)
    frame, path = pd.DataFrame(rows, columns=["graph", "src", "dst"]), tmp_path / f"e.{suffix}"
    frame.to_csv(path, index=False) if suffix == "csv" else frame.to_parquet(path, row_group_size=7000)
    actual = read_records(read(path))
    assert len(actual) == 3000
    assert {int(graph.id): len(graph.edges) for graph in actual} == frame.groupby("graph").size().to_dict()
    assert max(len(list(part.read())) for part in read(path).parts()) <= PART_GRAPHS


def test_node_and_metadata_tables_add_isolated_nodes_attributes_and_fields(write_file):
    edges = write_file("e/edges.csv", "graph,source,target\na,1,2\nb,1,9\n")
    nodes = write_file("e/nodes.csv", "graph,node,label\nc,1,S\na,2,O\na,1,C\nb,1,C\na,3,N\n")
    metadata = write_file("e/metadata.csv", "ID;Class;mass\na;x;1,5\nb;y;NA\nc;z;\n")
    for source in (read(edges, nodes=nodes, metadata=metadata), read(edges.parent)):
        a, b, c = read_records(source)
        assert dict(a.to_networkx().nodes(data="label")) == {"2": "O", "1": "C", "3": "N"}
        assert (a.metadata, get_edge_set(a.to_networkx())) == ({"class": "x", "mass": 1.5}, {("1", "2")})
        assert "names node '9'" in b.reason
        assert (c.id, c.node_count, len(c.edges), c.metadata) == ("c", 1, 0, {"class": "z"})


def test_a_graph_that_the_metadata_table_lacks_is_a_reject(write_file):
    source = read(
        write_file("g.g6", "A_\nA?\n"), metadata=write_file("m.csv", "id,kind\ng/1,5\n"), class_column="Kind"
    )
    first, second = read_records(source)
    assert first.metadata == {"kind": 5, "class": 5}
    assert "'g/2' has no row" in second.reason


def test_rows_that_differ_in_their_attributes_are_parallel_edges(write_file):
    path = write_file("e.csv", "source,target,weight\na,b,1\nb,a,1\na,b,2\n")
    assert (read_single_graph(path).multigraph, read_single_graph(path).edge_attributes) == (
        True,
        {"weight": [1, 2]},
    )
    assert len(read_single_graph(path, directed=True).edges) == 3


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["−1", "+2", "NA"], [-1, 2, None]),
        (["1", "2.5", "1e3"], [1.0, 2.5, 1000.0]),
        (["7", "007"], ["7", "007"]),
        (["1,234", "5"], ["1,234", "5"]),
        (["1,234", "46,07"], [1.234, 46.07]),
        (["12E3", "4E1"], ["12E3", "4E1"]),
        (["1e-05", "12E3"], [1e-05, 12000.0]),
        (["1,250.25", "1.5"], [1250.25, 1.5]),
        (["1.250,25", "1 000", "2"], [1250.25, 1000.0, 2.0]),
        (["1.234", "5"], [1.234, 5.0]),
        (["100,200,300"], ["100,200,300"]),
        (["TRUE", "false"], [True, False]),
        (["NA", "EU"], ["NA", "EU"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
    ],
)
def test_a_column_has_one_type_and_ambiguous_numbers_stay_text(write_file, cells, values):
    text = "source\ttarget\tv\n" + "".join(f"0\t{i + 1}\t{cell}\n" for i, cell in enumerate(cells))
    actual = [
        value for *_, value in read_single_graph(write_file("e.tsv", text)).to_networkx().edges(data="v")
    ]
    assert repr(actual) == repr(values)


def write_two_columns(write_file, delimiter, first, second):
    rows = [("source", "target", "a", "b"), ("1", "2", f'"{first}"', f'"{second}"')]
    return write_file("e.csv", "\n".join(map(delimiter.join, rows)))


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ("46.069", "1,2"), (46.069, "1,2")),
        ("\t", ("46.069", "1,2"), (46.069, "1,2")),
        ("\t", ("46.06", "46,07"), (46.06, 46.07)),
        (",", ("45,000", "0.5"), (45000, 0.5)),
        (";", ("1\u00a0200", "0,05"), (1200, 0.05)),
        (";", ("1.200", "0.5"), (1.2, 0.5)),
        (";", ("1,2", "0.5"), ("1,2", 0.5)),
        (";", ("1,200", "0,05"), (1.2, 0.05)),
        (";", ("1,2", "-0,5"), (1.2, -0.5)),
        (";", ("0,5", "3"), (0.5, 3)),
        (";", ("1,200", "3,4"), (1.2, 3.4)),
    ],
)
def test_one_column_never_turns_a_decimal_point_of_another_into_grouping(
    write_file, delimiter, cells, expected
):
    graph = read_single_graph(write_two_columns(write_file, delimiter, *cells))
    assert graph.edge_attributes == {"a": [expected[0]], "b": [expected[1]]}


@pytest.mark.parametrize(
    ("delimiter", "cells", "with_point", "with_comma"),
    [
        (";", ("46.069", "1,2"), 46.069, 46069),
        ("\t", ("46.069", "46,07"), 46.069, 46069),
        (";", ("1,2", "3,4,5"), "1,2", 1.2),
        (";", ("1,200", "3"), 1200, 1.2),
        ("\t", ("1,2", "3"), "1,2", 1.2),
        (",", ("1,2", "x"), "1,2", 1.2),
    ],
)
def test_an_ambiguous_decimal_separator_needs_the_option(
    write_file, delimiter, cells, with_point, with_comma
):
    path = write_two_columns(write_file, delimiter, *cells)
    with pytest.raises(InvalidInput, match=f"e.csv: column 'a'.*'{cells[0]}'.*--decimal"):
        list(read(path))
    for decimal, expected in ((".", with_point), (",", with_comma)):
        assert read_single_graph(path, decimal=decimal).edge_attributes["a"] == [expected]


@pytest.mark.parametrize(("name", "delimiter"), [("e.csv", ","), ("e.edges", " ")])
@pytest.mark.parametrize("column", ["weight", "amount"])
def test_identical_rows_with_a_number_are_repeated_edges(write_file, name, delimiter, column):
    text = f"source target {column}\na b 2\na b 2\nb a 2\nb a 2\nb c 1\n".replace(" ", delimiter)
    graph = read_single_graph(write_file(name, text))
    assert (graph.multigraph, graph.edge_attributes) == (True, {column: [2, 2, 1]})


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("Type", ("Directed", "Undirected"), {("a", "b"), ("b", "c"), ("c", "b")}),
        ("directed", ("true", "true"), {("a", "b"), ("b", "c")}),
    ],
)
def test_a_column_of_directions_is_honoured(write_file, column, values, expected):
    path = write_file("e.csv", f"Source,Target,{column}\na,b,{values[0]}\nb,c,{values[1]}\n")
    graph = read_single_graph(path)
    assert (graph.directed, get_edge_set(graph.to_networkx()), graph.edge_attributes) == (True, expected, {})


def test_a_type_column_of_other_values_is_an_attribute(write_file):
    graph = read_single_graph(write_file("e.csv", "source,target,type\na,b,calls\n"))
    assert (graph.directed, graph.edge_attributes) == (False, {"type": ["calls"]})


def test_data_rows_are_not_dropped_as_a_title(write_file):
    with pytest.raises(InvalidInput, match=r"row 3 looks like a header.*--columns"):
        list(read(write_file("e.csv", "s,t\nt,u\nu,v\nv,w\n")))


@pytest.mark.parametrize("variant", ["clean", "title", "empty rows"])
def test_a_worksheet_gives_what_its_csv_does(write_file, variant):
    rows = [line.split(",") for line in VARIANTS[variant].splitlines()]
    rows = [[*row[:3], float(row[3])] if row[-1][:1].isdigit() and len(row) == 4 else row for row in rows]
    path = write_file("e.xlsx", build_workbook({"Notes": [["Collected in 2024"]], "Edges": rows}))
    assert get_weighted_edges(read(path)) == EDGES


def test_a_workbook_has_node_and_metadata_sheets(write_file):
    sheets = {
        "Nodes": [["graph", "node", "label"], ["g", 1, "C"], ["g", 2, "O"], ["g", 3]],
        "Edges": [["graph", "source", "target"], ["g", 1, 2.0]],
        "Metadata": [["graph", "day", "active", "positions"], ["g", datetime.date(2024, 2, 1), True, "1,2"]],
    }
    graph = read_single_graph(write_file("g.xlsx", build_workbook(sheets)))
    assert dict(graph.to_networkx().nodes(data="label")) == {"1": "C", "2": "O", "3": None}
    assert graph.metadata == {"day": "2024-02-01", "active": True, "positions": "1,2"}


def test_a_workbook_with_several_tables_needs_the_sheet_option(write_file):
    sheets = {"A": [["smiles"], ["CCO"], ["C1"]], "B": [[None, "p", "q"], ["p", None, 2], ["q", 2]]}
    path = write_file("g.xlsx", build_workbook(sheets | {"C": sheets["A"]}))
    with pytest.raises(InvalidInput, match="--sheet with one of A, C"):
        list(read(path))
    assert list_outcomes(read(path, sheet="a")) == [
        "g/1",
        f"{path}, sheet 'A', row 3: 'C1' is not valid SMILES",
    ]
    assert list(read_single_graph(path, sheet="B").to_networkx().edges(data="weight")) == [("p", "q", 2)]


def test_arrow_pandas_and_parquet_give_the_same_graphs(tmp_path):
    table = pa.table({"graph_id": [7, 7, 8], "source": [1, 2, 1], "target": [2, 3, 1], "w": [0.5, None, 2]})
    pq.write_table(table, tmp_path / "e.parquet")
    frame = table.to_pandas().astype({"graph_id": "category"}).set_axis([5, 9, 6])
    expected = list(map(to_node_link, as_source(table)))
    assert expected[0]["edges"] == [{"source": 1, "target": 2, "w": 0.5}, {"source": 2, "target": 3}]
    assert (
        list(map(to_node_link, as_source(frame)))
        == list(map(to_node_link, read(tmp_path / "e.parquet")))
        == expected
    )


def test_a_ray_dataset_is_read_through_its_batches():
    table = pa.table({"graph": ["a", "b", "a"], "source": [1, 1, 2], "target": [2, 2, 3]})
    methods = {
        "columns": lambda _: table.column_names,
        "iter_batches": lambda _, **__: [table[:2], table[2:]],
    }
    dataset = type("Dataset", (), {"__module__": "ray.data.dataset", **methods})()
    assert [(graph.id, len(graph.edges)) for graph in as_source(dataset)] == [("a", 2), ("b", 1)]


def test_an_uncomputed_formula_keeps_its_text(write_file):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in ["source", "target", "cost"], ["a", "b"], [], ["b", "c", "=2*3"], ["c", "d", "=C4+1"]:
        workbook.active.append(row)
    workbook.active["C2"].number_format = "0.00"  # a blank cell with a style
    workbook.save(buffer)
    graph = read_single_graph(write_file("edges.xlsx", buffer.getvalue())).to_networkx()
    assert list(graph.edges(data="cost")) == [("a", "b", None), ("b", "c", "=2*3"), ("c", "d", "=C4+1")]


@pytest.mark.parametrize("suffix", [None, "csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("labels", "columns", "expected"),
    [
        (["ethanol", "007"], {}, [("ethanol", {}), ("007", {})]),
        (["x", "y"], {"id": ["a", "b"]}, [("a", {"index": "x"}), ("b", {"index": "y"})]),
        ([7, 3], {}, [("graph/1", {}), ("graph/2", {})]),
    ],
)
def test_an_unnamed_index_of_text_is_kept_for_molecules(tmp_path, suffix, labels, columns, expected):
    source = pd.DataFrame({"smiles": ["CCO", "CCO"], **columns}, labels)
    if suffix:
        write_frame = {"csv": source.to_csv, "xlsx": source.to_excel, "parquet": source.to_parquet}[suffix]
        write_frame(source := tmp_path / f"graph.{suffix}")
    actual = [(graph.id, graph.metadata) for graph in as_source(source)]
    assert actual == [(id, fields | {"smiles": "CCO"}) for id, fields in expected]


def test_two_pairs_that_may_be_a_matrix_are_ambiguous(write_file):
    path = write_file("g.csv", "0,2\n3,0\n")
    with pytest.raises(InvalidInput, match="--columns source,target or --format matrix"):
        list(read(path))
    assert read_single_graph(path, columns="source,target").node_count == 3
    assert read_single_graph(path, format="matrix").edge_attributes == {"weight": [2, 3]}
