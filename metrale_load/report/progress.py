"""How far a run has come: one line that redraws on a terminal, a plain line now and then elsewhere."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Self

from rich.live import Live as Display
from rich.text import Text

from metrale_load.live import Live
from metrale_load.report.terminal import console
from metrale_load.text import one_line
from scoring.history import Heading
from scoring.records import SUSPECT, Figures

_PLAIN_EVERY = 10.0


class Progress:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._console = console()
        self._display = Display(console=self._console, auto_refresh=False, transient=True)
        self._printed = -_PLAIN_EVERY
        self._requests = self._failed = self._wrong = 0
        live.listeners.append(self._count)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._display.stop()

    def update(self) -> None:
        with suppress(OSError):  # a terminal that has gone must not end the run
            if self._console.is_terminal:
                self._display.update(Text(self._line()), refresh=True)
            elif self._live.now() - self._printed >= _PLAIN_EVERY:
                self._printed = self._live.now()
                print(self._line(), flush=True)

    def _count(self, _heading: Heading, rows: Sequence[Figures]) -> None:
        self._requests += len(rows)
        self._failed += sum([row.cause is not None for row in rows])
        self._wrong += sum([row.mark in SUSPECT for row in rows])

    def _line(self) -> str:
        line = f"[{_clock(self._live.now())}] {one_line(self._live.activity)}"
        if self._requests:
            line += f": {self._requests:,} requests, {self._failed:,} failed, {self._wrong:,} suspect"
        if progress := self._live.progress():
            line += f"; {progress[0]:.0%}, about {_clock(progress[1])} left"
        return line


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
