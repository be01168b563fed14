"""One default query on 100,000 molecules, embedding included, through each interface."""

import statistics

import indexer
from scripts.benchmarks import peers
from scripts.benchmarks.timing import (
    ALL_CORES,
    LABEL_SETTINGS,
    create_temporary_collection,
    format_ms,
    measure_median,
    measure_recall,
    pin_to_cores,
    print_comparison,
    print_row,
)
from scripts.datasets import load_molecules
from scripts.processes import run_server


def compare_interfaces(directory: str, queries: list) -> None:
    """Interleave the three interfaces, so that drift in machine speed affects them equally."""
    with (
        indexer.connect(directory) as embedded,
        run_server(directory) as (address, _),
        indexer.connect(address) as remote,
        indexer.connect(directory, ray="local") as ray,
    ):
        rounds = [
            [measure_median(index.search, queries) for index in (embedded, remote, ray)] for _ in range(6)
        ]
    embedded_seconds, *other_seconds = map(statistics.median, zip(*rounds[1:], strict=True))
    for name, seconds in zip(("gRPC", "Ray actors"), other_seconds, strict=True):
        print_row(
            f"The same over {name}, {len(ALL_CORES)} cores",
            format_ms(seconds),
            "embedded",
            format_ms(embedded_seconds),
            f"{seconds / embedded_seconds:.2f}× its time",
        )


def main() -> None:
    stored, queries = load_molecules()[:100_000], [graph.to_networkx() for graph in load_molecules()[-101:]]
    with create_temporary_collection(stored, **LABEL_SETTINGS) as (index, directory):
        kernel = peers.fit_wl_kernel([graph.to_networkx() for graph in stored])
        peer_seconds = measure_median(
            lambda query, kernel=kernel: peers.search_with_kernel(kernel, query), queries[:31]
        )
        del kernel
        for method in ("assignment", "edit"):
            seconds = measure_median(lambda query, method=method: index.search(query, method=method), queries)
            recall = measure_recall(index, queries[: 100 if method == "assignment" else 20], method=method)
            print_comparison(
                f"One `{method}` query, 100,000 molecules",
                seconds,
                "GraKeL transform",
                peer_seconds,
                f"recall {recall:.3f}",
            )
        for where in ("hash(id) % 1000 = 0", "hash(id) % 20 = 0", "hash(id) % 2 = 0"):
            search_seconds, scan_seconds = (
                measure_median(
                    lambda query, where=where, exact=exact: index.search(query, where=where, exact=exact),
                    queries[:31],
                )
                for exact in (False, True)
            )
            recall = measure_recall(index, queries[:50], where=where)
            print_comparison(
                f"With the filter `{where}`",
                search_seconds,
                "scan of the matches",
                scan_seconds,
                f"recall {recall:.3f}",
            )
        with pin_to_cores(ALL_CORES):
            compare_interfaces(directory, queries)
