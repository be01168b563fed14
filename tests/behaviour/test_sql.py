"""The views `nodes` and `edges`, the table functions and `attach_duckdb`."""

import duckdb
import networkx as nx
import pytest

import indexer
from indexer.errors import AlreadyExists, InvalidInput, LimitExceeded, NotFound
from tests.samples import generate_mixed_graphs

MOLECULES = {
    "ethanol": "CCO",
    "ethylamine": "CCN",
    "trimethylamine": "CN(C)C",
    "dimethylacetamide": "CC(=O)N(C)C",
    "pyridine": "c1ccncc1",
    "phenol": "Oc1ccccc1",
}


@pytest.fixture(scope="module")
def index(create_index):
    index = create_index()
    index.add(generate_mixed_graphs(40))
    return index


@pytest.fixture(scope="module")
def molecules(create_index):
    index = create_index()
    index.add(MOLECULES)
    return index


def list_rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def list_hit_rows(hits):
    return [(hit.id, hit.distance, rank) for rank, hit in enumerate(hits, 1)]


def test_nodes_and_edges_equal_those_of_the_live_graphs(create_index):
    index, graphs = create_index(), {}
    for seed, graph_class in enumerate([nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph] * 2):
        graph = graphs[f"g{seed}"] = graph_class(nx.gnm_random_graph(4 + seed, 8, seed))
        graph.add_edges_from([(0, 0), (1, 2), (1, 2)])
        graph.add_node("isolated" if seed % 2 else len(graph))
        nx.set_node_attributes(graph, {1: seed, 2: -seed}, "size")
        for number, (*_, attributes) in enumerate(graph.edges(data=True)):
            attributes["cost"] = number / 2
    index.add(graphs | {"empty": nx.Graph()})
    index.delete(["g1"])
    index.upsert({"g2": graphs["g5"]})
    del graphs["g1"]
    graphs["g2"] = graphs["g5"]
    expected_nodes = [
        (id, str(node), graph.degree(node), size)
        for id, graph in graphs.items()
        for node, size in graph.nodes(data="size")
    ]
    expected_edges = [
        (id, str(source), str(target), cost)
        for id, graph in graphs.items()
        for source, target, cost in graph.edges(data="cost")
    ]
    nodes, edges = index.sql("FROM nodes"), index.sql("FROM edges")
    assert nodes.column_names == ["graph_id", "node", "degree", "size"]
    assert edges.column_names == ["graph_id", "source", "target", "cost"]
    assert sorted(list_rows(nodes)) == sorted(expected_nodes)
    assert sorted(list_rows(edges)) == sorted(expected_edges)


def test_one_query_finds_the_graphs_with_a_nitrogen_of_degree_3(molecules):
    table = molecules.sql("SELECT DISTINCT graph_id FROM nodes WHERE label = 'N' AND degree = 3 ORDER BY 1")
    assert table["graph_id"].to_pylist() == ["dimethylacetamide", "trimethylamine"]


def test_edges_join_with_nodes_and_tensors(molecules):
    table = molecules.sql("""
        SELECT e.graph_id, n.label, count(*) FROM edges e
        JOIN nodes n ON n.graph_id = e.graph_id AND n.node IN (e.source, e.target)
        JOIN tensors t ON t.graph_id = n.graph_id AND t.node = n.node
        WHERE e.label = 2 GROUP BY ALL ORDER BY ALL
    """)
    assert list_rows(table) == [("dimethylacetamide", "C", 3), ("dimethylacetamide", "O", 3)]


@pytest.mark.parametrize(
    "arguments, options",
    [
        ("", {}),
        (", k := 2 + 1, method := 'edit'", {"k": 3, "method": "edit"}),
        (", method := 'joeig', resize := 4, exact := true", {"method": "joeig", "resize": 4, "exact": True}),
        (", filter := 'class = ''tree''', k := NULL", {"where": "class = 'tree'"}),
        (", max_distance := 0.0", {"max_distance": 0}),
    ],
)
def test_search_graphs_returns_what_search_does(index, arguments, options):
    id = index.page().entries[3].id
    table = index.sql(f"FROM search_graphs(id := '{id}'{arguments})")
    assert table.column_names == ["id", "distance", "rank"]
    assert list_rows(table) == list_hit_rows(index.search(id=id, **options)) != []


def test_search_graphs_takes_smiles_and_joins_with_views(molecules):
    table = molecules.sql("""
        SELECT id, distance, smiles FROM SEARCH_GRAPHS(smiles := 'CCCO', k := 3) JOIN graphs USING (id)
        ORDER BY rank
    """)
    assert list_rows(table) == [
        (hit.id, hit.distance, MOLECULES[hit.id]) for hit in molecules.search("CCCO", 3)
    ]


def test_search_graphs_takes_its_arguments_from_other_rows(molecules):
    table = molecules.sql("""
        SELECT g.id, hit.id, hit.distance, hit.rank FROM graphs g, search_graphs(id := g.id, k := 2) hit
        ORDER BY g.id, hit.rank
    """)
    expected = [(id, *row) for id in sorted(MOLECULES) for row in list_hit_rows(molecules.search(id=id, k=2))]
    assert list_rows(table) == expected


@pytest.mark.parametrize(
    "arguments, pattern, options, count",
    [
        ("smarts := '[NX3]C=O'", indexer.Smarts("[NX3]C=O"), {}, 1),
        ("smiles := 'CN'", "CN", {}, 3),
        ("id := 'trimethylamine', induced := true", indexer.Stored("trimethylamine"), {"induced": True}, 2),
        ("smarts := '[#7]', filter := 'nodes > 4'", indexer.Smarts("[#7]"), {"where": "nodes > 4"}, 2),
        ("smarts := 'S'", indexer.Smarts("S"), {}, 0),
    ],
)
def test_search_subgraph_returns_what_its_method_does(molecules, arguments, pattern, options, count):
    ids = [match.id for match in molecules.search_subgraph(pattern, **options)]
    assert molecules.sql(f"FROM search_subgraph({arguments})").to_pydict() == {"id": ids}
    assert len(ids) == count


def test_find_neighbours_returns_what_neighbours_does(index):
    table = index.sql("FROM find_neighbours(k := 3, max_distance := 0.6, filter := 'nodes > 6')")
    expected = index.neighbours(k=3, max_distance=0.6, where="nodes > 6").read_all()
    assert table.column_names == ["query", "id", "distance", "rank"]
    assert table.to_pylist() == expected.to_pylist() != []


def test_several_calls_stream_in_one_query(index):
    id = index.page().entries[0].id
    table = index.sql(f"""
        SELECT id FROM search_graphs(id := '{id}', k := 5), range(30000)
        UNION ALL SELECT id FROM find_neighbours(k := 2)
    """)
    assert len(table) == 5 * 30_000 + 2 * 40


@pytest.mark.parametrize(
    "call, error_type, message",
    [
        ("search_graphs()", InvalidInput, "either id or smiles"),
        ("search_graphs(id := 'ethanol', smiles := 'C')", InvalidInput, "either id or smiles"),
        ("search_graphs(id := 'unknown')", NotFound, "'unknown'"),
        ("search_graphs(id := 7)", InvalidInput, "id must be VARCHAR, not 7"),
        ("search_graphs(smiles := 'C1CC')", InvalidInput, "smiles"),
        ("search_graphs(id := 'ethanol', k := 2.5)", InvalidInput, "k must be a positive integer"),
        ("search_graphs(id := 'ethanol', k := 1000000)", LimitExceeded, "the limit is 100,000"),
        ("search_graphs(id := 'ethanol', size := 1)", InvalidInput, "size"),
        ("search_subgraph(smiles := 'C', smarts := 'C')", InvalidInput, "one of id, smiles and smarts"),
        ("search_subgraph(smarts := '[C')", InvalidInput, "SMARTS"),
        ("find_neighbours(method := 'unknown')", InvalidInput, "no method 'unknown'"),
        ("find_neighbours(exact := 'false')", InvalidInput, "exact must be BOOLEAN"),
        ("find_neighbours(max_distance := 'nan'::DOUBLE)", InvalidInput, "max_distance"),
    ],
)
def test_an_invalid_call_raises_the_error_of_its_method(molecules, call, error_type, message):
    with pytest.raises(error_type, match=message):
        molecules.sql(f"FROM {call}")
    assert len(molecules.sql("FROM search_graphs(id := 'ethanol', k := 2)")) == 2


def test_an_empty_collection_has_the_views_and_functions(create_index):
    index = create_index()
    sources = ["nodes", "edges", "find_neighbours()", "search_graphs(smiles := 'C')"]
    assert [len(index.sql(f"FROM {source}")) for source in sources] == [0] * len(sources)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, nodes, smiles FROM graphs ORDER BY id",
        "FROM nodes WHERE graph_id = 'phenol' AND degree > 1 ORDER BY ALL",
        "SELECT node FROM nodes WHERE label = 'N' OR degree = 3 ORDER BY ALL",
        "SELECT count(*) FROM nodes WHERE graph_id = 'it''s'",
        "SELECT count(*) FROM edges",
        "SELECT graph_id, count(*) FROM tensors JOIN embeddings USING (graph_id, node) GROUP BY 1 ORDER BY 1",
        "SELECT id, rank, joeig(spectrum, []) FROM search_graphs(smiles := 'CCCO') JOIN graphs USING (id) "
        "ORDER BY rank",
        "FROM find_neighbours(k := 2)",
        "FROM search_subgraph(smarts := 'a')",
    ],
)
def test_an_attached_connection_answers_as_sql_does(molecules, query):
    with duckdb.connect() as connection:
        molecules.attach_duckdb(connection)
        assert connection.sql(query).fetchall() == list_rows(molecules.sql(query))


def test_an_attachment_reads_one_version_until_it_is_repeated(create_index):
    index = create_index()
    index.add(MOLECULES)
    query = """SELECT (SELECT count(*) FROM graphs), (SELECT count(DISTINCT graph_id) FROM nodes),
        (SELECT count(*) FROM search_graphs(smiles := ?))"""
    with duckdb.connect() as connection:
        index.attach_duckdb(connection)
        index.delete(["phenol"])
        assert connection.execute(query, ["CC"]).fetchall() == [(6, 6, 6)]
        index.attach_duckdb(connection)
        assert connection.execute(query, ["CC"]).fetchall() == [(5, 5, 5)]


def test_prefixes_prevent_name_collisions_between_collections_and_user_tables(index, molecules, tmp_path):
    with duckdb.connect(tmp_path / "own.duckdb") as connection:
        connection.execute("CREATE TABLE Edges AS SELECT 'phenol' AS id, 9.5::DOUBLE AS price")
    with duckdb.connect(tmp_path / "own.duckdb", read_only=True) as connection:
        with pytest.raises(AlreadyExists, match=r"'edges'.*prefix"):
            molecules.attach_duckdb(connection)
        with pytest.raises(InvalidInput, match="prefix"):
            molecules.attach_duckdb(connection, prefix="a b")
        molecules.attach_duckdb(connection, prefix="a_")
        index.attach_duckdb(connection, prefix="b_")
        join = "SELECT id, price FROM a_search_graphs(smiles := 'c1ccccc1O', k := 1) JOIN edges USING (id)"
        assert connection.sql(join).fetchall() == [("phenol", 9.5)]
        counts = [connection.sql(f"SELECT count(DISTINCT graph_id) FROM {p}_nodes").fetchall() for p in "ab"]
        assert counts == [[(6,)], [(40,)]]


def test_table_functions_read_the_version_of_the_query(create_index):
    index = create_index()
    version = index.add(MOLECULES).version
    index.delete(["phenol"])
    target = getattr(index, "_target", index.directory)
    with indexer.connect(target, version=version) as earlier:
        assert len(earlier.sql("FROM search_graphs(id := 'phenol') JOIN graphs USING (id)")) == 6
