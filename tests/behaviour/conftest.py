"""One suite for the three ways to reach a collection."""

import itertools
from contextlib import ExitStack, closing

import pytest

import indexer
from indexer.cluster import start_executor
from indexer.index.local import LocalIndex
from indexer.store.location import Location
from indexer.writes.options import CollectionOptions
from indexer.writes.state import CollectionState


@pytest.fixture(scope="package")
def ray_executor():
    """Shared by this package's modules, as Ray starts slowly. Other packages start their own Ray."""
    with closing(start_executor("local", shards=2)) as executor:
        yield executor


@pytest.fixture(scope="module", params=["embedded", "ray", "grpc"])
def create_index(request, tmp_path_factory):
    """A function from settings to a new, empty collection."""
    directory, names = tmp_path_factory.mktemp(request.param), (f"c{number}" for number in itertools.count())
    with ExitStack() as stack:
        if request.param == "ray":
            executor = request.getfixturevalue("ray_executor")
        if request.param == "grpc":
            from indexer.service.config import ServerConfig
            from indexer.service.server import Server

            server = stack.enter_context(Server(directory, ServerConfig(port=0)))

        def create_index(**settings):
            name = next(names)
            if request.param == "ray":
                index = LocalIndex(
                    CollectionState(
                        Location.from_target(directory / name), CollectionOptions(**settings), create=True
                    ),
                    executor,
                )
            else:
                target = f"grpc://{server.address}/{name}" if request.param == "grpc" else directory / name
                index = indexer.connect(target, create=True, **settings)
            index.directory = directory / name
            return stack.enter_context(index)

        yield create_index
