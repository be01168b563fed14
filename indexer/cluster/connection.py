"""The connection to Ray. A process can have only one, so its executors share it."""

import logging
import os
import shlex
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from indexer.cluster.local_ray import run_local_ray
from indexer.cluster.ray_internals import disable_implicit_behaviour, has_local_node, reload_auth_token
from indexer.errors import InvalidInput, Unavailable, Unsupported

LOCAL, AUTO = "local", "auto"


class _SharedConnection:
    """A reference-counted connection. One that the application opened itself is never closed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reference_count = 0
        self._address: str | None = None
        self._resources = ExitStack()

    @contextmanager
    def acquire(self, address: str) -> Iterator[None]:
        with self._lock:
            if not ray.is_initialized():
                self._resources.enter_context(
                    _connect_local() if address == LOCAL else _connect_cluster(address)
                )
                self._address = address
            elif address not in (AUTO, self._address) and (self._address or address == LOCAL):
                raise Unsupported(
                    f"this process is connected to another Ray, so it cannot use {address!r}: "
                    f'pass ray="{AUTO}" to use that one, or shut it down first'
                )
            self._reference_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._reference_count -= 1
                if not self._reference_count:
                    self._address = None
                    self._resources.close()


acquire_connection = _SharedConnection().acquire


@contextmanager
def _connect_local() -> Iterator[None]:
    runtime_env = {
        "env_vars": {"HOME": str(Path.home())},  # it holds the user's storage settings and compiled kernels
        "py_executable": shlex.quote(sys.executable),  # Ray passes the path to a shell without quoting it
    }
    with run_local_ray() as (address, credentials), _connect_driver(address, credentials, runtime_env):
        yield


@contextmanager
def _connect_cluster(address: str) -> Iterator[None]:
    if address != AUTO:
        _check_reachable(address)
    if not has_local_node():  # `ray.init` would retry for a long time, and its error would not name the cause
        raise Unavailable(
            "this machine is not a node of a Ray cluster: join it with "
            "`ray start --address HEAD:PORT --num-cpus 0`, or use `ray job submit`"
        )
    with _connect_driver(address, {}, None):
        yield


def _check_reachable(address: str) -> None:
    """Fail fast: `ray.init` retries a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65_535:
        raise InvalidInput(f'ray must be "{LOCAL}", "{AUTO}" or the head node\'s host:port, not {address!r}')
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise Unavailable(f"cannot reach Ray at {address}: {error.strerror or error}") from error


@contextmanager
def _connect_driver(
    address: str, credentials: dict[str, str], runtime_env: dict[str, Any] | None
) -> Iterator[None]:
    with disable_implicit_behaviour(), ExitStack() as cleanup:
        cleanup.callback(reload_auth_token)
        cleanup.callback(ray.shutdown)
        with _preserve_process_state():
            os.environ.update(credentials)
            reload_auth_token()
            try:
                ray.init(address, runtime_env=runtime_env, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, RuntimeError, ValueError, RayError) as error:
                raise Unavailable(f"cannot connect to Ray at {address}: {error}") from error
        yield


@contextmanager
def _preserve_process_state() -> Iterator[None]:
    """Restore the environment and the SIGTERM handler, both of which `ray.init` changes."""
    environment, sigterm_handler = dict(os.environ), signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        if sigterm_handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, sigterm_handler)
