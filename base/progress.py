"""How far a long run has come: a bar on a terminal, and an occasional line in the log elsewhere."""

import contextlib
import datetime
import sys
import time
from typing import TYPE_CHECKING

from bittrue.base.log import log

if TYPE_CHECKING:
    import rich.progress

_DELAY = 1.0  # seconds; a shorter run shows nothing
_LOG_EVERY = 10.0


class Progress(contextlib.ExitStack):
    def __init__(self, title: str, total: int, things: str = "samples") -> None:
        super().__init__()
        self._title, self._total, self._things = title, total, things
        self._began = self._logged = time.monotonic()
        self._bar: rich.progress.Progress | None = None

    def reached(self, done: int) -> None:
        now = time.monotonic()
        if now - self._began < _DELAY or done == self._total:
            return
        if sys.stderr and sys.stderr.isatty():
            self._bar = self._bar or self.enter_context(self._new_bar())
            self._bar.update(self._bar.task_ids[0], completed=done)
        elif self._logged == self._began or now - self._logged >= _LOG_EVERY:
            self._logged = now
            left = datetime.timedelta(seconds=round((now - self._began) * (self._total - done) / max(done, 1)))
            log.info("%s: %s of %s %s, about %s left", self._title, f"{done:,}", f"{self._total:,}", self._things, left)

    def _new_bar(self) -> "rich.progress.Progress":
        from rich import console, progress

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        bar = progress.Progress(
            "{task.description}", *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
        )
        bar.add_task(self._title, total=self._total)
        return bar
