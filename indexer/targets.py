"""From a target to an index, local or remote."""

import os
from contextlib import ExitStack
from typing import Any, Literal

from indexer.cluster import start_executor
from indexer.errors import InvalidInput
from indexer.index.api import Index
from indexer.index.local import DEFAULT_STALENESS, LocalIndex
from indexer.store.location import Location
from indexer.writes.options import CollectionOptions
from indexer.writes.state import CollectionState


def connect(
    target: str | os.PathLike[str],
    *,
    create: bool | Literal["on write"] = False,
    version: int | None = None,
    ray: str | None = None,
    shards: int | None = None,
    replicas: int = 1,
    staleness: float = DEFAULT_STALENESS,
    token: str | None = None,
    **settings: Any,
) -> Index:
    """Open the collection in a directory, under an `s3://` prefix, or at `grpc://host:port[/collection]`.

    Args:
        create: Create the collection if there is none; with "on write", only at the first valid add.
        version: Show an earlier version, read-only.
        ray: "local" to start Ray, or the address of a cluster. By default, shards are threads.
        shards: How many; by default, one for each core.
        replicas: How many Ray actors serve each shard.
        staleness: How many seconds other writers' commits may take to show.
        token: For a server; by default, `INDEXER_TOKEN` from the environment.
        settings: See `CollectionOptions`. They configure a new collection, or must match an existing one.
    """
    options = CollectionOptions.from_keywords(**settings)
    if os.fspath(target).startswith(("grpc://", "grpcs://")):
        if ray or shards or replicas != 1:
            raise InvalidInput("ray, shards and replicas are set by the server")
        from indexer.service.client import RemoteIndex

        return RemoteIndex(os.fspath(target), options, create=create, version=version, token=token)
    state = CollectionState(Location.from_target(target), options, create=bool(create))
    if state.exists or create is True:
        _ = state.log
    with ExitStack() as resources:
        executor = start_executor(ray, shards, replicas, preloaded_module=LocalIndex.__module__)
        resources.callback(executor.close)
        index = LocalIndex(state, executor, version=version, staleness=staleness)
        index.resources.push(resources.pop_all())
    return index
