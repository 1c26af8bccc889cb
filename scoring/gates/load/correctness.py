"""Whether the replies were right: isolation's rules, and what a long run's timeline adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from scoring.canary import NEXT_STEPS, OPENING, Canaries, assess
from scoring.gates.load.config import Config, ShortOnly
from scoring.gates.load.parts import known_answers, parts_of, suspects_in
from scoring.gates.load.stage import Measured
from scoring.gates.load.timeline import Timeline, Turn
from scoring.gates.load.totals import Totals
from scoring.gates.load.wording import moment
from scoring.history import History
from scoring.records import Exchange, Mark
from scoring.suspects import right
from scoring.transcript import written
from scoring.verdict import Finding, Metric, Status, Verdict, plain_metrics

_SHOWN = 8
_TOLERATED = 0.1  # the share of wrong replies that passes without canaries


@dataclass(frozen=True)
class Correctness:
    objection: Verdict | None
    told: str  # for the summary, whatever the verdict
    metrics: list[Metric]


def correctness(config: Config, history: History, stages: Sequence[Measured], whole: Totals) -> Correctness:
    suspects, share = [each for stage in stages for each in suspects_in(stage)], config.canaries
    asked = len(whole.canaries) + whole.unchecked_canaries
    canaries = assess(history, known_answers(suspects, whole, share), asked, list(parts_of(stages, share)))
    if whole.errors and canaries.closed > canaries.sound / 2:
        canaries = replace(canaries, failures=[])  # error_rate rules on those, and enough were answered
    objection = canaries.objection()
    kind, turn = _turn(history, whole)
    if objection is None or objection.status is not Status.FAIL:
        if turn and turn.sure:
            objection = _degraded(turn, suspects)
        elif not config.canaries:
            objection = _doubt_without_canaries(canaries, whole)
    told = [f"Long canaries were left out: {each.why}." for each in history.noted(ShortOnly)]
    if not config.canaries:
        told.append("Correctness was not checked by canaries.")
    elif objection is None:
        told.insert(0, canaries.bound())
    at = None
    if objection and objection.code == "degraded":
        at, when = _when(kind, turn, stages, whole)
        objection = structs.replace(objection, summary=f"{when} {objection.summary}")
    metrics = plain_metrics(rechecked=canaries.rechecked, right_alone=len(canaries.corrupt), degraded_at_s=at)
    return Correctness(objection, " ".join(told), metrics)


def _turn(history: History, whole: Totals) -> tuple[str, Turn | None]:
    opening = Timeline()
    for each in history.exchanges(OPENING):
        if (held := right(each.request, each.result, history.nonce)) is not None:
            (opening.good if held else opening.bad).append(each.figures.start)
    turns = [
        ("canaries were wrong", Timeline.joined([opening, whole.canaries]).turn()),
        ("replies were degenerate or empty", whole.ordinary.turn()),
    ]
    return min(turns, key=lambda each: (not each[1].sure, each[1].at) if each[1] else (2, 0))


def _when(kind: str, turn: Turn | None, stages: Sequence[Measured], whole: Totals) -> tuple[float, str]:
    if turn is None:
        at = max(whole.canaries.good, default=0.0)
        return at, f"The server turned bad after {moment(at)} of the run."
    began = [each.number for each in stages if each.figures.requests and each.leg.heading.start <= turn.at]
    return turn.at, (
        f"The server turned bad {moment(turn.at)} into the run, in stage {max(began, default=1)}: from then on "
        f"{turn.bad:,} of {turn.of:,} {kind}, against {turn.bad_before:,} of {turn.of_before:,} before."
    )


def _degraded(turn: Turn, suspects: Sequence[Exchange]) -> Verdict:
    findings = [
        Finding.of("degraded", f"at {moment(each.figures.start)} it answered {written(each.answer)[:160]!r}", each)
        for each in suspects
        if each.answer and each.figures.start >= turn.at
    ]
    summary = "It stayed so to the end of the load."
    return Verdict(Status.FAIL, "degraded", summary, NEXT_STEPS["degraded"], findings=findings[:_SHOWN])


def _doubt_without_canaries(canaries: Canaries, whole: Totals) -> Verdict | None:
    """A dataset's known answers, and floods, are still checked."""
    judged = whole.checked if whole.marks[Mark.RIGHT] or whole.marks[Mark.WRONG] else whole.answered
    if whole.wrong <= _TOLERATED * judged:
        return canaries.open_question()
    summary = f"{whole.wrong:,} of {judged:,} replies were wrong or degenerate, by the model's fault or the server's."
    return Verdict(Status.UNPROVEN, "vacuous", summary, "Read them with `metrale-load show`, and turn canaries on.")
