"""A stage's figures, summed up in one pass. Only times are held, at eight bytes each."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from math import inf

from scoring.gates.load.config import LATENCIES, Config, Limits
from scoring.gates.load.schedule import is_canary, is_flood
from scoring.gates.load.timeline import Timeline
from scoring.records import GAP_BOUNDS, SUSPECT, Cause, Figures, Mark

_BATCH = 1000  # rows are read a column at a time, for speed


def rank(percent: int, count: int) -> int:
    """Where a percentile stands among this many sorted values: the first with that share at or below it."""
    return -(-percent * count // 100) - 1


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    return ordered[rank(percent, len(ordered))] if ordered else None


@dataclass
class Totals:
    span: float = 0.0  # seconds from the first request to the last byte
    causes: Counter[Cause] = field(default_factory=Counter)
    marks: Counter[Mark] = field(default_factory=Counter)  # of the answered requests
    first_error: float = inf
    silent: int = 0  # answered, with no output
    uncounted: int = 0  # answered, with no count of its tokens
    unchecked_canaries: int = 0
    floods: int = 0
    good: int = 0
    output_tokens: int = 0
    gaps: Counter[int] = field(default_factory=Counter)
    latencies: dict[str, Sequence[float]] = field(default_factory=lambda: dict.fromkeys(LATENCIES, ()))  # sorted
    lags: Sequence[float] = ()  # sorted
    canaries: Timeline = field(default_factory=Timeline)  # bad when wrong
    ordinary: Timeline = field(default_factory=Timeline)  # bad when degenerate or empty

    @property
    def answered(self) -> int:
        return self.marks.total()

    @property
    def errors(self) -> int:
        return self.causes.total() - self.missing

    @property
    def missing(self) -> int:
        return self.causes[Cause.MISSING]

    @property
    def requests(self) -> int:
        """Those whose outcome is known."""
        return self.answered + self.errors

    @property
    def checked(self) -> int:
        return self.answered - self.marks[Mark.UNCHECKED]

    @property
    def wrong(self) -> int:
        return sum(self.marks[each] for each in SUSPECT)


def totals_of(figures: Iterable[Figures], config: Config) -> Totals:
    total, stream = Totals(), iter(figures)
    ttfts, tpots, durations, lags = (array("d") for _ in range(4))
    first, last = inf, -inf
    while rows := list(islice(stream, _BATCH)):
        if failed := [row for row in rows if row.cause]:
            total.causes.update(row.cause for row in failed if row.cause)
            failed = [row for row in failed if row.cause is not Cause.MISSING]
            total.first_error = min([total.first_error, *[row.start for row in failed]])
        answered = [row for row in rows if not row.cause]
        sent = answered + failed
        first = min([first, *[row.start for row in sent]])
        last = max([last, *[row.start + row.duration for row in sent]])
        lags.fromlist([row.lag for row in sent])
        durations.fromlist([row.duration for row in answered])
        ttfts.fromlist([row.ttft for row in answered if row.ttft is not None])
        tpots.fromlist([tpot for row in answered if (tpot := row.tpot) is not None])
        _count(total, answered, config.slo)
        _place(total, answered, config.canaries)
    total.span, total.silent, total.lags = max(last - first, 0), len(durations) - len(ttfts), _sorted(lags)
    total.latencies = dict(zip(LATENCIES, map(_sorted, (ttfts, tpots, durations)), strict=True))
    return total


def _count(total: Totals, answered: list[Figures], limits: Limits) -> None:
    total.marks.update([row.mark for row in answered])
    counts = [row.completion_tokens for row in answered]
    total.uncounted += counts.count(None)
    total.output_tokens += sum(filter(None, counts))
    good = [row for row in answered if row.ttft is not None and row.mark not in SUSPECT]
    for name in LATENCIES:
        if loosest := max(limits.on(name).values(), default=0):
            good = [row for row in good if (getattr(row, name) or 0) <= loosest]
    total.good += len(good)
    gaps = [0] * (len(GAP_BOUNDS) + 1)
    for row in answered:
        for bucket, count in row.gaps.items():
            gaps[bucket] += count
    total.gaps.update(dict(enumerate(gaps)))


def _place(total: Totals, answered: list[Figures], share: float) -> None:
    """On the timelines."""
    for row in answered:
        if (canary := share and is_canary(row.position, share)) and row.mark:
            timeline, bad = total.canaries, row.mark in SUSPECT
        else:
            flood = bool(row.mark) and is_flood(row, share)
            total.floods += flood
            total.unchecked_canaries += bool(canary)
            timeline, bad = total.ordinary, row.ttft is None or flood
        (timeline.bad if bad else timeline.good).append(row.start)


def combined(parts: Sequence[Totals]) -> Totals:
    if len(parts) == 1:
        return parts[0]
    return Totals(
        span=sum(each.span for each in parts),
        causes=sum((each.causes for each in parts), Counter()),
        marks=sum((each.marks for each in parts), Counter()),
        first_error=min((each.first_error for each in parts), default=inf),
        silent=sum(each.silent for each in parts),
        uncounted=sum(each.uncounted for each in parts),
        unchecked_canaries=sum(each.unchecked_canaries for each in parts),
        floods=sum(each.floods for each in parts),
        good=sum(each.good for each in parts),
        output_tokens=sum(each.output_tokens for each in parts),
        gaps=sum((each.gaps for each in parts), Counter()),
        latencies={name: _sorted(chain(*(each.latencies[name] for each in parts))) for name in LATENCIES},
        lags=_sorted(chain(*(each.lags for each in parts))),
        canaries=Timeline.joined(each.canaries for each in parts),
        ordinary=Timeline.joined(each.ordinary for each in parts),
    )


def _sorted(values: Iterable[float]) -> Sequence[float]:
    return array("d", sorted(values))
