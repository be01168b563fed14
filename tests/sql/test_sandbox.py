from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import indexer
from indexer.errors import InvalidInput, LimitExceeded
from tests.samples import generate_mixed_graphs


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with indexer.connect(tmp_path_factory.mktemp("sql"), create=True) as index:
        index.add(generate_mixed_graphs(8))
        yield index


@pytest.mark.parametrize(
    "query",
    [
        "WITH a AS (COPY (SELECT 1) TO '{file}') SELECT 1",
        "COPY graphs TO '{file}'",
        "SELECT 1; DROP VIEW graphs",
        "SELECT * FROM read_csv('{file}')",
        "SELECT * FROM '{file}'",
        "SELECT * FROM query('SELECT 1')",
        "SET enable_external_access = true",
        "SELECT * FROM index",
        "SELECT * FROM nodes, _INDEXER___blocks",
        "SELECT _indexer___search_graphs('1') FROM search_graphs(id := 'a')",
        "SELECT * FROM search_graphs(id := (SELECT a FROM read_csv('{file}')))",
        "",
    ],
)
def test_a_query_can_access_only_the_collection(index, tmp_path, query):
    (file := tmp_path / "outside.csv").write_text("a\n1\n")
    with pytest.raises(InvalidInput, match="the query"):
        index.sql(query.format(file=file))
    assert file.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    "query, row_count",
    [
        ("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r;", 3),
        ("SELECT class FROM graphs UNION SELECT 'other'", 5),
        ("SELECT * FROM graphs JOIN (VALUES ('tree', 1)) v(class, n) USING (class), range(2)", 4),
        ("DESCRIBE tensors", 5),
        ("SELECT * FROM tensors WHERE false", 0),
    ],
)
def test_read_only_queries_are_accepted(index, query, row_count):
    assert len(index.sql(query)) == row_count


def test_an_empty_collection_has_the_views(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        assert [len(index.sql(f"FROM {view}")) for view in ("graphs", "tensors", "embeddings")] == [0, 0, 0]


@pytest.mark.parametrize(
    "where, count",
    [
        ("class IN ('tree', 'ring') -- a comment", 4),
        ("upper(class) LIKE 'T%' OR number BETWEEN 6 AND 7", 4),
        ("number % 2 = 0 AND NOT regexp_matches(id, '0$')", 3),
        ("coalesce(NULL, number)::VARCHAR = '3' AND DATE '2020-01-01' < DATE '2021-01-01'", 1),
        ("NULL", 0),
    ],
)
def test_filters_accept_scalar_expressions(index, where, count):
    assert len(index.page(where=where).entries) == count


@pytest.mark.parametrize(
    "where",
    [
        "true) IS TRUE AS kept FROM graphs --",
        "true FROM graphs",
        "true, false",
        "true; SELECT 1",
        "true UNION SELECT true",
        "EXISTS (SELECT 1)",
        "len(repeat('x', 1000000000)) > 0",
        "count(*) > 0",
        "row_number() OVER () = 1",
        "",
        "nodes <",
    ],
)
def test_a_filter_must_be_one_expression_of_allowed_functions(index, where):
    with pytest.raises(InvalidInput, match="filter"):
        index.delete(where=where)
    assert len(index) == 8


@pytest.mark.parametrize(
    "where", ["id = '" + "x" * 70_000 + "'", "[[[id]::TEXT]::TEXT]::TEXT = ''"], ids=["long", "casts"]
)
def test_filter_length_and_nested_casts_are_limited(index, where):
    with pytest.raises(LimitExceeded):
        index.page(where=where)


def test_queries_share_no_catalog_state(index, tmp_path):
    definitions = "SELECT count(*) AS n FROM information_schema.tables"
    expected = index.sql(definitions)
    assert len(index.sql("FROM nodes, search_graphs(id := 'g0001', k := 1) LIMIT 1")) == 1
    assert index.sql(definitions) == expected
    with indexer.connect(tmp_path, create=True) as other:
        assert len(other.sql("FROM nodes")) == len(other.sql("FROM find_neighbours()")) == 0


def test_concurrent_queries_are_independent(index):
    ids = [entry.id for entry in index.page().entries] * 3
    with ThreadPoolExecutor(6) as threads:
        tables = threads.map(lambda id: index.sql(f"FROM search_graphs(id := '{id}', k := 1)"), ids)
        assert [table["id"][0].as_py() for table in tables] == ids


def test_each_connection_to_one_database_can_attach(index):
    query = "SELECT count(*) FROM nodes JOIN search_graphs(id := 'g0001', k := 1) ON id = graph_id"
    with duckdb.connect() as database:
        index.attach_duckdb(database)
        for _ in range(2):
            with database.cursor() as cursor:
                index.attach_duckdb(cursor)
                assert cursor.sql(query).fetchall() == [(len(index.get("g0001")),)]
        assert database.sql(query).fetchall() == [(len(index.get("g0001")),)]


def test_show_tables_lists_every_view_and_nothing_else(index):
    assert index.sql("SHOW TABLES")["name"].to_pylist() == [
        "edges",
        "embeddings",
        "graphs",
        "nodes",
        "tensors",
    ]
    assert len(index.sql("FROM (SHOW TABLES), graphs")) == 5 * len(index)
