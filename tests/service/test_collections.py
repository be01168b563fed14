import networkx as nx
import pytest
from grpc import StatusCode

import indexer
from indexer.errors import Damaged, InvalidInput, NotFound, Unavailable, Unsupported
from indexer.service.client import drop_collection, list_collections
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import GRAPHS, capture_rpc_error, open_stream


def test_collections_are_created_listed_dropped_and_recreated(start_server, served_directory):
    server = start_server()
    with indexer.connect(f"{server.target}/b", create=True) as index:
        index.add({"old": nx.path_graph(3)})
        assert list_collections(server.target) == ["b", "main"]
        first = server.stub.ListCollections(pb.ListCollectionsRequest(page_size=1))
        second = server.stub.ListCollections(pb.ListCollectionsRequest(page_token=first.next_page_token))
        assert (first.collections, second.collections, second.next_page_token) == (["b"], ["main"], "")
        with pytest.raises(InvalidInput, match="collection name is required"):
            indexer.connect(server.target)
        index.search(id="old")
        drop_collection(f"{server.target}/b")
        with pytest.raises(NotFound):
            index.add({"late": nx.path_graph(3)})
    assert [entry.name for entry in served_directory.iterdir()] == ["main"]
    with indexer.connect(f"{server.target}/b", create=True) as index:
        index.add({"new": nx.path_graph(3)})
        assert [hit.id for hit in index.search(nx.path_graph(3))] == ["new"]


def test_deferred_collection_is_created_only_by_a_valid_write(start_server):
    target = start_server().target
    with indexer.connect(f"{target}/b", create="on write", node_label="element") as index:
        with pytest.raises(InvalidInput, match="has no 'element'"):
            index.add({"bare": nx.path_graph(3)})
        assert list_collections(target) == ["main"]
        index.add({"good": GRAPHS["g0000"]})
        assert (len(index), index.info().settings.node_label) == (1, "element")
    with pytest.raises(Unsupported, match="node_label"):
        indexer.connect(f"{target}/b", node_label="other")


@pytest.mark.parametrize(
    "name", ["..", "../outside", "main/..", "a/b", "a\\b", ".x", "a\0", "a\n", "link", "x" * 129]
)
def test_collection_name_cannot_escape_the_served_directory(start_server, served_directory, name):
    outside = served_directory.parent / "outside"
    (served_directory / "main").rename(outside)
    (served_directory / "link").symlink_to(outside)
    paths_before, server = sorted(served_directory.parent.rglob("*")), start_server()
    for requested_name in (name, str(outside)):
        for method, request in [
            (server.stub.Info, pb.InfoRequest(collection=requested_name)),
            (
                server.stub.CreateCollection,
                pb.CreateCollectionRequest(collection=requested_name, exist_ok=True),
            ),
            (server.stub.Add, pb.AddRequest(collection=requested_name, create={})),
            (server.stub.DropCollection, pb.DropCollectionRequest(collection=requested_name)),
        ]:
            assert capture_rpc_error(method, request).code() is StatusCode.INVALID_ARGUMENT
    assert list_collections(server.target) == []
    assert sorted(served_directory.parent.rglob("*")) == paths_before


def test_only_a_named_idle_collection_can_be_dropped(start_server, served_directory):
    (served_directory / "notes").mkdir()
    (served_directory / "notes" / "keep.txt").write_text("mine")
    server = start_server()
    with pytest.raises(NotFound):
        drop_collection(f"{server.target}/notes")
    with pytest.raises(InvalidInput, match="to drop is required"):
        drop_collection(server.target)
    ingest, _ = open_stream(server.stub.Ingest, pb.IngestRequest())
    next(ingest)
    with pytest.raises(Unavailable, match="write in progress"):
        drop_collection(f"{server.target}/main")
    assert (served_directory / "notes" / "keep.txt").exists()
    assert list_collections(server.target) == ["main"]


def test_single_collection_server_cannot_create_or_drop(start_server, served_directory):
    target = start_server(served_directory / "main").target
    assert list_collections(target) == ["main"]
    with indexer.connect(target, create=True) as index:
        assert len(index) == len(GRAPHS)
    with pytest.raises(Unsupported, match="single collection"):
        indexer.connect(f"{target}/other", create=True)
    with pytest.raises(Unsupported, match="single collection"):
        drop_collection(f"{target}/main")


def test_unnamed_collection_in_an_empty_directory_is_named_default(start_server, tmp_path):
    with pytest.raises(NotFound):
        start_server(tmp_path / "empty")
    (tmp_path / "empty").mkdir()
    target = start_server(tmp_path / "empty").target
    with pytest.raises(NotFound):
        indexer.connect(target)
    indexer.connect(target, create=True).close()
    assert list_collections(target) == ["default"]


def test_damaged_collection_is_served_so_that_it_can_be_verified(start_server, served_directory):
    [file] = (served_directory / "main").glob("part-*")
    file.write_bytes(file.read_bytes()[:100])
    with indexer.connect(start_server().target) as index:
        [problem] = index.verify()
        assert file.name in problem
        with pytest.raises(Damaged, match=file.name):
            index.search(nx.path_graph(3))
