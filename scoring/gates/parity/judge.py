"""From pairs to checks, and from checks to the gate's verdict."""

from dataclasses import dataclass, field

from scoring.gates.parity import schema
from scoring.gates.parity.config import Check, Config, Planned, Role
from scoring.gates.parity.pair import Pair, State, pairs_of
from scoring.history import History, Leg
from scoring.records import Failure
from scoring.verdict import Finding, Status, Table, Verdict, named, plain_metrics, worst

_BROKEN = "schema-broken"
_NEXT_STEPS = {
    State.DIFFER.value: "Read both replies with `metrale-load show`. Look at the server's streaming parser.",
    _BROKEN: "Read the replies with `metrale-load show`. Look at the server's structured-output backend.",
    State.UNSTABLE.value: "Run it again on a server that has no other traffic.",
    State.UNMEASURED.value: "Fix the failing requests, then run it again.",
    "vacuous": "Check the model and its chat template.",
}


@dataclass(frozen=True)
class _Ruling:
    status: Status
    code: str
    detail: str = ""
    findings: list[Finding] = field(default_factory=list)


def judge(config: Config, history: History) -> Verdict:
    pairs = pairs_of(history.exchanges(Role.PAIRS))
    planned, loaded = history.noted(Planned), history.select(Role.SCHEMA)
    rulings = {check: _of_pairs([each for each in pairs if each.case.check is check], bool(planned)) for check in Check}
    rulings[Check.SCHEMA] = _of_schema(config, rulings[Check.SCHEMA], pairs, loaded)
    if (text := rulings[Check.TEXT]).status is Status.SKIPPED:
        rulings[Check.TEXT] = _Ruling(Status.UNPROVEN, "vacuous", text.detail)
    skipped = {check.value: each.detail for check, each in rulings.items() if each.status is Status.SKIPPED}
    findings = [finding for each in rulings.values() for finding in each.findings]
    states = [pair.state()[0] for pair in pairs]
    metrics = plain_metrics(
        pairs=len(pairs),
        agreed=states.count(State.AGREE),
        paths_differ=states.count(State.DIFFER),
        unstable=states.count(State.UNSTABLE),
        unmeasured=states.count(State.UNMEASURED) + states.count(State.UNCONFIRMED),
        harmless_differences=sum(bool(pair.remark()) for pair in pairs),
        schema_replies=sum(len(schema.ended(leg.exchanges)) for leg in loaded),
        schema_broken=sum(finding.code == _BROKEN for finding in findings),
        skipped_checks=len(skipped),
    )
    status = worst(each.status for each in rulings.values())
    if status is Status.PASS:
        code, summary = "paths-agree", _passed(rulings, states.count(State.AGREE), planned[-1].warm)
    else:
        checks = [check for check, each in rulings.items() if each.status is status]
        code, summary = rulings[checks[0]].code, f"Check {checks[0]}: {rulings[checks[0]].detail}."
        summary += f" The status is the same for {named(checks[1:])}." if checks[1:] else ""
    rows = [[check.value, each.status, each.detail] for check, each in rulings.items()]
    table = Table(["check", "status", "detail"], rows)
    return Verdict(
        status, code, summary + _asides(pairs, skipped), _NEXT_STEPS.get(code, ""), metrics, findings, table, skipped
    )


def _of_pairs(pairs: list[Pair], all_sent: bool) -> _Ruling:
    states = [(pair, *pair.state()) for pair in pairs]
    if differing := [(pair, why) for pair, state, why in states if state is State.DIFFER]:
        findings = [Finding.of(State.DIFFER.value, why, pair.streamed[0], pair.blocking[0]) for pair, why in differing]
        detail = f"the paths differ on {named(each.sample for each in findings)}, every time ({differing[0][1]})"
        return _Ruling(Status.FAIL, State.DIFFER.value, detail, findings)
    for pair, state, why in states:
        if state not in (State.AGREE, State.SKIPPED):
            code = State.UNSTABLE if state is State.UNSTABLE else State.UNMEASURED
            return _Ruling(Status.UNPROVEN, code.value, f"for {pair.case.name}, {why}")
    if not all_sent:
        return _Ruling(Status.UNPROVEN, State.UNMEASURED.value, "its requests were not all sent")
    if agreed := sum(state is State.AGREE for _, state, _ in states):
        return _Ruling(Status.PASS, State.AGREE.value, f"{agreed} of {len(pairs)} pairs exercised it, and agree")
    return _Ruling(Status.SKIPPED, State.SKIPPED.value, states[0][2] if states else "no earlier reply gave it a basis")


def _of_schema(config: Config, paired: _Ruling, pairs: list[Pair], legs: list[Leg]) -> _Ruling:
    alone = [each for pair in pairs if pair.case.check is Check.SCHEMA for each in pair.streamed + pair.blocking]
    loaded = [each for leg in legs for each in leg.exchanges]
    if not schema.heeded(alone):
        return _Ruling(Status.SKIPPED, "skipped", "the server ignores it") if paired.status is Status.PASS else paired
    if broken := schema.broken(loaded) or schema.broken(alone):
        findings = [
            Finding.of(_BROKEN, f"it ended with stop, and does not fit its schema: {each.answer.text[:160]!r}", each)
            for each in broken
            if each.answer
        ]
        when = f"at concurrency {config.concurrency}" if schema.broken(loaded) else "sent alone"
        detail = f"{len(broken)} replies {when} do not fit their schema: {named(each.sample for each in findings)}"
        return _Ruling(Status.FAIL, _BROKEN, detail, findings + paired.findings)
    if paired.status is not Status.PASS:
        return paired
    unmeasured = State.UNMEASURED.value
    if failed := [each for each in loaded if isinstance(each.result, Failure)]:
        return _Ruling(Status.UNPROVEN, unmeasured, f"{failed[0].request.id} failed ({failed[0].result})")
    if not (valid := len(schema.ended(loaded))):
        return _Ruling(Status.SKIPPED, "skipped", "no reply under load ended within its budget")
    if (peak := legs[0].peak_in_flight()) < min(2, config.concurrency):
        return _Ruling(Status.UNPROVEN, unmeasured, "its requests were never in flight together")
    return _Ruling(Status.PASS, "valid", f"the paths agree, and {valid} replies validate with {peak} in flight")


def _passed(rulings: dict[Check, _Ruling], agreed: int, warm: bool) -> str:
    checks = ", ".join(check for check, each in rulings.items() if each.status is Status.PASS)
    return (
        f"Streamed and blocking replies agree in {agreed} pairs ({checks}), with {'warm' if warm else 'cold'} caches."
    )


def _asides(pairs: list[Pair], skipped: dict[str, str]) -> str:
    told = ""
    for remark in dict.fromkeys(filter(None, (pair.remark() for pair in pairs))):
        told += f" Only {remark} differ in {named(pair.case.name for pair in pairs if pair.remark() == remark)}."
    agreed = [answer for pair in pairs for answer in pair.agreed or ()]
    if any(None in (answer.prompt_tokens, answer.completion_tokens) for answer in agreed):
        told += " Token counts were not compared where a path reports none."
    return told + (f" Skipped: {named(skipped)}." if skipped else "")
