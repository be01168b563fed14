"""Every use of Ray's private API. pyproject.toml bounds Ray's version to the tested minor release."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ray._private import auto_init_hook, ray_constants, services, worker
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

# Ray reads these flags from the environment at import, which the application may have done already.
_IMPLICIT_BEHAVIOUR_FLAGS = (
    (auto_init_hook, "enable_auto_connect"),  # a call after shutdown would start an unauthenticated Ray
    (ray_constants, "ENABLE_RAY_CLUSTER"),  # Ray would connect to an external address to learn its own IP
    (ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV"),  # under `uv run`, it would upload the working directory
    (worker, "_worker_logs_enabled"),  # it would print notices of lost nodes to standard output
)


@contextmanager
def disable_implicit_behaviour() -> Iterator[None]:
    with ExitStack() as cleanup:
        for module, flag in _IMPLICIT_BEHAVIOUR_FLAGS:
            cleanup.callback(setattr, module, flag, getattr(module, flag))
            setattr(module, flag, False)
        yield


def has_local_node() -> bool:
    """Return whether a Ray node is running on this machine."""
    return bool(services.find_node_ids())


def reload_auth_token() -> None:
    """Make Ray read RAY_AUTH_MODE and RAY_AUTH_TOKEN again. It caches them for the life of the process."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
