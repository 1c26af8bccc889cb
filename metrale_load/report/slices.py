"""A stage's figures, gathered into slices of time in one pass."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

from scoring.records import SUSPECT, Cause, Figures

_NARROWEST = 0.125
_FEWEST = 12  # requests in an average slice: with fewer, a line shows only chance


@dataclass(slots=True)
class Slice:
    """The requests that ended between two times. `slices_of` leaves their latencies sorted."""

    start: float = 0.0
    end: float = 0.0
    requests: int = 0
    failed: int = 0
    wrong: int = 0
    uncounted: int = 0
    tokens: int = 0
    ttft: "array[float]" = field(default_factory=lambda: array("f"))
    tpot: "array[float]" = field(default_factory=lambda: array("f"))

    def absorb(self, other: "Slice") -> "Slice":
        self.requests += other.requests
        self.failed += other.failed
        self.wrong += other.wrong
        self.uncounted += other.uncounted
        self.tokens += other.tokens
        self.ttft += other.ttft
        self.tpot += other.tpot
        return self


def slices_of(rows: Iterable[Figures], start: float, most: int) -> list[Slice]:
    """A stage's length is known only at its last row, so slices double in width whenever there would be too many."""
    slices: list[Slice] = []
    width, last, busy = _NARROWEST, 0.0, 0.0
    for row in rows:
        if row.cause and row.cause is Cause.MISSING:  # looking up an enum's member is slow
            continue
        if (at := row.start + row.duration - start) < 0:
            at = 0.0
        if at >= last:
            last = at
            while at >= most * width:
                slices, width = _halved(slices), width * 2
            slices += [Slice() for _ in range(int(at / width) + 1 - len(slices))]
        its = slices[int(at / width)]
        its.requests += 1
        busy += row.duration
        if row.cause:
            its.failed += 1
            continue
        its.wrong += row.mark in SUSPECT
        its.uncounted += row.completion_tokens is None
        its.tokens += row.completion_tokens or 0
        if row.ttft is not None:
            its.ttft.append(row.ttft)
            if (tpot := row.tpot) is not None:
                its.tpot.append(tpot)
    # A reply's tokens count when it ends, so a slice shorter than a reply would show bursts that never were.
    requests = sum(each.requests for each in slices)
    while len(slices) > 1 and (requests < _FEWEST * len(slices) or width < 2 * busy / requests):
        slices, width = _halved(slices), width * 2
    if len(slices) > 1:
        slices[-2].absorb(slices.pop())  # the last is only partly covered
    for number, each in enumerate(slices):
        each.start, each.end = start + number * width, start + (number + 1) * width
        each.ttft, each.tpot = array("f", sorted(each.ttft)), array("f", sorted(each.tpot))
    if slices:
        slices[-1].end = start + max(last, 1e-6)
    return slices


def _halved(slices: list[Slice]) -> list[Slice]:
    return [one.absorb(other) for one, other in zip(slices[::2], [*slices[1::2], Slice()], strict=False)]
