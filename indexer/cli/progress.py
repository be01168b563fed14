"""The progress display on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from indexer.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_LINE_INTERVAL_SECONDS = 5


class ProgressDisplay:
    """Shows a bar on a terminal and periodic lines elsewhere, and one notice if kernels are compiled."""

    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._last_line_time = 0.0
        self._has_announced_compilation = False

    @contextmanager
    def show_progress(self) -> Iterator[None]:
        from indexer.numba_internals import observe_compilation

        self._last_line_time = time.monotonic()
        try:
            with observe_compilation(self._announce_compilation):
                yield
        finally:
            self.clear_bar()

    def update_progress(self, progress: Progress) -> None:
        stage, done, total = progress
        count = f"{done:,}" if total is None else f"{done:,} of {total:,}"
        if sys.stderr.isatty():
            if self._bar and self._bar.tasks[0].description != stage:
                self.clear_bar()
            self._bar = self._bar or _start_bar(stage, total)
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, count=count)
        elif done and time.monotonic() - self._last_line_time > _LINE_INTERVAL_SECONDS:
            self._last_line_time = time.monotonic()
            click.echo(f"{stage}: {count}", err=True)

    def clear_bar(self) -> None:
        """Remove the bar until the next update."""
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _announce_compilation(self) -> None:
        if not self._has_announced_compilation:
            self._has_announced_compilation = True
            print(
                "Compiling kernels for this machine. It happens once, and can take a minute.", file=sys.stderr
            )


def _start_bar(stage: str, total: int | None) -> rich.progress.Progress:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        "{task.fields[count]}",
        progress.TimeElapsedColumn(),
        console=console.Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(stage, total=total, count="")
    bar.start()
    return bar


progress_display = ProgressDisplay()
