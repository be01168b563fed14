"""The interface through which the coordinator runs functions on shards."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from indexer.store.location import Location

type Arguments = tuple[Any, ...]

MAX_CONCURRENT_QUERIES_PER_SHARD = 64


class Executor(ABC):
    """A fixed number of shards, which several threads and collections may share.

    Functions must be defined at module level, and their arguments and results must be picklable. Any call
    may run twice, so a function may keep only caches in its process.
    """

    size: int
    """The number of shards."""
    is_remote: bool
    """Whether functions run in other processes, so that their arguments are serialized."""

    @abstractmethod
    def map[Result](self, function: Callable[..., Result], tasks: Iterable[Arguments]) -> Iterator[Result]:
        """Run `function(*task)` for each task on any idle shard, and yield the results in task order.

        `tasks` is consumed only a few items ahead of the results. No task is still running once the iterator
        is exhausted, is closed or has raised.
        """

    @abstractmethod
    def call_shards[Result](
        self,
        function: Callable[..., Result],
        arguments_by_shard: Mapping[int, Arguments],
        *,
        warmup_key: Hashable | None = None,
    ) -> list[Result]:
        """Run `function` on one replica of each given shard. Return all results in order, or raise.

        A new replica fills its caches by replaying its shard's last call for each `warmup_key`.
        """

    @abstractmethod
    def broadcast(
        self, function: Callable[..., object], *arguments: Any, drop_warmup_key: Hashable | None = None
    ) -> None:
        """Run `function` once in each process that hosts a shard, skipping lost replicas.

        Calls recorded under `drop_warmup_key` are no longer replayed.
        """

    @abstractmethod
    def check_access(self, location: Location) -> None:
        """Raise `InvalidInput` unless every shard reads the same files at `location` as this process."""

    @abstractmethod
    def close(self) -> None:
        """Stop the shards."""
