"""Mix searches and writes from many clients against a server, and report errors, latency and memory.

The script starts the server on loopback. Each client upserts and deletes its own few ids, so the collection
keeps its size, and checks that it reads its own writes. Any error except `Overloaded` gives exit status 1.
"""

import argparse
import math
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import networkx as nx
import numpy as np
import psutil

import indexer
from indexer.errors import Cancelled, LimitExceeded
from indexer.service.status import Overloaded
from scripts.processes import get_anonymous_memory, run_server

OPERATION_WEIGHTS = {"search": 70, "filtered search": 10, "get": 10, "upsert": 8, "delete": 2}
IDS_PER_CLIENT = 8
MEMORY_SAMPLE_COUNT = 20
HEAVY_SQL = "SELECT sum(list_distance(a.tangent, b.tangent)) FROM embeddings a, embeddings b, range(1000)"


@dataclass
class Outcome:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failures: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    memory: list[tuple[float, float, float, int]] = field(default_factory=list)
    """Seconds since the start, and the server's resident MiB, anonymous MiB and thread count."""


def generate_graph(seed: int) -> nx.Graph:
    graph = nx.newman_watts_strogatz_graph(10 + seed % 23, 2, 0.1 * (1 + seed % 4), seed=seed)
    graph.graph.update({"class": seed % 4, "seed": seed})
    return graph


def run_client(
    target: str, client_number: int, deadline: float, interval: float, outcome: Outcome
) -> dict[str, int]:
    """Send requests until `deadline`, pausing for `interval` seconds on average between them.

    Return the expected seed of each of this client's graphs.
    """
    rng, seed_by_id = random.Random(client_number), {}
    with indexer.connect(target) as index:
        while time.monotonic() < deadline:
            time.sleep(rng.uniform(0, 2 * interval))
            [operation] = rng.choices(list(OPERATION_WEIGHTS), list(OPERATION_WEIGHTS.values()))
            id, seed = f"client{client_number}/{rng.randrange(IDS_PER_CLIENT)}", rng.randrange(10**9)
            graph, started = generate_graph(seed), time.perf_counter()
            try:
                match operation:
                    case "search":
                        assert len(index.search(graph)) == 10, "a search returned fewer than 10 hits"
                    case "filtered search":
                        hits = index.search(graph, where=f"class = {seed % 4}")
                        assert {hit.metadata["class"] for hit in hits} == {seed % 4}, (
                            "a hit does not match the filter"
                        )
                    case "get":
                        id, seed = (id, seed_by_id[id]) if id in seed_by_id else ("stored/0", 0)
                        assert index.get(id).graph["seed"] == seed, "a write was not visible"
                    case "upsert":
                        index.upsert({id: graph})
                        seed_by_id[id] = seed
                    case "delete":
                        removed = index.delete([id]).removed
                        assert removed == (seed_by_id.pop(id, None) is not None), (
                            "a delete reported the wrong count"
                        )
                outcome.seconds[operation].append(time.perf_counter() - started)
            except Overloaded:
                outcome.refusals.append(operation)
            except Exception as error:
                outcome.failures.append(f"{operation}: {type(error).__name__}: {error}")
    return seed_by_id


def run_mixed_load(target: str, server: psutil.Process, clients: int, seconds: float, rate: float) -> Outcome:
    outcome, started = Outcome(), time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        results = [
            pool.submit(run_client, target, n, started + seconds, clients / rate, outcome)
            for n in range(clients)
        ]
        for sample in range(1, MEMORY_SAMPLE_COUNT + 1):
            time.sleep(max(0, started + seconds * sample / MEMORY_SAMPLE_COUNT - time.monotonic()))
            resident, anonymous = server.memory_info().rss / 2**20, get_anonymous_memory(server.pid) / 2**20
            outcome.memory.append((time.monotonic() - started, resident, anonymous, server.num_threads()))
    expected = sorted(item for result in results for item in result.result().items())
    with indexer.connect(target) as index:
        actual = sorted(
            (graph.id, graph.metadata["seed"]) for graph in index.graphs(where="id LIKE 'client%'")
        )
        outcome.failures += index.verify()
    if actual != expected:
        outcome.failures.append("the collection does not hold the acknowledged writes")
    return outcome


def measure_searches_during(
    target: str, seconds: float, *jobs: Callable[[indexer.Index], object]
) -> list[float]:
    """Time one client's searches while each job runs repeatedly."""
    deadline, times = time.monotonic() + seconds, []

    def repeat_job(job: Callable[[indexer.Index], object]) -> None:
        with indexer.watch(wanted=lambda: time.monotonic() < deadline), suppress(Cancelled):
            while True:
                with suppress(LimitExceeded):
                    job(index)

    with indexer.connect(target) as index, ThreadPoolExecutor() as pool:
        running = [pool.submit(repeat_job, job) for job in jobs]
        while time.monotonic() < deadline or not times:
            graph, started = generate_graph(len(times)), time.perf_counter()
            index.search(graph)
            times.append(time.perf_counter() - started)
        for job in running:
            job.result()
    return times


def print_latencies(title: str, seconds: dict[str, list[float]]) -> None:
    print(f"\n{title:<28}{'calls':>8}{'p50 ms':>10}{'p95 ms':>10}{'p99 ms':>10}{'max ms':>10}")
    for name, times in seconds.items():
        cells = "".join(f"{1000 * value:>10.1f}" for value in np.percentile(times, [50, 95, 99, 100]))
        print(f"{name:<28}{len(times):>8,}{cells}")


def print_memory(outcome: Outcome) -> None:
    print(f"\n{'second':>8}{'resident MiB':>14}{'anonymous MiB':>15}{'threads':>9}")
    for second, resident, anonymous, thread_count in outcome.memory:
        print(f"{second:>8.0f}{resident:>14.0f}{anonymous:>15.0f}{thread_count:>9}")
    seconds, resident, *_ = np.transpose(outcome.memory[len(outcome.memory) // 2 :])
    print(f"\nresident trend in the second half: {np.polyfit(seconds / 60, resident, 1)[0]:+.1f} MiB/min")


def run_soak(directory: Path, clients: int, seconds: float, graphs: int, rate: float = math.inf) -> Outcome:
    def run_evaluation(index: indexer.Index) -> object:
        return index.evaluate(sample=0)

    def run_heavy_sql(index: indexer.Index) -> object:
        return index.sql(HEAVY_SQL)

    with indexer.connect(directory, create=True) as index:
        index.add((f"stored/{seed}", generate_graph(seed)) for seed in range(graphs))
    with run_server(directory) as (target, server):
        outcome = run_mixed_load(target, server, clients, seconds, rate)
        print_latencies(f"{clients} clients, {seconds:g} s", dict(sorted(outcome.seconds.items())))
        print(f"\nrefusals: {len(outcome.refusals):,}\nerrors: {len(outcome.failures):,}")
        for failure, count in Counter(outcome.failures).most_common(20):
            print(f"{count:>8,}  {failure}")
        print_memory(outcome)
        if rate != math.inf:
            return outcome
        with indexer.connect(target) as index:
            index.sql("SELECT 1")  # starts the SQL worker process
        background_jobs = {
            "nothing": [],
            "an evaluation": [run_evaluation],
            "SQL": [run_heavy_sql],
            "both": [run_evaluation, run_heavy_sql],
        }
        phase_seconds = min(seconds / 8, 20)
        print_latencies(
            "searches beside",
            {
                name: measure_searches_during(target, phase_seconds, *jobs)
                for name, jobs in background_jobs.items()
            },
        )
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--graphs", type=int, default=5_000, help="the initial number of graphs")
    parser.add_argument(
        "--rate", type=float, default=math.inf, help="limit the calls per second, and skip the latency phases"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        sys.exit(bool(run_soak(Path(directory), **vars(arguments)).failures))


if __name__ == "__main__":
    main()
