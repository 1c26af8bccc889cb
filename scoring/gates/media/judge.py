"""From checks to the gate's verdict."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from scoring.gates.media.blame import Ledger, is_right, is_wrong, shown_in, unmeasured
from scoring.gates.media.checks import NO_SUCH_MEDIA, Held, Ruling, refusal, rule
from scoring.gates.media.config import OPENING, VIDEO, Check, Config, Form, Omitted
from scoring.history import History
from scoring.records import Exchange, Failure
from scoring.transcript import empty
from scoring.verdict import Finding, Metric, Status, Table, Verdict, cause_metrics, named, plain_metrics

_FEATURES = {Check.RESPONSES: "responses", Check.THINKING: "thinking", Check.VIDEO_ORDER: "video"}
_CACHES = "Turn off the prefix cache and the media cache in turn, to see which one serves it."
_BATCHES = "Run it with one sequence a batch: if that passes, look at how media is placed in a batch."
_TEMPLATE = "Look at how the server and its chat template pass on media outside the last user turn."
_NEXT_STEPS = {
    Check.HETEROGENEOUS: _BATCHES,
    Check.CACHE: _CACHES,
    Check.LONG_PROMPT: "Turn off chunked prefill, and check whether the server cuts long prompts.",
    Check.HISTORY: _TEMPLATE,
    Check.TOOL_RESULT: _TEMPLATE,
    Check.PATHS: "Compare how the streamed and the blocking handler build the prompt.",
    Check.CHOICES: "Look at what the second sequence of a request inherits from the first.",
    Check.RESPONSES: "Look at how the server turns input_image into a chat message.",
    Check.THINKING: "Look at the chat template's branch for thinking.",
    Check.VIDEO_ORDER: "Look at how the server samples and orders frames.",
    Check.VIDEO_CONCURRENCY: _BATCHES,
    Check.VIDEO_HISTORY: _TEMPLATE,
}


def judge(config: Config, history: History) -> Verdict:
    exchanges = [each for each in history.exchanges() if each.request.about is not None]
    ledger = Ledger(exchanges)
    opening = history.exchanges(OPENING)
    blind = None if any(map(is_right, opening)) else _blind(opening, history.exchanges(Check.CONTROL))
    omitted = {note.check: note.why for note in history.noted(Omitted)}
    rulings: dict[Check, Ruling] = {}
    for check in config.planned:
        if legs := history.select(check):
            rulings[check] = rule(check, legs[0], ledger)
        elif check in omitted:
            rulings[check] = Ruling(Held.SKIPPED, omitted[check])
        elif blind and blind.status is Status.SKIPPED:
            rulings[check] = Ruling(Held.SKIPPED, "the model reads no image")
        else:
            rulings[check] = Ruling(Held.ERROR, "it did not run")
    skipped = {_FEATURES.get(check, check.value): why for check, why in _unchecked(rulings).items()}
    rows = [[check.value, str(len(history.exchanges(check))), each.held, each.why] for check, each in rulings.items()]
    verdict = _verdict(rulings)
    return replace(
        blind if blind and verdict.status is not Status.FAIL else verdict,
        metrics=_metrics(rulings, exchanges, history),
        findings=[
            Finding.of(_code(check), fault.why, fault.exchange, *fault.references)
            for check, ruling in rulings.items()
            for fault in ruling.faults
        ],
        table=Table(["check", "requests", "status", "detail"], rows),
        skipped=skipped,
    )


def _code(check: Check) -> str:
    return "vacuous" if check is Check.CONTROL else check.value


def _unchecked(rulings: dict[Check, Ruling]) -> dict[Check, str]:
    unplanned = {check: "it is not among the plan's checks" for check in _FEATURES if check not in rulings}
    return unplanned | {check: each.why for check, each in rulings.items() if each.held is Held.SKIPPED}


def _blind(opening: Sequence[Exchange], control: Sequence[Exchange]) -> Verdict:
    """No opening picture was read. That is a skip only where the same question in plain text is answered."""
    objection = refusal(opening, NO_SUCH_MEDIA)
    if not (opening and control):
        return Verdict(Status.UNPROVEN, "unmeasured", "No image was measured.", "Run it again, to its end.")
    if failed := [each for each in (*(() if objection else opening), *control) if unmeasured(each)]:
        summary = f"No image was read: {failed[0].request.id} {unmeasured(failed[0])}."
        return Verdict(Status.UNPROVEN, "unmeasured", summary, "Fix the failing requests, then run it again.")
    if all(each.answer and empty(each.answer) for each in control):
        summary = "No image was read, and the same question in text got an empty reply."
        return Verdict(Status.UNPROVEN, "unmeasured", summary, "Check the model and its chat template.")
    step = "If this is a vision model, check that the server loaded its vision encoder."
    if objection:
        return Verdict(Status.SKIPPED, "no-images", f"The server refuses images ({objection.detail[:160]}).", step)
    summary = f"The model read none of {len(opening)} plainly printed numbers, so it is taken to be without vision."
    return Verdict(Status.SKIPPED, "no-images", summary, step)


def _verdict(rulings: dict[Check, Ruling]) -> Verdict:
    def those(held: Held) -> list[Check]:
        return [check for check, each in rulings.items() if each.held is held and check is not Check.CONTROL]

    control = rulings[Check.CONTROL]
    if failed := those(Held.FAIL):
        ruling = rulings[first := failed[0]]
        summary = f"In {first}, {ruling.why}."
        if len(ruling.faults) > 1:
            summary += f" Also wrong: {named(each.exchange.request.id for each in ruling.faults[1:])}."
        summary += f" Other checks that failed: {named(failed[1:])}." if failed[1:] else ""
        return Verdict(Status.FAIL, first.value, summary, _NEXT_STEPS[first])
    if control.held is Held.FAIL:
        return Verdict(Status.UNPROVEN, "vacuous", f"Right answers prove nothing: {control.why}.", _CACHES)
    if errors := [check for check, each in rulings.items() if each.held is Held.ERROR]:
        summary = f"Not measured: {named(errors)}. In the first, {rulings[errors[0]].why}."
        return Verdict(Status.UNPROVEN, "unmeasured", summary, "Fix the failing requests, then run it again.")
    if not (passed := those(Held.PASS)):
        summary = f"Every check was skipped; the first since {rulings[those(Held.SKIPPED)[0]].why}."
        return Verdict(Status.UNPROVEN, "unmeasured", summary, "Choose checks that this server and model can do.")
    summary = f"Media reached the model in {len(passed)} of {len(rulings) - 1} checks, and no answer came without it."
    if lacking := [check for check in those(Held.SKIPPED) if not rulings[check].beyond]:
        summary += f" Skipped: {named('video' if set(VIDEO) <= set(lacking) and c in VIDEO else c for c in lacking)}."
    if beyond := [check for check in those(Held.SKIPPED) if rulings[check].beyond]:
        summary += f" Skipped as beyond the model: {named(beyond)}."
    return Verdict(Status.PASS, "seen", summary)


def _metrics(rulings: dict[Check, Ruling], exchanges: Sequence[Exchange], history: History) -> list[Metric]:
    held = Counter(each.held for each in rulings.values())
    asked = [each for each in exchanges if shown_in(each).form not in (Form.ALONE, Form.STRIPPED)]
    metrics = plain_metrics(
        checks=len(rulings),
        passed=held[Held.PASS],
        failed=held[Held.FAIL],
        skipped=held[Held.SKIPPED],
        errors=held[Held.ERROR],
        requests=len(exchanges),
        right_replies=sum(map(is_right, asked)),
        wrong_replies=sum(map(is_wrong, asked)),
        peak_in_flight=max((leg.peak_in_flight() for leg in history.select(Check.HETEROGENEOUS)), default=0),
    )
    metrics += cause_metrics(each.result for each in exchanges if isinstance(each.result, Failure))
    for check in Check:
        faults = len(rulings[check].faults) if check in rulings else 0
        metrics.append(Metric(f"faults_{check.replace('-', '_')}", faults, "faults", {"check": check.value}))
    return metrics
