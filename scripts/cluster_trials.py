"""Kill the nodes and the driver of a Ray cluster, and measure how an add scales. Ray stays on loopback.

python -m scripts.cluster_trials [--molecules N] [SECTION...]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from itertools import cycle, pairwise
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import psutil
import pyarrow as pa

import indexer
from indexer.errors import Unavailable
from indexer.formats import as_source
from indexer.progress import Progress
from scripts.benchmarks.timing import ALL_CORES, ONE_CORE, format_ms, measure_seconds, pin_to_cores, print_row
from scripts.datasets import get_directory_size, load_smiles, write_smiles
from scripts.processes import get_peak_memory, run_in_new_process
from tests.cluster.harness import (
    RayCluster,
    list_block_files,
    list_committed_block_files,
    run_ray_cluster,
    wait_until,
)
from tests.samples import get_ranking

SMALL_MOLECULE_COUNT = 30_000
GEOMETRIC_GRAPH_COUNTS = (4_000, 12_000)
ROUND_COUNT = 3
SHARD_COUNT = 3
STEADY_SECONDS = 3  # how long queries must succeed before a kill, and after the recovery


class TrialData:
    """The input files and the reference collection that the trials share."""

    def __init__(self, directory: Path, max_molecule_count: int | None) -> None:
        self.directory, self._max_molecule_count = directory, max_molecule_count

    @cached_property
    def smiles(self) -> list[str]:
        return load_smiles()[: self._max_molecule_count]

    @cached_property
    def large_file(self) -> Path:
        return write_smiles(self.directory / "large.smi", self.smiles)

    @cached_property
    def small_file(self) -> Path:
        count = min(SMALL_MOLECULE_COUNT, len(self.smiles) // 2)
        return write_smiles(self.directory / "small.smi", self.smiles[:count])

    @cached_property
    def reference_collection(self) -> Path:
        """The small file, indexed without Ray."""
        with indexer.connect(target := self.create_target(), create=True) as index:
            index.add(self.small_file)
        return target

    def create_target(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.directory))

    def matches_reference(self, target: Path) -> bool:
        def read_contents(directory: Path) -> tuple[pa.Table, list[str], list]:
            with indexer.connect(directory) as index:
                rankings = [get_ranking(hits) for hits in index.search_many(self.smiles[-3:], exact=True)]
                return index.sql("SELECT * FROM graphs ORDER BY id"), index.verify(), rankings

        return read_contents(target) == read_contents(self.reference_collection)


def kill_worker_node(cluster: RayCluster) -> None:
    cluster.kill_node(next(iter(cluster.workers)))


def compute_longest_gap(times: list[float]) -> float:
    return max(later - earlier for earlier, later in pairwise(times))


def kill_node_during_add(data: TrialData) -> None:
    print_row("Replicas", "Graphs", "Time of the add", "Longest pause after the kill", "Equals the reference")
    for replica_count in (1, 2):
        with run_ray_cluster(3) as cluster:
            print_row(replica_count, *run_add_with_kill(data, cluster, replica_count))


def run_add_with_kill(data: TrialData, cluster: RayCluster, replica_count: int) -> tuple[object, ...]:
    target, progress_times = data.create_target(), list[float]()

    def record_progress(progress: Progress) -> None:
        if progress.stage == "embedding" and 3 * progress.done >= (progress.total or 0):
            if not progress_times:
                kill_worker_node(cluster)
            progress_times.append(time.perf_counter())

    options = {"ray": cluster.address, "shards": SHARD_COUNT, "replicas": replica_count}
    with indexer.connect(target, create=True, **options) as index, indexer.watch(record_progress):
        seconds, graph_count = measure_seconds(index.add, data.small_file), len(index)
    pause = compute_longest_gap(progress_times)
    return f"{graph_count:,}", f"{seconds:.1f} s", f"{pause:.1f} s", data.matches_reference(target)


def kill_node_during_queries(data: TrialData) -> None:
    print_row("Replicas", "Queries", "Wrong", "Failed", "Longest wait before the kill", "After it")
    target = data.reference_collection
    with indexer.connect(target) as index:
        expected = {query: get_ranking(index.search(query, exact=True)) for query in data.smiles[-20:]}
    for replica_count in (1, 2):
        with (
            run_ray_cluster(3) as cluster,
            indexer.connect(target, ray=cluster.address, shards=SHARD_COUNT, replicas=replica_count) as index,
        ):
            search_until_steady(index, expected)  # warms the caches
            wait_before, outcomes_before = search_until_steady(index, expected)
            kill_worker_node(cluster)
            wait_after, outcomes_after = search_until_steady(index, expected, min_seconds=4 * STEADY_SECONDS)
        outcomes = outcomes_before + outcomes_after
        counts = len(outcomes), outcomes.count("wrong"), outcomes.count("failed")
        print_row(replica_count, *counts, format_ms(wait_before), format_ms(wait_after))


def search_until_steady(
    index: indexer.Index, expected: dict, min_seconds: float = 0
) -> tuple[float, list[str]]:
    """Return the longest wait for a correct result, and the outcome of each search."""
    times, outcomes, queries = [time.perf_counter()], [], cycle(expected)
    while times[-1] - times[0] < min_seconds or not times[1:] or times[-1] - times[1] < STEADY_SECONDS:
        if time.perf_counter() - times[-1] > 60:
            raise SystemExit(f"No correct result for 60 seconds; the last search was {outcomes[-1]}.")
        try:
            hits = index.search(query := next(queries), exact=True)
            outcomes.append("correct" if get_ranking(hits) == expected[query] else "wrong")
        except Unavailable:
            outcomes.append("failed")
        if outcomes[-1] == "correct":
            times.append(time.perf_counter())
    return compute_longest_gap(times), outcomes


def kill_driver_during_add(data: TrialData) -> None:
    print_row("Last version intact", "Blocks written", "Reused", "Total", "Commits", "Equals the reference")
    target, half_count = data.create_target(), len(list_block_files(data.reference_collection)) // 2
    with indexer.connect(target, create=True) as index:
        info_before = index.info()
    with run_ray_cluster(3) as cluster:
        command = [sys.executable, "-m", "indexer", "add", target, data.small_file, "--ray", cluster.address]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_until(lambda: len(list_block_files(target)) >= half_count or process.poll() is not None)
            process.kill()
        written = list_block_files(target)
        with indexer.connect(target) as index:
            is_intact = (index.info(), index.verify()) == (info_before, [])
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    with indexer.connect(target) as index:
        commit_count = index.info().version - info_before.version
        committed = list_committed_block_files(index)
    counts = len(written), len(written & committed), len(committed), commit_count
    print_row(is_intact, *counts, data.matches_reference(target))


class AddCost(NamedTuple):
    graph_count: int
    stored_bytes: int
    startup_seconds: float
    seconds: float
    driver_cpu_seconds: float
    total_cpu_seconds: float
    driver_peak_bytes: int


def measure_add(target: Path, source: Path, worker_count: int, warmup_source: Path | None = None) -> AddCost:
    """Add on Ray workers, or with 0 on one thread. Run this in a new process, for its peak memory."""
    driver, start = psutil.Process(), time.perf_counter()

    def get_cpu_seconds() -> tuple[float, float]:
        seconds = [sum(process.cpu_times()[:4]) for process in (driver, *driver.children(recursive=True))]
        return seconds[0], sum(seconds)

    options = {"ray": "local", "shards": worker_count} if worker_count else {"shards": 1}
    with indexer.connect(target, create=True, **options) as index:
        startup_seconds = time.perf_counter() - start
        if warmup_source:
            index.add(warmup_source)
            index.delete(where="true")
            index.compact(forget=True)
        cpu_before = get_cpu_seconds()
        seconds = measure_seconds(index.add, source)
        cpu_seconds = [after - before for after, before in zip(get_cpu_seconds(), cpu_before, strict=True)]
        graph_count = len(index)
    stored_bytes = get_directory_size(target)
    shutil.rmtree(target)
    return AddCost(graph_count, stored_bytes, startup_seconds, seconds, *cpu_seconds, get_peak_memory())


def measure_scaling(data: TrialData) -> None:
    print_row("Graphs", "Workers", "Start-up", "Add", "Graphs a second", "Driver's CPU", "Driver's peak")
    data.reference_collection  # noqa: B018 (compiles the kernels)
    costs = []
    for source, worker_count in ((data.small_file, 2), (data.large_file, 2), (data.large_file, 1)):
        costs.append(cost := run_in_new_process(measure_add, data.create_target(), source, worker_count))
        print_row(
            f"{cost.graph_count:,}",
            worker_count,
            f"{cost.startup_seconds:.1f} s",
            f"{cost.seconds:.1f} s",
            f"{cost.graph_count / cost.seconds:,.0f}",
            f"{cost.driver_cpu_seconds / cost.total_cpu_seconds:.1%}",
            f"{cost.driver_peak_bytes / 1e6:,.0f} MB",
        )
    small, large, large_on_one_worker = costs
    extra_count = large.graph_count - small.graph_count
    driver_seconds = (large.driver_cpu_seconds - small.driver_cpu_seconds) / extra_count
    print_row("Speed-up of two workers over one", f"{large_on_one_worker.seconds / large.seconds:.2f}×")
    print_row("t: worker time per graph", format_ms(2 * large.seconds / large.graph_count))
    print_row("d: driver CPU time per additional graph", f"{1e6 * driver_seconds:.1f} µs")
    print_row("s: stored size per graph", f"{large.stored_bytes / large.graph_count:,.0f} bytes")


def write_geometric_graphs(path: Path, seeds: range) -> Path:
    graphs = (nx.Graph(nx.to_dict_of_lists(nx.random_geometric_graph(60, 0.2, seed=seed))) for seed in seeds)
    indexer.write(as_source(zip(map(str, seeds), graphs, strict=True)), path)
    return path


def compare_workers_with_one_core(data: TrialData) -> None:
    """A warm process has added and deleted other graphs, which loads its kernels. Every add fits a frame."""
    print_row("Geometric graphs of 60 nodes", "Processes", "One core", "Two Ray workers", "Speed-up")
    warmup_source = write_geometric_graphs(data.directory / "warmup.parquet", range(10**6, 10**6 + 500))

    def measure_on_cores(cores: set[int], *arguments: object) -> float:
        with pin_to_cores(cores):
            return run_in_new_process(measure_add, data.create_target(), *arguments).seconds

    measure_on_cores(ALL_CORES, warmup_source, 0)  # compiles the kernels
    for count in GEOMETRIC_GRAPH_COUNTS:
        source = write_geometric_graphs(data.directory / f"geometric{count}.parquet", range(count))
        for state, warmup in (("warm", warmup_source), ("new", None)):
            rounds = [
                (
                    measure_on_cores(ONE_CORE, source, 0, warmup),
                    measure_on_cores(ALL_CORES, source, 2, warmup),
                )
                for _ in range(ROUND_COUNT)
            ]
            serial, parallel = map(statistics.median, zip(*rounds, strict=True))
            print_row(
                f"{count:,}", state, f"{serial:.1f} s", f"{parallel:.1f} s", f"{serial / parallel:.2f}×"
            )


SECTIONS = {
    "add": kill_node_during_add,
    "queries": kill_node_during_queries,
    "driver": kill_driver_during_add,
    "scaling": measure_scaling,
    "workers": compare_workers_with_one_core,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.cluster_trials")
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default, all")
    parser.add_argument("--molecules", type=int, help="the number to use, at least 20,000; by default, all")
    arguments = parser.parse_args()
    if arguments.molecules is not None and arguments.molecules < 20_000:
        parser.error("--molecules must be at least 20,000, or an add ends before the kill")
    with tempfile.TemporaryDirectory() as directory:
        data = TrialData(Path(directory), arguments.molecules)
        for name in arguments.sections or SECTIONS:
            print(f"\n## {name}", flush=True)
            SECTIONS[name](data)


if __name__ == "__main__":
    main()
