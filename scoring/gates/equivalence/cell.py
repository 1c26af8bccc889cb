"""One lane at one concurrency: its legs, and the first rule that applies to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scoring.gates.equivalence.config import Config
from scoring.gates.equivalence.pairs import Comparison, Pair
from scoring.gates.equivalence.tolerance import CAP, Noise, Weighing
from scoring.history import Envelope, Leg
from scoring.records import MISSING, SUSPECT, Cause, Exchange, Failure
from scoring.transcript import empty, transcript
from scoring.verdict import Status

_DISTINCT = 8  # this many different requests cannot all have one honest reply


@dataclass
class Cell:
    """A leg is None where it was never sent. With `reference_concurrency`, a lane's cells share all but `async_leg`."""

    config: Config
    lane: str
    concurrency: int
    ids: list[str]
    sync_leg: Leg | None
    control_leg: Leg | None
    repeats: Sequence[Leg]  # of the control
    async_leg: Leg | None

    @property
    def name(self) -> str:
        return f"lane {self.lane} at concurrency {self.concurrency}"

    @cached_property
    def async_(self) -> Comparison:
        return self._against_sync(self.async_leg)

    @cached_property
    def control(self) -> Comparison:
        """With its repeats. A divergence on which the server failed every repeat may be luck: it is unmeasured."""
        first = self._against_sync(self.control_leg) if self.config.control else Comparison()
        again = [pair for leg in self.repeats for pair in self._against_sync(leg).pairs]
        unrepeated = {pair.id for pair in self.async_.diverged} - {pair.id for pair in again}
        failed = [name for name in self.ids if name in unrepeated and name in self._failed_repeats]
        return Comparison(first.pairs + again, list(dict.fromkeys(first.unmeasured + failed)))

    @cached_property
    def _failed_repeats(self) -> dict[str, Failure]:
        """Not those that an interruption cut off: a fault already recorded stands."""
        results = ((each.request.id, each.result) for leg in self.repeats for each in self._kept(leg))
        return {name: each for name, each in results if isinstance(each, Failure) and each.cause is not Cause.MISSING}

    @cached_property
    def weighed(self) -> Weighing:
        return Weighing(self.async_.pairs, self._envelope)

    @cached_property
    def control_weighed(self) -> Weighing:
        return Weighing(self.control.pairs, self._envelope)

    @property
    def _envelope(self) -> Envelope:
        return self.sync_leg.heading.envelope if self.sync_leg else Envelope()

    @property
    def limits(self) -> Noise:
        """A control that was not all measured might have widened them as far as they go."""
        return CAP if self.control.unmeasured else self.control_weighed.limits()

    @cached_property
    def empty_replies(self) -> int:
        return sum(empty(each.answer) for each in self._kept(self.sync_leg) if each.answer)

    @property
    def all_empty(self) -> bool:
        return 0 < self.empty_replies == sum(bool(each.answer) for each in self._kept(self.sync_leg))

    @property
    def all_alike(self) -> bool:
        replies = {repr(each.request.body): each.answer for each in self._kept(self.sync_leg) if each.answer}
        return len(replies) >= _DISTINCT and len({transcript(answer) for answer in replies.values()}) == 1

    @property
    def peak_streaming(self) -> int:
        """The most replies seen streaming at once, on the loaded server that showed fewer."""
        loaded = [self.async_leg] if self.config.reference_concurrency else [self.sync_leg, self.async_leg]
        return min(leg.peak_streaming() if leg else 0 for leg in loaded)

    def wrong(self, leg: Leg | None) -> list[str]:
        """The samples whose reply misses the answer that the dataset expects."""
        return [each.request.id for each in self._kept(leg) if each.request.expect and each.figures.mark in SUSPECT]

    def failures(self) -> dict[tuple[str, int, str], Failure]:
        """Each planned request that has no answer, under a key that is the same in cells that share it."""
        reference = self.config.reference_concurrency or self.concurrency
        planned = {("sync", reference): self.sync_leg, ("async", self.concurrency): self.async_leg}
        if self.config.control:
            planned["control", reference] = self.control_leg
        lost = self._failed_repeats.keys() & self.control.unmeasured
        found = {("repeat", reference, name): self._failed_repeats[name] for name in sorted(lost)}
        for key, leg in planned.items():
            results = {each.request.id: each.result for each in self._kept(leg)}
            for name in self.ids:
                if isinstance(result := results.get(name, MISSING), Failure):
                    found[*key, name] = result
        return found

    def ruling(self) -> tuple[Status, str]:
        if not self.sync_leg or not self.ids:
            return Status.UNPROVEN, "no-samples"
        if self.all_empty or self.all_alike:
            return Status.UNPROVEN, "vacuous"
        # A broken model also makes requests fail, and that must not hide what its other replies show.
        if self.config.tolerant and not self.weighed.blindness() and self.weighed.exceeds(self.limits):
            return Status.FAIL, "beyond-noise"
        if self.async_.unmeasured or self.control.unmeasured:
            return Status.UNPROVEN, "unmeasured"
        if objection := self._cannot_weigh() if self.config.tolerant else self._differs():
            return objection
        legs = (self.sync_leg, self.control_leg, self.async_leg)
        if any(leg and leg.peak_in_flight() < (leg.heading.pace.concurrency or 0) for leg in legs):
            return Status.UNPROVEN, "concurrency-not-reached"
        return Status.PASS, "within-noise" if self.config.tolerant else "identical"

    def _differs(self) -> tuple[Status, str] | None:
        if self.control.diverged:
            return Status.UNPROVEN, "control-diverged"
        if not self.async_.diverged:
            return None
        return Status.FAIL, "load-dependent" if self.config.asks_about_load(self.lane) else "router-dependent"

    def _cannot_weigh(self) -> tuple[Status, str] | None:
        if self.weighed.blindness() or self.weighed.oversteered(self.limits):
            return Status.UNPROVEN, "no-logprobs"
        return (Status.UNPROVEN, "control-diverged") if self.control_weighed.exceeds(CAP) else None

    def _kept(self, leg: Leg | None) -> list[Exchange]:
        ids = set(self.ids)
        return [each for each in leg.exchanges if each.request.id in ids] if leg else []

    def _against_sync(self, leg: Leg | None) -> Comparison:
        return Comparison.of(self.ids, self._kept(self.sync_leg), self._kept(leg))


def ids_of(pairs: Sequence[Pair]) -> list[str]:
    """Once each, though a repeated control may differ on a sample several times."""
    return list(dict.fromkeys(pair.id for pair in pairs))
