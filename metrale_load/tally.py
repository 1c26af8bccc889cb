"""Running totals of the rows that a gate has recorded. Every row passes through here, so it is plain counting."""

from bisect import bisect_left
from collections.abc import Sequence

from scoring.canary import CLOSING, OPENING, RECHECK
from scoring.gates.load import Role
from scoring.records import GAP_BOUNDS, Cause, Figures, Mark

# These legs ask alone, to learn what the model can do. A healthy server's model misses some, so only a leak counts.
_REFERENCES = frozenset({OPENING, CLOSING, RECHECK, Role.TRIAL})


def _ladder(lowest: int, highest: int) -> tuple[float, ...]:
    """Six bounds to each power of ten."""
    steps = [float(f"{step}e{power}") for power in range(lowest, highest) for step in (1, 1.5, 2, 3, 5, 7.5)]
    return (*steps, 10.0**highest)


class Histogram:
    """`counts[n]` is of the values up to `bounds[n]` and above the bound before. The last holds the rest."""

    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.total = 0.0

    def add(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.total += value


class Tally:
    """A failed request is counted by its cause, and adds no tokens and no timings."""

    def __init__(self) -> None:
        self.requests = self.prompt_tokens = self.output_tokens = 0
        self.causes = dict.fromkeys(Cause, 0)
        self.marks = dict.fromkeys(Mark, 0)
        self.ttft = Histogram(_ladder(-3, 2))
        self.tpot = Histogram(_ladder(-3, 1))
        self.itl = Histogram(GAP_BOUNDS)
        self.duration = Histogram(_ladder(-2, 3))

    def add(self, role: str, rows: Sequence[Figures]) -> int:
        """Returns how many of them were answered."""
        self.requests += len(rows)
        answered, gaps, marked = len(rows), self.itl.counts, role not in _REFERENCES
        for row in rows:
            if row.cause is not None:
                self.causes[row.cause] += 1
                answered -= 1
                continue
            if marked or row.mark is Mark.LEAK:
                self.marks[row.mark] += 1
            self.prompt_tokens += row.prompt_tokens or 0
            self.output_tokens += row.completion_tokens or 0
            self.duration.add(row.duration)
            if row.ttft is not None:
                self.ttft.add(row.ttft)
                if (tpot := row.tpot) is not None:
                    self.tpot.add(tpot)
                self.itl.total += row.streaming  # which is the sum of its gaps
                for bucket, count in row.gaps.items():
                    gaps[bucket] += count
        return answered
