"""Kill a writer at random moments, and check the collection after each kill.

python scripts/crash_trials.py [KILLS]
"""

import itertools
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path

import networkx as nx

import indexer

OPERATIONS = ("add", "upsert", "update", "delete", "refit", "compact")

type Contents = dict[str, tuple[int, int]]
"""For each graph's id, the seed that generated it and the value of its field `revision`."""


def generate_graph(seed: int, revision: int) -> nx.Graph:
    graph = nx.gnm_random_graph(6 + seed % 10, 14, seed=seed)
    graph.graph.update(seed=seed, revision=revision)
    return graph


def run_writer(directory: Path, connection: Connection) -> None:
    """Run the commands received until killed, and acknowledge each."""
    with indexer.connect(directory, create=True) as index:
        while True:
            operation, contents = connection.recv()
            graphs = {id: generate_graph(*content) for id, content in contents.items()}
            connection.send("started")
            match operation:
                case "add" | "upsert":
                    getattr(index, operation)(graphs)
                case "update":
                    index.update_metadata({id: graph.graph for id, graph in graphs.items()})
                case "delete":
                    index.delete(graphs)
                case "refit":
                    index.refit()
                case "compact":
                    index.compact(forget=True)
            connection.send("acknowledged")


def read_contents(directory: Path) -> Contents:
    """Reopen the collection, check that it is intact, and return what it holds."""
    with indexer.connect(directory) as index:
        graphs = list(index.graphs())
        contents = {graph.id: (graph.metadata["seed"], graph.metadata["revision"]) for graph in graphs}
        assert index.verify() == []
        assert len(contents) == len(graphs) == len(index), "an id occurs twice"
        assert all(nx.utils.graphs_equal(g.to_networkx(), generate_graph(*contents[g.id])) for g in graphs)
        assert index.search(graphs[-1])[0].distance == 0
        return contents


class Trials:
    def __init__(self, directory: Path, seed: int) -> None:
        self.directory, self.rng, self.counter = directory, random.Random(seed), itertools.count(1)
        self.expected: Contents = {}
        self.processes = multiprocessing.get_context("forkserver")
        self.processes.set_forkserver_preload(["networkx", "indexer.targets"])

    def kill_during(self, operation: str) -> str:
        """Return whether the write that was running had been acknowledged or was interrupted."""
        connection, writer_connection = self.processes.Pipe()
        writer = self.processes.Process(target=run_writer, args=(self.directory, writer_connection))
        writer.start()
        writer_connection.close()
        try:
            self._run_write(connection, "add")
            seconds = self._run_write(connection, operation)
            self._run_write(connection, "upsert")
            before, after = self.expected, self._start_write(connection, operation)
            is_acknowledged = connection.poll(self.rng.uniform(0, seconds))
        finally:
            writer.kill()
            writer.join()
        self.expected = read_contents(self.directory)
        assert self.expected in ((after,) if is_acknowledged else (before, after)), (
            f"{operation} was lost or partial"
        )
        return "acknowledged" if is_acknowledged else "interrupted"

    def _start_write(self, connection: Connection, operation: str) -> Contents:
        """Send a command, and return what the collection holds once it has run."""
        old_ids = self.rng.sample(sorted(self.expected), len(self.expected) // 4)
        new_ids = [f"g{next(self.counter)}" for _ in range(20)]
        ids = {"add": new_ids, "upsert": old_ids + new_ids[:2], "delete": old_ids}.get(operation, [])
        contents = {id: (next(self.counter), 0) for id in ids}
        if operation == "update":
            contents = {id: (self.expected[id][0], next(self.counter)) for id in old_ids}
        connection.send((operation, contents))
        connection.recv()
        if operation == "delete":
            return {id: content for id, content in self.expected.items() if id not in contents}
        return self.expected | contents

    def _run_write(self, connection: Connection, operation: str) -> float:
        self.expected, start = self._start_write(connection, operation), time.perf_counter()
        connection.recv()
        return time.perf_counter() - start


def run_trials(directory: Path, kill_count: int, seed: int = 0) -> Counter[tuple[str, str]]:
    trials = Trials(directory, seed)
    operations = itertools.islice(itertools.cycle(OPERATIONS), kill_count)
    return Counter((operation, trials.kill_during(operation)) for operation in operations)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = run_trials(Path(scratch) / "db", int(sys.argv[1]) if sys.argv[1:] else 200)
    for (operation, outcome), count in sorted(outcomes.items()):
        print(f"{operation:8}{outcome:14}{count}")
    print(f"{outcomes.total()} kills: no write lost, partial or repeated")
