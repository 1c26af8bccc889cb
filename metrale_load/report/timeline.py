"""What was in flight around a faulty request, as bars."""

from collections.abc import Sequence
from dataclasses import dataclass

from metrale_load.store.reader import StoredRun
from scoring.records import SUSPECT, Exchange, Figures
from scoring.verdict import Place

_BARS = 32


@dataclass(frozen=True)
class Bar:
    """Its places are percentages of the timeline's width."""

    name: str
    kind: str  # faulty, suspect, failed or plain
    start: float
    output: float  # where its first output came
    end: float


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    others: int
    bars: list[Bar]


def timeline_of(run: StoredRun, faulty: Exchange, others: Sequence[Figures]) -> Timeline:
    """Of many neighbours, those that began nearest to it."""
    centre = faulty.figures
    nearest = sorted([centre, *others], key=lambda row: abs(row.start - centre.start))[:_BARS]
    start, end = min(row.start for row in nearest), max(row.start + row.duration for row in nearest)

    def bar(row: Figures) -> Bar:
        kept = run.exchange(Place(faulty.leg, row.position))
        kind = "faulty" if row is centre else "failed" if row.cause else "suspect" if row.mark in SUSPECT else "plain"
        offsets = 0, row.duration if row.ttft is None else row.ttft, row.duration
        places = (round(100 * (row.start + each - start) / max(end - start, 1e-6), 1) for each in offsets)
        return Bar(kept.request.id if kept else f"request {row.position}", kind, *places)

    return Timeline(start, end, len(others), [bar(row) for row in sorted(nearest, key=lambda row: row.start)])
