"""What a client without RDKit or Arrow can send and receive."""

import json

import networkx as nx
import pytest
from grpc import StatusCode
from rdkit import Chem

import indexer
from indexer.service.codec.values import decode_value
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import GRAPHS, capture_rpc_error

MOLECULES = {"aspirin": "CC(=O)Oc1ccccc1C(=O)O", "phenol": "Oc1ccccc1", "alanine": "C[C@H](N)C(=O)O"}


def to_molfile(smiles):
    return Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))


@pytest.mark.parametrize(("field", "convert"), [("smiles", str), ("molfile", to_molfile)])
def test_molecule_fields_equal_molecules_parsed_by_the_client(start_server, tmp_path, field, convert):
    server = start_server()
    graphs = [
        {"id": id, field: convert(smiles), "metadata": {"year": {"integer": 1899}}}
        for id, smiles in MOLECULES.items()
    ]
    server.stub.Add(pb.AddRequest(collection="drugs", graphs=graphs, create={}))
    hits = server.stub.Search(pb.SearchRequest(collection="drugs", query={field: convert("Cc1ccccc1O")})).hits
    with indexer.connect(tmp_path / "local", create=True) as index:
        index.add(MOLECULES)
        expected = index.search("Cc1ccccc1O")
    assert [(hit.id, hit.distance) for hit in hits] == [(hit.id, hit.distance) for hit in expected]
    for hit in hits:
        assert Chem.CanonSmiles(hit.metadata["smiles"].text) == Chem.CanonSmiles(MOLECULES[hit.id])
        assert hit.metadata["year"].integer == 1899


def test_invalid_molecule_is_rejected_with_its_id(start_server, tmp_path):
    stub = start_server().stub
    (path := tmp_path / "ethanol.smi").write_text("CCO\n")
    graphs = [
        {"id": "open ring", "smiles": "C1CC"},
        {"id": "path", "smiles": str(path)},
        {"id": "text", "molfile": "not a molfile"},
        {"id": "both", "smiles": "C", "nodes": [{"id": "a"}]},
        {"id": "directed", "smiles": "CC", "directed": True},
    ]
    request = pb.AddRequest(graphs=[*graphs, {"id": "valid", "smiles": "CCO"}], skip_bad=True)
    response = stub.Add(request)
    assert response.written.added == 1
    assert [reject.origin for reject in response.rejects] == [f"graph {graph['id']!r}" for graph in graphs]
    for query in ({"smiles": "C1CC"}, {"smiles": ""}, {"molfile": ""}):
        error = capture_rpc_error(stub.Search, pb.SearchRequest(query=query))
        assert error.code() is StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    "content", [{"metadata": {"note": {"text": "new"}}}, {"packed": {"metadata": b'{"note": "new"}'}}, {}]
)
def test_upsert_without_nodes_requires_the_empty_flag(start_server, content):
    stub, graph = start_server().stub, {"id": "g0001", **content}
    ingest = pb.IngestRequest(records=[{"graph": graph}], upsert=True, commit=True)
    for method, request in (
        (stub.Add, pb.AddRequest(graphs=[graph], upsert=True)),
        (stub.Ingest, iter([ingest])),
    ):
        error = capture_rpc_error(method, request)
        assert error.code() is StatusCode.INVALID_ARGUMENT
        assert "update_metadata" in error.details()
    list_request = pb.ListRequest(where="id = 'g0001'")
    assert stub.List(list_request).entries[0].nodes == len(GRAPHS["g0001"]) > 0
    stub.Add(pb.AddRequest(graphs=[graph | {"empty": True}], upsert=True))
    assert stub.List(list_request).entries[0].nodes == 0


def test_python_client_can_upsert_an_empty_graph(start_server):
    with indexer.connect(start_server().target) as index:
        index.upsert({"g0001": nx.Graph()})
        assert len(index.get("g0001")) == 0


def test_python_client_of_the_first_release_can_upsert_an_empty_graph(start_server):
    stub = start_server().stub
    packed = {"node_ids": b"[]", "node_attributes": b"{}", "edge_attributes": b"{}", "metadata": b"{}"}
    stub.Add(pb.AddRequest(graphs=[{"id": "g0001", "packed": packed}], upsert=True))
    assert stub.List(pb.ListRequest(where="id = 'g0001'")).entries[0].nodes == 0


def test_sql_returns_plain_rows(start_server):
    stub = start_server(sql_rows=30_000).stub

    def run_query(query):
        header, *chunks = stub.Sql(pb.SqlRequest(query=query, plain_rows=True))
        return [column.name for column in header.columns], [
            row.values for chunk in chunks for row in chunk.rows
        ]

    names, rows = run_query("SELECT id, nodes FROM graphs ORDER BY id")
    assert names == ["id", "nodes"]
    assert [(id.text, nodes.integer) for id, nodes in rows] == [
        (id, len(GRAPHS[id])) for id in sorted(GRAPHS)
    ]
    assert run_query("SELECT id, id FROM graphs WHERE false")[1] == []

    expected = {
        "NULL": None,
        "true": True,
        "sum(7)": 7,
        "1.25": 1.25,
        "[0.5::FLOAT, 2]": [0.5, 2.0],
        "DATE '2020-01-02'": "2020-01-02",
        "TIMESTAMP '2020-01-02 03:04:05'": "2020-01-02T03:04:05",
        "TIME '03:04:05'": "03:04:05",
        "INTERVAL 2 DAY": {"months": 0, "days": 2, "nanoseconds": 0},
        "'00000000-0000-0000-0000-000000000001'::UUID": "00000000-0000-0000-0000-000000000001",
        "MAP {'a': 1}": [["a", 1]],
        "'ab'::BLOB": b"ab",
    }
    [[*values, struct]] = run_query(f"SELECT {', '.join(expected)}, {{'day': DATE '2020-01-02'}}")[1]
    assert repr([decode_value(value) for value in values]) == repr(list(expected.values()))
    assert json.loads(struct.json) == {"day": "2020-01-02"}

    # These 6 MB exceed the stub's default limit for one message.
    assert len(run_query("SELECT repeat('x', 200) FROM range(30000)")[1]) == 30_000
    for query, message in (("FROM range(30001)", "30,000 rows"), ("SELECT 'infinity'::DATE AS d", "'d'")):
        assert message in capture_rpc_error(stub.Sql, pb.SqlRequest(query=query, plain_rows=True)).details()
