"""The requests around a finding, as a stored run has them."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from metrale_load.report.evidence import in_flight_with, turns_of
from metrale_load.samples.workload import Workload
from metrale_load.store.reader import StoredRun
from scoring.history import Heading
from scoring.records import Cause, Exchange, Figures, Request
from scoring.verdict import Place

_BEFORE = 16


@dataclass(frozen=True, eq=False)
class Call:
    request: Request  # its body is the one that went on the wire
    start: float = 0.0
    failed: bool = False  # in the run


@dataclass(frozen=True)
class Arrangement:
    """`before` go one after another. Then the finding's request goes, along with `beside`."""

    before: tuple[Call, ...] = ()
    beside: tuple[Call, ...] = ()
    timed: bool = False  # as far apart as in the run, instead of all at once

    @property
    def others(self) -> tuple[Call, ...]:
        return self.before + self.beside

    def without(self, calls: Sequence[Call]) -> "Arrangement":
        before, beside = (tuple(each for each in its if each not in calls) for its in (self.before, self.beside))
        return Arrangement(before, beside, self.timed)

    def delays(self, subject: Call) -> list[tuple[float, Call]]:
        """When to send each of `beside`, and last the subject."""
        calls = [*self.beside, subject]
        first = min(each.start for each in calls)
        return [(round(each.start - first, 3) if self.timed else 0.0, each) for each in calls]

    def __str__(self) -> str:
        before = f"after {_requests(self.before)}" * bool(self.before)
        beside = f"with {_requests(self.beside)} in flight{', timed as in the run' * self.timed}" * bool(self.beside)
        return " and ".join(filter(None, [before, beside])) or "alone"


def _requests(calls: Sequence[Call]) -> str:
    return f"{len(calls)} other request{'s' * (len(calls) != 1)}"


class Scene:
    def __init__(self, run: StoredRun, exchanges: Sequence[Exchange]) -> None:
        """`exchanges` are a finding's evidence."""
        self.faulty, *references = exchanges
        self.nonce = run.header.nonce
        self.lost = 0  # requests around it that were kept as figures only, and cannot be made again
        self._run = run
        self._headings = {each.id: each for each in run.headings()}
        self._makers: dict[int, Callable[[int], Request] | None] = {}
        self.heading = self._headings[self.faulty.leg]
        asked = turns_of(self.faulty.request.body)
        self.twins = [each for each in references if each.answer and turns_of(each.request.body) == asked]
        centre, leg = self.faulty.figures, self.faulty.leg
        [self.subject] = self._calls([(leg, centre)])
        [company] = in_flight_with(run.figures(leg), [centre])
        self.beside = self._calls([(leg, row) for row in company])
        self.before = self._calls(self._earlier(references))

    def arrangements(self) -> list[Arrangement]:
        """From the simplest to report, to the closest to the run. None has more in flight than the run had."""
        room = (self.heading.pace.concurrency or 0) - 1
        start = self.subject.start
        if room < 0:
            room = max(1, sum(each.start <= start for each in self.beside))
        nearest = sorted(self.beside, key=lambda each: abs(each.start - start))[:room]
        together = tuple(each for each in self.beside if each in nearest)
        timed = bool(self.beside)
        ways = [
            Arrangement(),
            Arrangement((), together),
            Arrangement((), self.beside, timed),
            Arrangement(self.before),
            Arrangement(self.before, self.beside, timed),
        ]
        return list(dict.fromkeys(ways))

    def _earlier(self, references: Sequence[Exchange]) -> list[tuple[int, Figures]]:
        """The last requests to end before it began, and those that the finding names, such as a leak's owner."""

        def counts(leg: int, row: Figures) -> bool:
            ended = row.cause is not Cause.MISSING and row.start + row.duration <= self.faulty.figures.start
            return ended and self._headings[leg].target == self.heading.target

        found: list[tuple[int, Figures]] = []
        for leg in sorted((each for each in self._headings if each <= self.heading.id), reverse=True):
            if len(found) < _BEFORE and self._headings[leg].gate == self.heading.gate:
                rows = (row for row in self._run.figures(leg) if counts(leg, row))
                found += [(leg, row) for row in heapq.nlargest(_BEFORE - len(found), rows, lambda row: row.start)]
        found += [(each.leg, each.figures) for each in references if counts(each.leg, each.figures)]
        return sorted({(leg, row.position): (leg, row) for leg, row in found}.values(), key=lambda each: each[1].start)

    def _calls(self, rows: Sequence[tuple[int, Figures]]) -> tuple[Call, ...]:
        calls = []
        for leg, row in rows:
            heading = self._headings[leg]
            if kept := self._run.exchange(Place(leg, row.position)):
                request = kept.request
            elif make := self._maker(heading):
                request = make(row.position)
            else:
                self.lost += 1
                continue
            as_sent = replace(request, body=heading.envelope.wrap(request), thinking=None)
            calls.append(Call(as_sent, row.start, row.cause is not None))
        return tuple(calls)

    def _maker(self, heading: Heading) -> Callable[[int], Request] | None:
        """A noted workload that still makes the requests which this stage kept. Another release's may not."""
        if heading.id not in self._makers:
            kept = self._run.leg(heading.id).exchanges[:16]
            noted = self._run.history(heading.gate).noted(Workload)
            makers = (replace(each, dataset=noted[0].dataset).maker(self.nonce) for each in noted)
            fitting = (its for its in makers if all(its(e.figures.position).body == e.request.body for e in kept))
            self._makers[heading.id] = next(fitting, None) if kept else None
        return self._makers[heading.id]
