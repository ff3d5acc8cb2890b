"""Progress on stderr: a bar at a terminal, and a line now and then in a log."""

import sys
import time
from typing import TYPE_CHECKING, Self

from leanref.render.terminal import say

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_SECONDS = 15


class ProgressBar:
    def __init__(self, title: str) -> None:
        self._title = title
        self._bar: Progress | None = None
        self._said_at = time.monotonic()
        self._obstacle: str | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                refresh_per_second=4,
            )
            self._task = self._bar.add_task(self._title, total=None)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def note_obstacle(self, obstacle: str | None) -> None:
        """Prints why the work is waiting, unless that is the reason that it printed last."""
        if obstacle and obstacle != self._obstacle:
            say(f"waiting: {obstacle}")
        self._obstacle = obstacle

    def update(self, done: int, total: int, obstacle: str | None = None) -> None:
        self.note_obstacle(obstacle)
        if self._bar is not None:
            self._bar.update(self._task, completed=done, total=total)
        elif time.monotonic() - self._said_at >= _LINE_SECONDS:
            self._said_at = time.monotonic()
            say(f"{self._title}: {done} of {total}")
