"""Any interleaving of writes, kills and clock jumps leaves what a dictionary of versions would hold."""

import os
import random
from contextlib import ExitStack

import networkx as nx
import pytest

import indexer
from indexer.errors import AlreadyExists
from indexer.store.location import Location
from tests.samples import copy_with_metadata
from tests.store.helpers import Clock, find_files_containing, read_with_delta

IDS = ["a", "b", "c", "d", "é", "007", "7", "x'y"]
RETENTION_DAYS = 7
SEED_COUNT = int(os.environ.get("INDEXER_MODEL_SEEDS", "4"))
_MUTATIONS = ("write", "write_if_absent", "write_unsynced", "sync", "delete", "delete_directory")


class Killed(BaseException):
    """From when it is raised until the handle is reopened, no file can change, as if the process had died."""


class Model:
    def __init__(self, directory, seed, monkeypatch):
        self.directory, self.rng, self.clock = directory, random.Random(seed), Clock(monkeypatch)
        self.handles = [self.open_handle() for _ in range(3)]
        self.graphs, self.day = {}, 0
        self.versions, self.superseded_on = {0: {}}, {}
        self.tokens, self.mutations_until_kill, self.kill_count = [], None, 0
        for name in _MUTATIONS:
            monkeypatch.setattr(Location, name, self.make_killable(getattr(Location, name)))
        monkeypatch.setattr("indexer.store.jobs.JobDirectory.has_live_lease", lambda _: False)

    def open_handle(self):
        return indexer.connect(self.directory, create=True, staleness=0, shards=self.rng.choice([1, 3]))

    def make_killable(self, mutate):
        def mutate_unless_killed(*arguments, **options):
            if self.mutations_until_kill is not None:
                self.mutations_until_kill -= 1
                if self.mutations_until_kill < 0:
                    raise Killed
            return mutate(*arguments, **options)

        return mutate_unless_killed

    def create_metadata(self):
        self.tokens.append(f"token-{len(self.tokens):04}")
        return {"token": self.tokens[-1]} | self.rng.choice([{}, {"x": 1}, {"x": 1}, {"x": 2.5}])

    def plan_write(self, index):
        """Return a random write, and the graphs that it should leave."""
        rng, graphs = self.rng, self.graphs
        ids = rng.sample(IDS, rng.randint(1, 3))
        new = {id: (rng.randint(0, 6), self.create_metadata()) for id in ids}
        batch = {
            id: copy_with_metadata(nx.path_graph(size), **metadata) for id, (size, metadata) in new.items()
        }
        match rng.choice(
            ["add", "upsert", "upsert", "update", "delete", "filter", "restore", "refit", "compact", "forget"]
        ):
            case "add":
                return "add", lambda: index.add(batch), graphs if new.keys() & graphs.keys() else graphs | new
            case "upsert":
                return "upsert", lambda: index.upsert(batch), graphs | new
            case "update":
                updates = {id: new[id][1] for id in ids if id in graphs}
                updated = {id: (graphs[id][0], graphs[id][1] | fields) for id, fields in updates.items()}
                return "update", lambda: index.update_metadata(updates), graphs | updated
            case "delete":
                return (
                    "delete",
                    lambda: index.delete(ids),
                    {id: g for id, g in graphs.items() if id not in ids},
                )
            case "filter":
                size = rng.randint(0, 6)
                kept = {id: graph for id, graph in graphs.items() if graph[0] != size}
                return "delete", lambda: index.delete(where=f"nodes = {size}"), kept
            case "restore":
                version = rng.choice(sorted(self.versions))
                return "restore", lambda: index.restore(version), self.versions[version]
            case "refit":
                return "refit", index.refit, graphs
            case name:
                return name, lambda: index.compact(forget=name == "forget"), graphs

    def run_step(self):
        if self.rng.random() < 0.15:
            self.clock.advance(days := self.rng.choice([1, 3, 9]))
            self.day += days
        number = self.rng.randrange(len(self.handles))
        name, write, expected = self.plan_write(self.handles[number])
        self.mutations_until_kill = self.rng.randrange(12) if self.rng.random() < 0.25 else None
        is_killed = False
        try:
            write()
        except AlreadyExists:
            assert name == "add" and expected is self.graphs
        except Killed:
            is_killed, self.kill_count = True, self.kill_count + 1
        self.mutations_until_kill = None
        if is_killed:
            self.handles[number].close()
            self.handles[number] = self.open_handle()
        actual = read_graphs(self.handles[number])
        assert actual == expected or (is_killed and actual == self.graphs)
        self.record_version(actual, forget=name == "forget")
        if name == "forget" and not is_killed:
            live_tokens = {metadata["token"] for _, metadata in actual.values()}
            forgotten = sorted(set(self.tokens) - live_tokens)
            assert not any(find_files_containing(self.directory, token) for token in forgotten[-12:])

    def record_version(self, graphs, forget):
        self.graphs, previous, latest = graphs, max(self.versions), self.handles[0].info().version
        if latest != previous:
            self.superseded_on[previous] = self.day
        self.versions = {
            version: content
            for version, content in self.versions.items()
            if not forget and self.day - self.superseded_on.get(version, self.day) < RETENTION_DAYS
        } | {latest: graphs}

    def check_invariants(self):
        for index in self.handles:
            hits = index.search(nx.path_graph(3), 20)
            assert {hit.id: hit.metadata for hit in hits} == {
                id: graph[1] for id, graph in self.graphs.items()
            }
            assert all((hit.distance == 0) == (self.graphs[hit.id][0] == 3) for hit in hits)
        if "x" in index.info().fields:
            found = {hit.id for hit in index.search(nx.path_graph(3), 20, where="x >= 1")}
            assert found == {id for id, (_, metadata) in self.graphs.items() if "x" in metadata}
        for version, graphs in self.versions.items():
            assert read_graphs(earlier := index.open_version(version)) == graphs and earlier.verify() == []


def read_graphs(index):
    return {graph.id: (graph.node_count, graph.metadata) for graph in index.graphs()}


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_every_retained_version_is_intact_and_nothing_forgotten_remains(tmp_path, monkeypatch, seed):
    model = Model(tmp_path, seed, monkeypatch)
    with ExitStack() as stack:
        stack.callback(lambda: [handle.close() for handle in model.handles])
        for _ in range(50):
            model.run_step()
            model.check_invariants()
    assert model.kill_count and [row["id"] for row in read_with_delta(tmp_path)] == sorted(model.graphs)
