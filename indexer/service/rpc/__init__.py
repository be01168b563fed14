"""One module per operation, with its client function, its server handler and the codec that they share.

A handler takes a call's first request and its `ServerCall`. It returns the response or, for a streaming RPC,
yields the responses. The server imports every module of this package, so a new one needs no registration
beyond `@register_handler`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple


class Handler(NamedTuple):
    function: Callable[..., Any]
    is_write: bool
    """Whether the RPC requires the read-write token."""


_handlers: dict[str, Handler] = {}


def register_handler[Function: Callable[..., Any]](
    method_name: str, *, is_write: bool
) -> Callable[[Function], Function]:
    """Register the decorated function as the handler of the proto's method `method_name`."""

    def register_function(function: Function) -> Function:
        _handlers[method_name] = Handler(function, is_write)
        return function

    return register_function


def load_handlers() -> dict[str, Handler]:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return _handlers
