"""Functions that tests run on actors. Processes signal each other through files."""

import os
import time
from pathlib import Path

import ray

from indexer.errors import NotFound
from indexer.formats import as_source
from indexer.formats.source import DeferredPart, Source
from indexer.progress import raise_if_cancelled

_cache = set()


def get_node_and_pid():
    return ray.get_runtime_context().get_node_id(), os.getpid()


def get_thread_counts():
    import numba
    import pyarrow
    import threadpoolctl

    pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return {numba.config.NUMBA_NUM_THREADS, pyarrow.cpu_count(), *pools}


def block_while_file_exists(path):
    """Create a file, and block until it is deleted or the call is cancelled. Always delete it on exit."""
    Path(path).touch()
    try:
        while Path(path).exists():
            raise_if_cancelled()
            time.sleep(0.01)
    finally:
        Path(path).unlink(missing_ok=True)
    return os.getpid()


def fail_at_or_above(threshold, number):
    if number >= threshold:
        raise NotFound(f"there is no graph {number}")
    return number


def is_writable(array):
    return array.flags.writeable


def add_to_cache(value):
    _cache.add(value)


def get_cache():
    return _cache


def clear_cache():
    _cache.clear()


def exit_once(path):
    if not Path(path).exists():
        Path(path).touch()
        os._exit(1)
    return "done"


def split_into_parts(graphs, part_size=20):
    """Return graphs as a resumable source of many small parts."""
    records = list(as_source(graphs))
    parts = [
        DeferredPart(records[start : start + part_size].copy) for start in range(0, len(records), part_size)
    ]
    return Source(parts.__iter__, fingerprint=repr(list(graphs)))
