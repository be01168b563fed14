"""What wraps every command: progress on standard error, one-line errors and signal handling."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import indexer
from indexer.cli.options import OptionGroup
from indexer.cli.progress import progress_display
from indexer.errors import IndexerError
from indexer.progress import watch
from indexer.report.text import escape_control_characters

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> None:
        with _handle_stop_signals() as received_signals:
            try:
                with (
                    progress_display.show_progress(),
                    watch(progress_display.update_progress, wanted=lambda: not received_signals),
                ):
                    super().invoke(ctx)
                    sys.stdout.flush()
            except BrokenPipeError:
                raise  # click exits without a message.
            except (IndexerError, OSError) as error:
                lines = map(escape_control_characters, str(error).split("\n"))
                raise click.ClickException("\n".join(lines)) from error


def define_command(name: str) -> Callable[[Callable[..., None]], Command]:
    return click.command(name, Command)


@contextmanager
def connect_pinned(target: str, connect_options: OptionGroup) -> Iterator[indexer.Index]:
    """Yield a read-only index, so that all the calls of a command read one version."""
    with indexer.connect(target, **connect_options) as index:
        yield index.pin_version()


def check_save_option(save: bool, connect_options: OptionGroup) -> None:
    if save and "version" in connect_options:
        raise click.UsageError("--save writes to the latest version, so it excludes --at-version")


@contextmanager
def _handle_stop_signals() -> Iterator[list[int]]:
    """Unwind at the first signal, and let a second one kill the process. Yield the signals received."""
    received_signals: list[int] = []

    def raise_interrupt(signal_number: int, _: Any) -> None:
        received_signals.append(signal_number)
        signal.signal(signal_number, signal.SIG_DFL)
        sys.unraisablehook = lambda _: None  # The exception may be raised inside a callback from C.
        raise KeyboardInterrupt

    previous_handlers = {number: signal.signal(number, raise_interrupt) for number in _STOP_SIGNALS}
    try:
        yield received_signals
    except BaseException:  # Some libraries convert KeyboardInterrupt to their own exceptions.
        if not received_signals:
            raise
        click.echo("Stopped.", err=True)
        sys.exit(128 + received_signals[0])
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, signal.SIG_DFL if received_signals else handler)
