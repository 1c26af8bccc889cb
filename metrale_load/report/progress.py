"""How a run is going: a few lines that redraw on a terminal, one plain line now and then elsewhere."""

import math
from collections import deque
from contextlib import suppress
from datetime import timedelta
from typing import Self

from rich.live import Live as Display
from rich.text import Text

from metrale_load.live import Live
from metrale_load.report.terminal import console
from metrale_load.text import one_line
from scoring.gates.load.totals import percentile
from scoring.gates.load.wording import latency
from scoring.records import SUSPECT, Cause

_DRAW_EVERY = 1.0  # drawing holds up the event loop, which in a lone process also times the streams
_PLAIN_EVERY = 10.0
_WINDOW = 30  # seconds that rates and latencies look back, at most
_BAR = 24


class Progress:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._console = console()
        self._display = Display(console=self._console, auto_refresh=False, transient=True)
        self._drawn = self._printed = -math.inf
        self._totals: deque[tuple[float, int, int]] = deque(maxlen=_WINDOW)  # when, requests, output tokens

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._display.stop()

    def update(self) -> None:
        now, tallies = self._live.now(), self._live.tallies.values()
        if now - self._drawn < _DRAW_EVERY:
            return
        self._drawn = now
        while len(self._totals) > 1 and self._live.heading and self._totals[1][0] <= self._live.heading.start:
            self._totals.popleft()  # an earlier leg's speed is not this one's
        self._totals.append((now, sum(each.requests for each in tallies), sum(each.output_tokens for each in tallies)))
        with suppress(OSError):  # a terminal that has gone must not end the run
            if self._console.is_terminal:
                self._display.update(self._screen(), refresh=True)
            elif now - self._printed >= _PLAIN_EVERY:
                self._printed = now
                parts = [self._progress(), *(text.plain for text in self._rows().values())]
                print("; ".join(filter(None, [self._title(), *parts])), flush=True)

    def _screen(self) -> Text:
        lines = [Text(self._title(), "bold")]
        if progress := self._live.progress():
            done = int(progress[0] * _BAR)
            lines.append(
                Text.assemble("  [", ("#" * done, "cyan"), ("-" * (_BAR - done), "dim"), "] ", self._progress())
            )
        lines += [Text.assemble((f"  {name:9}", "dim"), text) for name, text in self._rows().items() if text]
        return Text("\n").join(lines)

    def _title(self) -> str:
        return f"[{_clock(self._live.now())}] {one_line(self._live.activity)}"

    def _progress(self) -> str:
        progress = self._live.progress()
        return f"{progress[0]:.0%}, about {_clock(progress[1])} left" if progress else ""

    def _rows(self) -> dict[str, Text]:
        if not self._live.heading and not self._totals[-1][1]:
            return {}
        return {"replies": self._replies(), "speed": self._speed(), "latency": self._latency(), "load": self._load()}

    def _replies(self) -> Text:
        tallies = self._live.tallies.values()
        marks = {str(mark): sum(each.marks[mark] for each in tallies) for mark in sorted(SUSPECT)}
        causes = {str(cause): sum(each.causes[cause] for each in tallies) for cause in Cause}
        requests = f"{self._totals[-1][1]:,} requests, "
        return Text.assemble(requests, _faults("suspect", marks, "bold red"), ", ", _faults("failed", causes, "yellow"))

    def _speed(self) -> Text:
        seconds, requests, tokens = (new - old for new, old in zip(self._totals[-1], self._totals[0], strict=True))
        return Text(f"{requests / seconds:,.1f} requests/s, {tokens / seconds:,.0f} tokens/s" if seconds else "")

    def _latency(self) -> Text:
        since = self._totals[0][0]
        rows = [row for row in self._live.recent if row.ttft is not None and row.start + row.duration > since]
        timings = {"TTFT": [row.ttft for row in rows], "TPOT": [row.tpot for row in rows]}
        known = {name: sorted(each for each in values if each is not None) for name, values in timings.items()}
        return Text(", ".join(f"{name} {_spread(values)}" for name, values in known.items() if values))

    def _load(self) -> Text:
        live = self._live
        text = Text(f"{live.in_flight():,} in flight")
        if live.heading and live.heading.pace.concurrency:
            text.append(f" of {live.heading.pace.concurrency:,}")
        if cpus := [load.cpu for load in live.workers.values()]:
            workers = "1 worker at" if len(cpus) == 1 else f"{len(cpus)} workers at up to"
            text.append(f", {workers} {max(cpus):.0%} CPU")
        if live.silence() > _WINDOW:
            text.append(f", no answer for {_clock(live.silence())}", "yellow")
        return text


def notice(text: str) -> None:
    """On standard output, because the command sends the master's standard error to the log."""
    with suppress(OSError):
        console().print(one_line(text))


def _faults(name: str, counts: dict[str, int], style: str) -> Text:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return Text(f"{sum(counts.values()):,} {name} ({kinds})", style) if kinds else Text(f"0 {name}")


def _spread(ordered: list[float]) -> str:
    return " ".join(f"p{percent} {latency(percentile(ordered, percent))}" for percent in (50, 99))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
