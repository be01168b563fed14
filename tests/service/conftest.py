import shutil
from contextlib import ExitStack

import grpc
import pytest

import indexer
from indexer.service.config import ServerConfig
from indexer.service.server import Server
from indexer.v1.indexer_pb2_grpc import IndexerServiceStub
from tests.service.helpers import GRAPHS


@pytest.fixture(autouse=True)
def clear_client_environment(monkeypatch):
    for name in ("INDEXER_TOKEN", "INDEXER_TLS_CA", "INDEXER_CLEARTEXT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def template_collection(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    with indexer.connect(directory, create=True) as index:
        index.add(GRAPHS)
    return directory


@pytest.fixture
def served_directory(tmp_path, template_collection):
    """A directory with the single collection `main`, which contains `GRAPHS`."""
    shutil.copytree(template_collection, tmp_path / "served" / "main")
    return tmp_path / "served"


@pytest.fixture
def start_server(served_directory):
    """A function from options to a running server, with the attributes `target`, `channel` and `stub`."""
    with ExitStack() as stack:

        def start_server(target=served_directory, **options):
            server = stack.enter_context(
                Server(target, ServerConfig(**{"port": 0, "grace_seconds": 0} | options))
            )
            server.channel = stack.enter_context(grpc.insecure_channel(server.address))
            server.target, server.stub = f"grpc://{server.address}", IndexerServiceStub(server.channel)
            return server

        yield start_server
