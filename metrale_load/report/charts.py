"""The load gate's charts, as coordinates between 0 and 100 for the page to draw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from metrale_load.report.slices import Slice, slices_of
from metrale_load.store.reader import StoredRun
from scoring.gates.load.config import Role
from scoring.gates.load.totals import percentile
from scoring.verdict import Verdict

_SLICES = 240  # in all stages together
_CLOCK = ((3600, "h"), (60, "min"), (1, "s"))

Point = tuple[float, float | None]  # no value breaks the line
Tick = tuple[float, str]


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[str, list[list[str]]]  # by name: unbroken runs of "x y"
    x_ticks: list[Tick]
    y_ticks: list[Tick]  # from the top
    borders: list[float]  # where stages begin


def over_time(run: StoredRun) -> list[Chart]:
    headings = [each for each in run.headings() if each.gate == "load" and each.role == Role.STAGE]
    stages = [slices_of(run.figures(each.id), each.start, max(4, _SLICES // len(headings))) for each in headings]
    if not (stages := [each for each in stages if each]):
        return []
    first, last = stages[0][0].start, max(each[-1].end for each in stages)
    size, unit = next((each for each in _CLOCK if last >= 3 * each[0]), _CLOCK[-1])

    def across(seconds: float) -> float:
        return round(100 * (seconds - first) / (last - first), 2)

    def points(value: Callable[[Slice], float | None]) -> list[Point]:
        gap: Point = (0, None)
        return [p for its in stages for p in (*((across((s.start + s.end) / 2), value(s)) for s in its), gap)]

    def latency(name: str) -> dict[str, list[Point]]:
        def ms(its: Slice, percent: int) -> float | None:
            seconds = percentile(getattr(its, name), percent)
            return None if seconds is None else 1000 * seconds

        return {"p50": points(lambda its: ms(its, 50)), "p99": points(lambda its: ms(its, 99))}

    def rate(name: str) -> list[Point]:
        return points(lambda s: None if name == "tokens" and s.uncounted else getattr(s, name) / (s.end - s.start))

    step = _step((last - first) / size)
    marks = (n * step for n in range(math.ceil(first / size / step), int(last / size / step) + 1))
    ticks = [(across(each * size), f"{each:g} {unit}") for each in marks]
    troubles = [name for name in ("failed", "wrong") if any(getattr(s, name) for its in stages for s in its)]
    series = {
        "Time to first token, ms": latency("ttft"),
        "Time per output token, ms": latency("tpot"),
        "Output tokens a second": {"tokens": rate("tokens")},
        "Requests a second": {"all": rate("requests")} | {name: rate(name) for name in troubles},
    }
    return _charts(series, ticks, [across(its[0].start) for its in stages[1:]])


def by_stage(verdict: Verdict) -> list[Chart]:
    """From the verdict's own metrics, so that they agree with its table."""
    values = {(each.family, each.labels["stage"]): each.value for each in verdict.metrics if "stage" in each.labels}
    if len(stages := list(dict.fromkeys(stage for _, stage in values))) < 2:
        return []
    places = [(100 * (n + 0.5) / len(stages), stage) for n, stage in enumerate(stages)]

    def points(name: str, scale: int = 1) -> list[Point]:
        found = [(x, values.get((f"stage_{name}", stage))) for x, stage in places]
        return [(x, None if value is None else value * scale) for x, value in found]

    series = {
        "Time to first token, ms": {each: points(f"ttft_{each}_s", 1000) for each in ("p50", "p99")},
        "Time per output token, ms": {each: points(f"tpot_{each}_s", 1000) for each in ("p50", "p99")},
        "Output tokens a second": {"tokens": points("output_tokens_per_s")},
        "Requests a second": {"all": points("requests_per_s"), "correct goodput": points("correct_goodput_per_s")},
    }
    return _charts(series, [(x, f"stage {stage}") for x, stage in places[:: math.ceil(len(places) / 6)]], [])


def _charts(series: dict[str, dict[str, list[Point]]], ticks: list[Tick], borders: list[float]) -> list[Chart]:
    charts = []
    for title, lines in series.items():
        if values := [y for points in lines.values() for _, y in points if y is not None]:
            step = _step(max(values) or 1)
            steps = int(max(values) / step) + 1
            y_ticks = [(100 - 100 * n / steps, f"{n * step:,g}") for n in range(steps + 1)]
            runs = {name: _runs(points, steps * step) for name, points in lines.items()}
            charts.append(Chart(title, runs, ticks, y_ticks, borders))
    return charts


def _runs(points: Sequence[Point], top: float) -> list[list[str]]:
    runs = [list(run) for known, run in groupby(points, lambda point: point[1] is not None) if known]
    return [[f"{x:g} {100 - 100 * (y or 0) / top:.2f}" for x, y in run] for run in runs]


def _step(span: float) -> float:
    """A round distance between ticks, of which about four cover the span."""
    power = 10.0 ** math.floor(math.log10(span / 4))
    return next(power * each for each in (1, 2, 5, 10) if span / (power * each) <= 5)
