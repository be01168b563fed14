"""Progress reporting and cooperative cancellation for long operations."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from typing import NamedTuple

from indexer.errors import Cancelled


class Progress(NamedTuple):
    stage: str
    done: int
    total: int | None


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)
_should_continue: ContextVar[Callable[[], bool] | None] = ContextVar("should_continue", default=None)


@contextmanager
def watch(
    listener: Callable[[Progress], None] | None = None, *, wanted: Callable[[], bool] | None = None
) -> Iterator[None]:
    """Within the block, send progress to `listener`, and raise `Cancelled` once `wanted()` returns false."""
    listener_token = _listener.set(listener or _listener.get())
    predicate_token = _should_continue.set(wanted or _should_continue.get())
    try:
        yield
    finally:
        _listener.reset(listener_token)
        _should_continue.reset(predicate_token)


def copy_cancellable_context(abort: threading.Event) -> Context:
    """Copy the current context, for a thread whose work is cancelled by `abort` as well as by `watch`."""
    context, should_continue = copy_context(), _should_continue.get() or (lambda: True)
    context.run(_should_continue.set, lambda: not abort.is_set() and should_continue())
    return context


def raise_if_cancelled() -> None:
    """Raise `Cancelled` if the `wanted` function of the enclosing `watch` block returns false."""
    if (should_continue := _should_continue.get()) and not should_continue():
        raise Cancelled("the request was cancelled, or its deadline passed")


def report_progress(stage: str, done: int, total: int | None = None) -> None:
    """Check for cancellation, then send the stage's progress to the listener."""
    raise_if_cancelled()
    if listener := _listener.get():
        listener(Progress(stage, done, total))


def track_progress[Item](
    stage: str, items: Iterable[Item], total: int | None = None, size: Callable[[Item], int] = lambda _: 1
) -> Iterator[Item]:
    """Yield `items`, reporting the running total of `size(item)` as progress."""
    done = 0
    report_progress(stage, done, total)
    for item in items:
        done += size(item)
        report_progress(stage, done, total)
        yield item
