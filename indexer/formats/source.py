"""A source of graphs, partitioned into parts that workers read in parallel."""

import csv
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol
from xml.parsers.expat import ExpatError

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.graph.graph import Graph
from indexer.graph.limits import PART_GRAPHS, PART_SIZE
from indexer.kernels import Array

# What this package's parsers and third-party ones raise on malformed input.
_PARSER_ERRORS = (
    *(InvalidInput, ValueError, TypeError, LookupError, OverflowError, RecursionError, OSError, EOFError),
    *(csv.Error, ExpatError, pa.ArrowException, zipfile.BadZipFile, zlib.error),
)


class Reject(NamedTuple):
    """A record that could not be converted to a graph."""

    origin: str
    reason: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.reason}"


Record = Graph | Reject


class Part(Protocol):
    """A small, picklable chunk of a source."""

    def read(self) -> Iterator[Record]: ...


class Workers(Protocol):
    """What planning needs of an `Executor`."""

    size: int

    def map[Result](
        self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]: ...

    def broadcast(self, function: Callable[..., object], *arguments: Any) -> None: ...


@dataclass(frozen=True)
class Source:
    """Graphs that are read lazily."""

    parts: Callable[[], Iterator[Part]]
    """Partition the source, lazily and deterministically. By default, the parts carry their data."""
    fingerprint: str | None = None
    """A digest of the options and the files' paths, sizes and modification times. None for objects."""
    plan_for_workers: Callable[[Workers], Source | None] | None = None
    """Return the same graphs in parts that workers read from the input, or None if they cannot access it."""
    has_unbounded_parts: bool = False
    """A part may hold any number of graphs, so a worker must partition its records again."""

    def __iter__(self) -> Iterator[Graph]:
        for part in self.parts():
            for record in part.read():
                if isinstance(record, Reject):
                    raise InvalidInput(str(record))
                yield record


class DeferredPart(NamedTuple):
    """A part whose records are produced by calling `produce_records`."""

    produce_records: Callable[[], Iterable[Record]]
    fraction: float = 1.0
    """Its estimated size, as a fraction of a full part."""
    record_count: int = 0
    """The number of its records, in formats that have one graph per record of text."""

    def read(self) -> Iterator[Record]:
        return iter(self.produce_records())


def estimate_part_fraction(element_count: float, graph_count: int = 1) -> float:
    """Return the fraction of a part that graphs with `element_count` nodes and edges in total occupy."""
    return max(element_count / PART_SIZE, graph_count / PART_GRAPHS)


def choose_parts_per_task(part_count: float) -> int:
    """Return how many parts a worker reads at once. Larger tasks have less overhead, but balance worse."""
    return min(max(int(part_count / 64), 1), 8)


def batch_by_fraction[Item](
    items: Iterable[Item], get_fraction: Callable[[Item], float]
) -> Iterator[tuple[list[Item], float]]:
    """Yield batches of consecutive items that fit in one part, each with its total fraction."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        fraction = get_fraction(item)
        if batch and total + fraction > 1:
            yield batch, total
            batch, total = [], 0.0
        batch.append(item)
        total += fraction
    if batch:
        yield batch, total


def partition_offsets(offsets: Array) -> Iterator[tuple[int, int]]:
    """Yield the (start, stop) graph range of each part, given the graphs' cumulative element counts."""
    start = 0
    while start < len(offsets) - 1:
        size_limit = int(np.searchsorted(offsets, offsets[start] + PART_SIZE, "right")) - 1
        stop = min(max(size_limit, start + 1), start + PART_GRAPHS)
        yield start, stop
        start = stop


def records_to_parts(records: Iterable[Record], part_size: float = PART_SIZE) -> Iterator[DeferredPart]:
    """Partition records that are already parsed into parts of at most `part_size` nodes and edges."""
    for batch, fraction in batch_by_fraction(
        records, partial(_estimate_record_fraction, PART_SIZE / part_size)
    ):
        yield DeferredPart(batch.copy, fraction)


def parse_record(origin: str, parse: Callable[..., Graph], *arguments: Any) -> Record:
    """Return the validated graph `parse(*arguments)`, or a `Reject` with the parser's error."""
    try:
        graph = parse(*arguments)
        graph.validate()
    except _PARSER_ERRORS as error:
        return build_reject(origin, error)
    graph.origin = origin
    return graph


def build_reject(origin: str, error: Exception) -> Reject:
    """Convert a parser's error to a `Reject`, without repeating `origin` if the message has it."""
    if isinstance(error, UnicodeDecodeError):
        return Reject(origin, "the text is not valid UTF-8")
    if isinstance(error, EOFError):
        return Reject(origin, "unexpected end of file")
    if isinstance(error, KeyError):
        return Reject(origin, f"{error} is missing")
    location, _, reason = str(error).partition(": ")
    if reason and location.startswith(f"{origin}, "):
        return Reject(location, reason)
    return Reject(origin, str(error).removeprefix(f"{origin}: "))


@contextmanager
def translate_parser_errors(origin: str) -> Iterator[None]:
    """Re-raise a parser's error as an `InvalidInput` that names `origin`."""
    try:
        yield
    except _PARSER_ERRORS as error:
        error_type = type(error) if isinstance(error, InvalidInput) else InvalidInput
        raise error_type(str(build_reject(origin, error))) from error


def _estimate_record_fraction(scale: float, record: Record) -> float:
    return estimate_part_fraction(
        0 if isinstance(record, Reject) else scale * (record.node_count + len(record.edges))
    )
