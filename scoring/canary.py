"""The rules that `isolation` and `load` share. They judge the legs that `metrale_load.gates.recheck` sends.

canaries = assess(history, part, asked)
if objection := canaries.objection():  # leak, corrupt-under-load, degraded; or unmeasured, too-few, vacuous
    ...
else:
    summary = canaries.bound()
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scoring.chance import at_least, upper_bound
from scoring.codes import codes_in
from scoring.history import History
from scoring.marks import foreign_codes
from scoring.records import Exchange, Failure
from scoring.suspects import FALSE_FAIL, TRIES, Part, Retrials, Suspects, right
from scoring.transcript import written
from scoring.verdict import Finding, Metric, Place, Status, Verdict, named, plain_metrics

OPENING, RECHECK, CLOSING = "opening", "recheck", "closing"
"""The roles of the legs that are sent alone."""

_FEWEST_DEGRADED = 3
_UNRELIABLE = 0.1  # with a larger share of wrong replies, a fault could hide among the model's own
_MOST_FINDINGS = 50
NEXT_STEPS = {
    "leak": "Read the replies with `metrale-load show`, then try the server without its prefix cache or batching.",
    "corrupt-under-load": "Shrink it with `metrale-load repro`, or try the server without its prefix cache.",
    "degraded": "Read the server's log from when it turned, and see whether a restart cures it.",
    "unmeasured": "Fix the failing requests, then run it again.",
    "too-few": "Run it again with more requests.",
    "vacuous": "Check the model and its chat template, or use a stronger model.",
}


@dataclass(frozen=True)
class Canaries:
    parts: list[tuple[Part, Suspects]]  # the whole first. Sound parts must not outweigh a faulty one.
    asked: int  # requests under load whose reply should have been one to check
    rechecked: int
    undecided: list[Exchange]
    leaks: list[Finding]
    corrupt: list[Finding]  # wrong under load, and right in every try alone
    degraded: list[Finding]  # right at the start, and wrong at the end
    opened: int  # opening canaries that gave a reply to judge
    sound: int  # those that were right
    closed: int  # those of them that gave a reply to judge at the end
    failures: list[Failure]  # of the requests that were sent alone

    @property
    def tally(self) -> Suspects:
        """Of the whole."""
        return self.parts[0][1]

    def objection(self) -> Verdict | None:
        """A fail, else what leaves the canaries unproven, else None. It has `metrics()` and its findings."""
        if fault := self._fault():
            code, summary, findings = fault
            return Verdict(Status.FAIL, code, summary, NEXT_STEPS[code], self.metrics(), findings[:_MOST_FINDINGS])
        return self._unproven(self._doubt())

    def open_question(self) -> Verdict | None:
        """What the suspects alone leave unproven."""
        return self._unproven(self._unmeasured_suspects() or self._too_few())

    def _unproven(self, doubt: tuple[str, str] | None) -> Verdict | None:
        return doubt and Verdict(Status.UNPROVEN, *doubt, NEXT_STEPS[doubt[0]], self.metrics())

    def bound(self) -> str:
        """What a pass has shown, as sentences."""
        tally = self.tally
        percent = 100 * upper_bound(tally.estimate, tally.checked)
        step = 10 ** (math.floor(math.log10(percent)) - 1)
        told = (
            f"No reply held another request's code. {tally.estimate} of {tally.checked} checked replies were wrong only"
            f" under load, so under {math.ceil(percent / step) * step:.3g}% are, at 95% confidence."
        )
        if tally.estimate:
            told += " Rounding can explain that many."
        if own := tally.wrong - tally.estimate:
            told += f" The model got {own} more wrong, which it gets wrong alone too."
        if self.degraded:
            told += f" {len(self.degraded)} of the {self.sound} opening canaries turned wrong, too few to fail."
        return told

    def metrics(self) -> list[Metric]:
        tally = self.tally
        return plain_metrics(
            checked_replies=tally.checked,
            wrong_replies=tally.wrong,
            leaks=len(self.leaks),
            rechecked=tally.retried,
            right_alone=tally.counted,
            degraded=len(self.degraded),
        )

    def _fault(self) -> tuple[str, str, list[Finding]] | None:
        if found := self.leaks:
            replies = "1 reply holds" if len(found) == 1 else f"{len(found)} replies hold"
            return "leak", f"{replies} another request's code: {_samples(found)}.", found
        for part, tally in self.parts:
            if tally.corrupt:
                found = self._corrupt_in(part)
                summary = (
                    f"{tally.wrong} of {tally.checked} {part.what} were wrong under load. Of {tally.retried} asked"
                    f" again alone, {tally.counted} were right all {TRIES} times: {_samples(found)}."
                )
                return "corrupt-under-load", summary, found
        if len(found := self.degraded) >= max(_FEWEST_DEGRADED, self.sound / 2):
            summary = f"{len(found)} of {self.sound} canaries that were right at the start are wrong at the end, alone"
            return "degraded", f"{summary}: {_samples(found)}.", found
        return None

    def _doubt(self) -> tuple[str, str] | None:
        tally = self.tally
        if self.failures:
            return "unmeasured", f"{len(self.failures)} canaries sent alone failed (the first with {self.failures[0]})."
        if not self.opened:
            return "unmeasured", "No opening canary gave an answer to judge."
        if not can_copy(self.sound, self.opened):
            return "vacuous", f"The model repeated only {self.sound} of {self.opened} codes, even alone."
        if not tally.checked or tally.checked < self.asked / 2:
            return "vacuous", f"Only {tally.checked} of {self.asked} canaries under load gave an answer to check."
        if doubt := self._unmeasured_suspects():
            return doubt
        if self.closed <= self.sound / 2:
            return "unmeasured", "The opening canaries were not measured again at the end."
        if doubt := self._too_few():
            return doubt
        for part, tally in self.parts:
            if part.among == 1 and at_least(tally.wrong, tally.checked, _UNRELIABLE) < FALSE_FAIL:
                summary = f"{tally.wrong} of {tally.checked} {part.what} were wrong, and they are wrong alone too"
                return "vacuous", f"{summary}, so a fault could hide among them."
        return None

    def _unmeasured_suspects(self) -> tuple[str, str] | None:
        if self.undecided:
            samples = named(each.request.id for each in self.undecided)
            return "unmeasured", f"Asked again alone, these suspects got too few answers to tell: {samples}."
        for part, tally in self.parts:
            if tally.wrong and not tally.retried and part.among == 1:
                return "unmeasured", f"{tally.wrong} {part.what} were wrong, and none was measured again alone."
        return None

    def _too_few(self) -> tuple[str, str] | None:
        for part, tally in self.parts:
            if tally.unsettled and part.among == 1:
                summary = f"{tally.counted} of {tally.checked} {part.what} were wrong only under load"
                samples = _samples(self._corrupt_in(part))
                return "too-few", f"{summary}, which is too many to pass and too few to fail: {samples}."
        return None

    def _corrupt_in(self, part: Part) -> list[Finding]:
        places = set(map(Place.of, part.suspects))
        return [each for each in self.corrupt if each.evidence[0] in places]


def can_copy(sound: int, opened: int) -> bool:
    """Whether the opening canaries show a model that can repeat a code."""
    return sound >= max(_FEWEST_DEGRADED, opened / 2)


def assess(history: History, whole: Part, asked: int, parts: Sequence[Part] = ()) -> Canaries:
    """Judge a gate's canaries, as a whole and in each of these parts. Every kept reply is searched for leaks."""
    nonce = history.nonce
    opening, tries, closing = (history.exchanges(role) for role in (OPENING, RECHECK, CLOSING))
    suspects = {Place.of(each): each for part in (whole, *parts) for each in part.suspects}
    retrials = Retrials(list(suspects.values()), tries, nonce)
    began = [(each, right(each.request, each.result, nonce)) for each in opening]
    sound = {each.request.id: each for each, held in began if held}
    ended = [(each, right(each.request, each.result, nonce)) for each in closing if each.request.id in sound]
    return Canaries(
        [(part, retrials.of(part)) for part in (whole, *parts)],
        asked,
        retrials.decided,
        retrials.undecided,
        _leaks(history),
        [_wrong("corrupt-under-load", "under load", each, alone) for each, alone in retrials.counted],
        [_wrong("degraded", "at the end", each, sound[each.request.id]) for each, held in ended if held is False],
        opened=sum(held is not None for _, held in began),
        sound=len(sound),
        closed=sum(held is not None for _, held in ended),
        failures=[each.result for each in (*opening, *tries, *closing) if isinstance(each.result, Failure)],
    )


def _leaks(history: History) -> list[Finding]:
    everything = [each for leg in history.legs for each in leg.exchanges]
    leaked = [
        (each, next(iter(codes)))
        for each in everything
        if each.answer and (codes := foreign_codes(each.request, each.answer, history.nonce))
    ]
    carried = ((each, codes_in(str(each.request.body), history.nonce)) for each in reversed(everything) if leaked)
    owners = {code: each for each, codes in carried for code in codes}
    return [
        Finding.of("leak", f"it holds {code}, the code of {owners[code].request.id}", each, owners[code])
        if code in owners
        else Finding.of("leak", f"it holds {code}, the code of another request", each)
        for each, code in leaked
    ]


def _wrong(code: str, when: str, faulty: Exchange, sound: Exchange) -> Finding:
    bad, good = (written(each.answer)[:160] if each.answer else "" for each in (faulty, sound))
    return Finding.of(code, f"{when} it answered {bad!r}, and otherwise {good!r}", faulty, sound)


def _samples(findings: list[Finding]) -> str:
    return named(finding.sample for finding in findings)
