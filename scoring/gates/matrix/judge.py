"""From rounds to the tally and the gate's verdict."""

from scoring.gates.matrix.config import Boot, Config, Probe, Roster, Updated
from scoring.gates.matrix.probes import NOT_PROBED, Reading
from scoring.gates.matrix.round import COLUMNS, NO_RESULT, Round
from scoring.history import History
from scoring.verdict import Finding, Metric, Status, Table, Verdict, named, plain_metrics, worst

_NEXT_STEPS = {
    "below-bar": "Read the findings with `metrale-load show`, and the servers' output in the run's logs folder.",
    NO_RESULT: "Run it again, to its end.",
    NOT_PROBED: "Fix the failing requests, then run it again.",
    "no-rounds": "Check include, and the targets' skip reasons.",
    "verified": "",
}


def judge(config: Config, history: History) -> Verdict:
    roster = next(iter(history.noted(Roster)), Roster([]))
    boots = {boot.round: boot for boot in history.noted(Boot)}
    rounds = [
        Round(
            name, boots.get(name), {each: history.exchanges(each, name) for each in Probe}, roster.baselines.get(name)
        )
        for name in roster.planned
    ]
    status = worst(each.status for each in rounds)
    verified = sum(each.status is Status.PASS for each in rounds)
    code = _code(status, rounds)
    summary = f"Verified {verified} of {len(rounds)} planned rounds.{_tally(roster, rounds)}{_caveats(rounds)}"
    for update in history.noted(Updated):
        summary += f" Baseline written for {named(update.speeds) or 'no round'}."
    metrics = plain_metrics(
        planned=len(rounds), verified=verified, skipped=len(roster.skipped), excluded=len(roster.excluded)
    )
    metrics += [
        Metric(f"decode_tokens_per_s_{each.name}", each.speed, "decode_tokens_per_s", {"round": each.name})
        for each in rounds
        if each.speed is not None
    ]
    findings = [_finding(each, reading) for each in rounds for reading in each.readings if reading.bar]
    toolless = named(each.name for each in rounds if each.refuses_tools)
    skipped = {"tools": f"refused by {toolless}"} if toolless else {}
    return Verdict(status, code, summary, _NEXT_STEPS[code], metrics, findings, _table(roster, rounds), skipped)


def _code(status: Status, rounds: list[Round]) -> str:
    if not rounds:
        return "no-rounds"
    if status is Status.UNPROVEN:
        return NO_RESULT if any(NO_RESULT in each.bars for each in rounds) else NOT_PROBED
    return "verified" if status is Status.PASS else "below-bar"


def _tally(roster: Roster, rounds: list[Round]) -> str:
    told = ""
    if skips := [f"{name} ({why})" for name, why in roster.skipped.items()]:
        told += f" Skipped {len(skips)}: {named(skips, 3)}."
    if roster.excluded:
        told += f" Excluded {len(roster.excluded)}."
    if missed := [f"{each.name} ({', '.join(each.bars)})" for each in rounds if each.bars]:
        told += f" Below a bar: {'; '.join(missed)}."
    return told


def _caveats(rounds: list[Round]) -> str:
    """What a verified round does not prove."""
    verified = [each for each in rounds if each.status is Status.PASS]
    caveats = {
        "Identity is unchecked, with no model named, for": [e for e in verified if e.boot and e.boot.model is None],
        "Tools are refused by": [e for e in verified if e.refuses_tools],
        "Speed is unjudged, with no reply that could be timed, for": [e for e in verified if e.speed is None],
        "Speed is liveness only, with no baseline, for": [e for e in verified if e.speed and e.baseline is None],
    }
    return "".join(f" {what} {named(each.name for each in these)}." for what, these in caveats.items() if these)


def _finding(round: Round, reading: Reading) -> Finding:
    if reading.evidence is None:
        return Finding(reading.bar, round.name, reading.detail)
    return Finding.of(reading.bar, reading.detail, reading.evidence)


def _table(roster: Roster, rounds: list[Round]) -> Table:
    def row(name: str, readings: list[Reading], status: Status) -> list[str]:
        return [name, *(each.shown for each in readings), *[""] * (len(COLUMNS) - len(readings)), status]

    rows = [row(each.name, each.readings, each.status) for each in rounds]
    return Table(["round", *COLUMNS, "status"], rows + [row(name, [], Status.SKIPPED) for name in roster.skipped])
