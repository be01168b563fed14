"""The errors that a user can cause or has to handle."""

import importlib
from types import ModuleType


class IndexerError(Exception):
    """The base class. The message can be shown to users unchanged."""


class InvalidInput(IndexerError):
    """A graph, file, filter or option is invalid."""


class LimitExceeded(InvalidInput):
    """An input or a request exceeds a documented limit."""


class NotFound(IndexerError):
    """The graph, file, collection or version does not exist."""


class AlreadyExists(IndexerError):
    """The graph id or collection name already exists."""


class Unsupported(IndexerError):
    """The request is well formed, but this collection or installation cannot serve it."""


class Unavailable(IndexerError):
    """A server, shard or disk failed. A retry of the same request may succeed."""


class Damaged(IndexerError):
    """A stored file is missing or corrupt."""


class Denied(IndexerError):
    """The caller's token is missing, invalid or read-only."""


class Cancelled(IndexerError):
    """The caller cancelled the request, or its deadline expired."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise `Unsupported` with the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unsupported(
            f'{module} is not installed: run pip install ".[{extra}]" in a clone of graph-indexer'
        ) from error
