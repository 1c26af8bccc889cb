"""One lane at one concurrency: its three legs, compared sample by sample."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from scoring.history import Leg
from scoring.records import Cause, Exchange, Failure
from scoring.transcript import empty, same, transcript
from scoring.verdict import Status

_DISTINCT = 8  # this many different requests cannot all have one honest reply


@dataclass
class Comparison:
    """A leg against the sync leg."""

    diverged: list[tuple[Exchange, Exchange]] = field(default_factory=list)  # this leg's, then sync's
    unmeasured: list[str] = field(default_factory=list)


class Cell:
    def __init__(
        self,
        lane: str,
        concurrency: int,
        planned: int,
        sync: Leg | None,
        controls: list[Leg | None],
        async_: Leg | None,
        left_out: Collection[str],
    ) -> None:
        """A leg is None where it was planned and never sent. `left_out` has the ids that both servers refuse."""
        self.lane, self.concurrency = lane, concurrency
        self._legs = [sync, *controls, async_]
        ids = [each.request.id for each in sync.exchanges] if sync else [f"#{n + 1}" for n in range(planned)]
        self.ids = [name for name in ids if name not in left_out]
        self._by_id = [{each.request.id: each for each in leg.exchanges} if leg else {} for leg in self._legs]
        self.began = sync is not None
        self.has_control = bool(controls)
        self.control = self._compare(self._by_id[1:-1])
        self.async_ = self._compare(self._by_id[-1:])
        answered = [(each.request, each.answer) for each in self._kept(self._by_id[0]) if each and each.answer]
        self.empty_replies = sum(empty(answer) for _, answer in answered)
        self.all_empty = 0 < self.empty_replies == len(answered)
        self.all_alike = (
            len({transcript(answer) for _, answer in answered}) == 1
            and len({repr(request.body) for request, _ in answered}) >= _DISTINCT
        )

    @property
    def name(self) -> str:
        return f"lane {self.lane} at concurrency {self.concurrency}"

    @property
    def peak_streaming(self) -> int:
        """The most replies seen streaming at once, on the server that showed fewer."""
        return min(leg.peak_streaming() if leg else 0 for leg in (self._legs[0], self._legs[-1]))

    def failures(self) -> list[Failure]:
        """One for each request that has no answer."""
        results = [each.result if each else Failure(Cause.MISSING) for leg in self._by_id for each in self._kept(leg)]
        return [result for result in results if isinstance(result, Failure)]

    def causes(self) -> Counter[Cause]:
        return Counter(failure.cause for failure in self.failures())

    def ruling(self) -> tuple[Status, str]:
        if not self.began or not self.ids:
            return Status.UNPROVEN, "no-samples"
        if self.all_empty or self.all_alike:
            return Status.UNPROVEN, "vacuous"
        if self.async_.unmeasured or self.control.unmeasured:
            return Status.UNPROVEN, "unmeasured"
        if self.control.diverged:
            return Status.UNPROVEN, "control-diverged"
        if self.async_.diverged:
            return Status.FAIL, "router-dependent"
        if any(leg and leg.peak_in_flight() < (leg.heading.pace.concurrency or 0) for leg in self._legs):
            return Status.UNPROVEN, "concurrency-not-reached"
        return Status.PASS, "identical"

    def _kept(self, leg: dict[str, Exchange]) -> list[Exchange | None]:
        return [leg.get(name) for name in self.ids]

    def _compare(self, legs: list[dict[str, Exchange]]) -> Comparison:
        comparison = Comparison()
        for leg in legs:
            for name, reference, other in zip(self.ids, self._kept(self._by_id[0]), self._kept(leg), strict=True):
                if not (reference and reference.answer and other and other.answer):
                    comparison.unmeasured.append(name)
                elif not same(reference.answer, other.answer):
                    comparison.diverged.append((other, reference))
        return comparison
