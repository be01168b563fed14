import json

import networkx as nx
import pytest
from click.testing import CliRunner

import indexer
from indexer.cli.group import commands
from indexer.service.config import ServerConfig
from indexer.service.server import Server


class CommandRunner:
    """Runs commands in this process."""

    def run(self, *arguments, exit_code=0, input=None):
        argv = list(map(str, arguments))
        result = CliRunner().invoke(commands, argv, input, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def run_json(self, *arguments, exit_code=0):
        lines = self.run(*arguments, "--json", exit_code=exit_code).stdout.splitlines()
        return [json.loads(line, parse_constant=pytest.fail) for line in lines]

    def run_failing(self, *arguments, exit_code=1):
        result = self.run(*arguments, exit_code=exit_code)
        assert not result.stdout
        [message] = (line for line in result.stderr.splitlines() if line.startswith("Error: "))
        assert result.stderr.endswith(f"{message}\n")
        return message


def write_graphs(path, graphs):
    indexer.write([indexer.Graph.from_networkx(graph, id) for id, graph in graphs.items()], path)
    return path


@pytest.fixture(scope="session")
def cli():
    return CommandRunner()


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """Paths, stars and wheels of 6 to 11 nodes, such as `path/6`."""
    generators = {"path": nx.path_graph, "star": lambda n: nx.star_graph(n - 1), "wheel": nx.wheel_graph}
    graphs = {
        f"{class_name}/{n}": generate(n) for class_name, generate in generators.items() for n in range(6, 12)
    }
    for id, graph in graphs.items():
        graph.graph["class"] = id.partition("/")[0]
    return write_graphs(tmp_path_factory.mktemp("source") / "graphs.jsonl", graphs)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    config = ServerConfig(port=0, log_level="error", grace_seconds=0)
    with Server(tmp_path_factory.mktemp("served"), config) as server:
        yield f"grpc://{server.address}"


@pytest.fixture(scope="session", params=["directory", "grpc"])
def create_target(request, tmp_path_factory):
    """A function that returns a new target, where no collection exists yet."""

    def create_target():
        directory = tmp_path_factory.mktemp("target")
        return str(directory / "db") if request.param == "directory" else f"{address}/{directory.name}"

    address = request.getfixturevalue("server") if request.param == "grpc" else None
    return create_target


@pytest.fixture(scope="session")
def collection(cli, create_target, source):
    """A collection that tests only read."""
    cli.run("add", target := create_target(), source)
    return target
