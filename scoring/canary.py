"""The rules that `isolation` and `load` share. They judge the legs that `metrale_load.gates.recheck` sends.

canaries = assess(history, suspects, checked, wrong)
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
from scoring.suspects import FALSE_FAIL, TRIES, Tally, retrials, right
from scoring.transcript import written
from scoring.verdict import Finding, Metric, Status, Verdict, named, plain_metrics

OPENING, RECHECK, CLOSING = "opening", "recheck", "closing"
"""The roles of the legs that are sent alone."""

_FEWEST_DEGRADED = 3
_UNRELIABLE = 0.1  # with a larger share of wrong replies, a fault could hide among the model's own
_MOST_FINDINGS = 50
_NEXT_STEPS = {
    "leak": "Read the replies with `metrale-load show`, then try the server without its prefix cache or batching.",
    "corrupt-under-load": "Shrink it with `metrale-load repro`, or try the server without its prefix cache.",
    "degraded": "Read the server's log from when it turned, and see whether a restart cures it.",
    "unmeasured": "Fix the failing requests, then run it again.",
    "too-few": "Run it again with more requests.",
    "vacuous": "Check the model and its chat template, or use a stronger model.",
}


@dataclass(frozen=True)
class Canaries:
    tally: Tally
    leaks: list[Finding]
    corrupt: list[Finding]  # wrong under load, and right in every try alone
    degraded: list[Finding]  # right at the start, and wrong at the end
    opened: int  # opening canaries that gave a reply to judge
    sound: int  # those that were right
    closed: int  # those of them that gave a reply to judge at the end
    failures: list[Failure]  # of the requests that were sent alone

    def objection(self) -> Verdict | None:
        """A fail, else what leaves the canaries unproven, else None. It has `metrics()` and its findings."""
        if fault := self._fault():
            code, summary, findings = fault
            return Verdict(Status.FAIL, code, summary, _NEXT_STEPS[code], self.metrics(), findings[:_MOST_FINDINGS])
        if doubt := self._doubt():
            code, summary = doubt
            return Verdict(Status.UNPROVEN, code, summary, _NEXT_STEPS[code], self.metrics())
        return None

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
        tally = self.tally
        if found := self.leaks:
            replies = "1 reply holds" if len(found) == 1 else f"{len(found)} replies hold"
            return "leak", f"{replies} another request's code: {_samples(found)}.", found
        if tally.corrupt:
            summary = (
                f"{tally.wrong} of {tally.checked} checked replies were wrong under load. Of {tally.retried} asked"
                f" again alone, {tally.counted} were right all {TRIES} times: {_samples(self.corrupt)}."
            )
            return "corrupt-under-load", summary, self.corrupt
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
        if not tally.checked:
            return "vacuous", "No reply under load had a known answer to check."
        if tally.wrong and not tally.retried:
            return "unmeasured", f"{tally.wrong} replies were wrong under load, and none was measured again alone."
        if self.closed <= self.sound / 2:
            return "unmeasured", "The opening canaries were not measured again at the end."
        if tally.unsettled:
            summary = f"{tally.counted} of {tally.checked} checked replies were wrong only under load"
            return "too-few", f"{summary}, which is too many to pass and too few to fail: {_samples(self.corrupt)}."
        if at_least(tally.wrong, tally.checked, _UNRELIABLE) < FALSE_FAIL:
            summary = f"{tally.wrong} of {tally.checked} checked replies were wrong, and they are wrong alone too"
            return "vacuous", f"{summary}, so a fault could hide among them."
        return None


def can_copy(sound: int, opened: int) -> bool:
    """Whether the opening canaries show a model that can repeat a code."""
    return sound >= max(_FEWEST_DEGRADED, opened / 2)


def assess(history: History, suspects: Sequence[Exchange], checked: int, wrong: int | None = None) -> Canaries:
    """Judge a gate's canaries. Every reply in the history is searched for leaks.

    `suspects` are the exchanges under load whose mark is in SUSPECT, as far as they were kept, and `wrong` is how many
    there were in all. `checked` counts the replies under load with any mark but UNCHECKED.
    """
    nonce = history.nonce
    opening, tries, closing = (history.exchanges(role) for role in (OPENING, RECHECK, CLOSING))
    counted, excused = retrials(suspects, tries, nonce)
    began = [(each, right(each.request, each.result, nonce)) for each in opening]
    sound = {each.request.id: each for each, held in began if held}
    ended = [(each, right(each.request, each.result, nonce)) for each in closing if each.request.id in sound]
    return Canaries(
        Tally(checked, len(suspects) if wrong is None else wrong, len(counted) + len(excused), len(counted)),
        _leaks(history),
        [_wrong("corrupt-under-load", "under load", each, alone) for each, alone in counted],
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
