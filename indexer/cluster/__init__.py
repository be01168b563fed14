"""Executors, which run functions on threads or on Ray actors."""

from indexer.cluster.executor import Executor
from indexer.cluster.threads import ThreadExecutor
from indexer.errors import InvalidInput

MAX_SHARDS = 4_096


def start_executor(
    ray: str | None = None, shards: int | None = None, replicas: int = 1, *, preloaded_module: str = __name__
) -> Executor:
    """Start shards on threads (`ray=None`), on a new Ray instance (`"local"`), or on an existing cluster.

    An actor imports `preloaded_module` before it takes calls, so that no call waits for the import.
    """
    if shards is not None and not 1 <= shards <= MAX_SHARDS:
        raise InvalidInput(f"shards must be from 1 to {MAX_SHARDS:,}, not {shards}")
    if replicas < 1 or (replicas > 1 and ray is None):
        raise InvalidInput(f"replicas must be 1, or more on Ray, not {replicas}")
    if ray is None:
        return ThreadExecutor(shards)
    from indexer.cluster.actors import RayExecutor

    return RayExecutor(ray, shards, replicas, preloaded_module)
