"""A stage's figures, summed up in one pass. Only times are held, at eight bytes each."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import inf

from scoring.gates.load.config import LATENCIES, Config, is_canary
from scoring.gates.load.timeline import Timeline
from scoring.records import SUSPECT, Cause, Figures, Mark


def rank(percent: int, count: int) -> int:
    """Where a percentile stands among this many sorted values: the first with that share at or below it."""
    return -(-percent * count // 100) - 1


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    return ordered[rank(percent, len(ordered))] if ordered else None


@dataclass
class Tally:
    span: float = 0.0  # seconds from the first request to the last byte
    causes: Counter[Cause] = field(default_factory=Counter)
    marks: Counter[Mark] = field(default_factory=Counter)  # of the answered requests
    first_error: float = inf
    silent: int = 0  # answered, with no output
    uncounted: int = 0  # answered, with no count of its tokens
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


def tally(rows: Iterable[Figures], config: Config) -> Tally:
    total = Tally()
    ttfts, tpots, durations, lags = (array("d") for _ in range(4))
    most_ttft, most_tpot, most_duration = (max(config.slo.on(each).values(), default=inf) for each in LATENCIES)
    first, last = inf, -inf
    for row in rows:
        if row.cause:
            total.causes[row.cause] += 1
            if row.cause is Cause.MISSING:
                continue
        first, last = min(first, row.start), max(last, row.start + row.duration)
        lags.append(row.lag)
        if row.cause:
            total.first_error = min(total.first_error, row.start)
            continue
        total.marks[row.mark] += 1
        if row.mark and is_canary(row.position, config.canaries):
            timeline, bad = total.canaries, row.mark in SUSPECT
        else:
            timeline, bad = total.ordinary, row.ttft is None or row.mark is Mark.DEGENERATE
        (timeline.bad if bad else timeline.good).append(row.start)
        durations.append(row.duration)
        if row.completion_tokens is None:
            total.uncounted += 1
        else:
            total.output_tokens += row.completion_tokens
        if row.ttft is None:
            total.silent += 1
            continue
        ttfts.append(row.ttft)
        if (tpot := row.tpot) is not None:
            tpots.append(tpot)
        for bucket, count in row.gaps.items():
            total.gaps[bucket] += count
        if row.ttft <= most_ttft and (tpot or 0) <= most_tpot and row.duration <= most_duration:
            total.good += row.mark not in SUSPECT
    total.span, total.lags = max(last - first, 0), _sorted(lags)
    total.latencies = dict(zip(LATENCIES, map(_sorted, (ttfts, tpots, durations)), strict=True))
    return total


def combined(parts: Sequence[Tally]) -> Tally:
    if len(parts) == 1:
        return parts[0]
    return Tally(
        span=sum(each.span for each in parts),
        causes=sum((each.causes for each in parts), Counter()),
        marks=sum((each.marks for each in parts), Counter()),
        first_error=min((each.first_error for each in parts), default=inf),
        silent=sum(each.silent for each in parts),
        uncounted=sum(each.uncounted for each in parts),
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
