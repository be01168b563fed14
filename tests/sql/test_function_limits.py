"""Table functions inside the sandbox, and within a server's limits."""

import signal
import threading

import pytest

import indexer
from indexer.errors import Cancelled, InvalidInput, LimitExceeded
from indexer.service.config import ServerConfig
from indexer.service.server import Server
from tests.samples import generate_mixed_graphs

GRAPH_COUNT = 1_500
SLOW_QUERY = "FROM find_neighbours(method := 'edit', exact := true)"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("limits")
    with indexer.connect(directory / "main", create=True) as index:
        graphs = generate_mixed_graphs(GRAPH_COUNT)
        index.add({id.rjust(1_000): graph for id, graph in graphs.items()})  # long ids make large rows
    return directory


@pytest.mark.parametrize("function", ["search_graphs", "search_subgraph"])
def test_the_argument_smiles_is_never_a_path(directory, tmp_path, function):
    (file := tmp_path / "own.smi").write_text("CCO ethanol\n")
    with indexer.connect(directory / "main") as index:
        assert index.search(str(file))
        with pytest.raises(InvalidInput, match="SMILES"):
            index.sql(f"FROM {function}(smiles := '{file}')")


def test_the_argument_filter_is_one_condition(directory):
    with indexer.connect(directory / "main") as index, pytest.raises(InvalidInput, match="subquery"):
        index.sql("FROM find_neighbours(filter := 'EXISTS (FROM ''own.csv'')')")


def test_cancellation_reaches_a_running_function(directory):
    stages = []
    with (
        indexer.connect(directory / "main") as index,
        indexer.watch(lambda progress: stages.append(progress.stage), wanted=lambda: not stages),
        pytest.raises(Cancelled),
    ):
        index.sql(SLOW_QUERY)
    assert stages == ["searching"]


@pytest.mark.parametrize("interrupts_system_calls", [False, True])
def test_an_interrupt_stops_a_running_function(directory, interrupts_system_calls):
    signal.siginterrupt(signal.SIGINT, interrupts_system_calls)  # the default, True, is set last
    counts = []

    def interrupt_once(progress):
        counts.append(progress.done)
        if len(counts) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with (
        indexer.connect(directory / "main") as index,
        indexer.watch(interrupt_once),
        pytest.raises(KeyboardInterrupt),
    ):
        index.sql(SLOW_QUERY)
    assert counts[-1] < GRAPH_COUNT


@pytest.mark.parametrize(
    "limits, query, message",
    [
        ({"sql_seconds": 2}, SLOW_QUERY, "time limit"),
        ({"sql_rows": GRAPH_COUNT}, "FROM find_neighbours(k := 2, method := 'signature')", "1,500 rows"),
        (
            {"sql_memory_mb": 64},
            "SELECT count(*) FROM find_neighbours(k := 40, method := 'signature')",
            "memory",
        ),
    ],
    ids=["time", "rows", "memory"],
)
def test_a_server_limits_table_functions(directory, limits, query, message):
    with (
        Server(directory, ServerConfig(port=0, max_sql=1, **limits)) as server,
        indexer.connect(f"grpc://{server.address}") as index,
    ):
        with pytest.raises(LimitExceeded, match=message):
            index.sql(query)
        assert len(index.sql("SELECT 1")) == 1  # the only slot was released
