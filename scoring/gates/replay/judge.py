"""From rounds to the gate's verdict."""

from collections import Counter

from scoring.gates.replay.config import TURNS, Config, NoCounts
from scoring.gates.replay.record import Record, record_of
from scoring.gates.replay.turn import FAULTS, Grade, Turn, from_cache, grade, lengths
from scoring.history import History
from scoring.records import MISSING, Exchange
from scoring.verdict import Finding, Status, Table, Verdict, named, plain_metrics
from scoring.wanted import Wanted, measured, right, said, why_unmeasured

_CONFIRM = "Read the replies with `metrale-load show`, then run it with the prefix cache off to confirm."
_MEND = "Fix the failing requests, then run it again."
_EASIER = "Use a smaller document_tokens, or a stronger model."
_REPORT = (
    "Turn the prefix cache on, and its counts: --enable-prompt-tokens-details on vLLM, --enable-cache-report on SGLang."
)


def judge(config: Config, history: History) -> Verdict:
    record = record_of(config, history)
    findings = sorted(_findings(record), key=lambda each: each.code != Grade.COLLAPSED)
    grades = Counter(record.grade(n) for n in record.planned)
    status, code, summary, step = _failed(findings) or _unmeasured(record) or _uncached(record) or _held(record, grades)
    skipped = {"tools": why} if (why := _tools_unchecked(record)) else {}
    if history.noted(NoCounts):
        summary = "The server reports no cached_tokens, so nothing could show that its cache was used."
        status, code, step, findings, skipped = Status.SKIPPED, "vacuous", _REPORT, [], {}
    if skipped and status is Status.PASS:
        summary += f" Tool calls were not checked: {why}."
    counts = [each.answer.cached_tokens if each.answer else None for each in record.openings.values()]
    known = [count for count in counts if count is not None]
    metrics = plain_metrics(
        rounds=len(record.ran),
        **{each.value: grades[each] for each in reversed(Grade)},
        min_cached_prompt_tokens=min(known) if known and len(known) == len(counts) else None,
    )
    return Verdict(status, code, summary, step, metrics, findings, _table(record), skipped)


_Ruling = tuple[Status, str, str, str]


def _failed(findings: list[Finding]) -> _Ruling | None:
    if not findings:
        return None
    first, more = findings[0], len(findings) - 1
    summary = f"The cache damaged {first.sample} {first.detail}."
    if more:
        turns = named(each.sample for each in findings)
        summary += f" {more} more {'reply was' if more == 1 else 'replies were'} damaged; the turns are {turns}."
    return Status.FAIL, first.code, summary, _CONFIRM


def _unmeasured(record: Record) -> _Ruling | None:
    for first in (turn.reference for turn in record.turns):
        if not measured(first) and first.result != MISSING:
            summary = f"The reference has no answer to {first.request.id} ({why_unmeasured(first)})."
            return Status.UNPROVEN, Grade.UNMEASURED, summary, _MEND
    if (whole := sum(all(n in turn.replays for turn in record.turns) for n in record.ran)) < len(record.planned):
        return Status.UNPROVEN, "incomplete", f"{whole} of {len(record.planned)} rounds ran.", "Run it again."
    lost = [(n, turn) for n in record.planned for turn in record.turns if turn.grade(n) is Grade.UNMEASURED]
    rounds = named(str(n) for n in record.planned if record.grade(n) is Grade.UNMEASURED)
    for n, turn in lost:
        if grade(turn.reference, replay := turn.replays[n]) is Grade.UNMEASURED:
            why = "it and its reference are both empty" if measured(replay) else why_unmeasured(replay)
            summary = f"Unmeasured rounds: {rounds}. The first is {turn.id} in round {n} ({why})."
            return Status.UNPROVEN, Grade.UNMEASURED, summary, _MEND
    for turn in record.talk:
        if failed := turn.reference_unsettled:
            summary = f"{turn.id} was wrong from the cache, and an uncached try failed ({why_unmeasured(failed)})."
            return Status.UNPROVEN, Grade.UNMEASURED, summary, _MEND
    if not any(right(turn.reference) for turn in record.talk):
        summary = "The reference got no planted fact right, so a lost one would not show."
        return Status.SKIPPED, Grade.UNMEASURED, summary, _EASIER
    if not rounds:
        return None
    # A server that went bad for good strays uncached too, and must not read as a weak model.
    still_reads = any(right(turn.replays[record.planned[-1]]) for turn in record.talk)
    turns = named(turn.id for _, turn in lost)
    summary = f"Unmeasured rounds: {rounds}. Replies to {turns} strayed, but stray without the cache too."
    if lost and still_reads:
        return Status.SKIPPED, Grade.UNMEASURED, summary, _EASIER
    return Status.UNPROVEN, Grade.UNMEASURED, summary, "Check that the server still answers well, and read its log."


def _uncached(record: Record) -> _Ruling | None:
    cold = {n: each.answer for n, each in record.openings.items() if each.answer and not from_cache(each)}
    if not cold:
        return None
    first = next(iter(cold.values()))
    told = f"{first.cached_tokens} cached tokens of {first.prompt_tokens}"
    if first.cached_tokens is None or first.prompt_tokens is None:
        told = f"no {'cached_tokens' if first.cached_tokens is None else 'prompt_tokens'}"
    summary = f"Nothing shows that the cache served these rounds: {named(map(str, cold))}. The first reported {told}."
    has_cache = any(each.answer and each.answer.cached_tokens for turn in record.talk for each in turn.replays.values())
    return Status.UNPROVEN if has_cache else Status.SKIPPED, "vacuous", summary, _REPORT


def _held(record: Record, grades: Counter[Grade]) -> _Ruling:
    opening = record.talk[0].reference.answer
    facts = sum(right(turn.reference) for turn in record.talk)
    summary = (
        f"All {len(record.planned)} rounds held from the cache, and {grades[Grade.JITTERED]} jittered. The first prompt"
        f" had {opening and opening.prompt_tokens} tokens, and the reference had {facts} of {len(TURNS)} facts right."
    )
    if cut := [turn.id for turn in record.talk if turn.reference.answer and turn.reference.answer.finish == "length"]:
        summary += f" The reference ran to its token budget in {named(cut)}, so a runaway would not show there."
    if not _tools_unchecked(record):
        summary += " The tool call held too."
    return Status.PASS, Grade.JITTERED if grades[Grade.JITTERED] else Grade.INVARIANT, summary, ""


def _tools_unchecked(record: Record) -> str:
    if record.no_tools:
        return record.no_tools
    if not record.tool or not record.tool.replays:
        return "no call was replayed"
    return "" if any(map(from_cache, record.tool.replays.values())) else "no call was reported as served from the cache"


def _findings(record: Record) -> list[Finding]:
    findings = [
        _finding(turn.grade(n), f"round {n}", turn.replays[n], turn.reference, turn)
        for n in record.planned
        for turn in record.turns
        if turn.grade(n) in FAULTS
    ]
    return findings + [
        _finding(damage, "the reference", turn.reference, turn.retries[0], turn)
        for turn in record.talk
        if (damage := turn.reference_damage)
    ]


def _finding(code: Grade, where: str, faulty: Exchange, good: Exchange, turn: Turn) -> Finding:
    assert good.answer and faulty.answer
    if code is Grade.COLLAPSED:
        usual, length, unit = lengths(good.answer, faulty.answer)
        what = f"{usual:.0f} {unit} ending in {good.answer.finish} became {length:.0f} ending in {faulty.answer.finish}"
    else:
        what = f"{good.request.told(Wanted)} was lost, and the reply was {said(faulty)}"
    held = f"; it held in {len(turn.uncached)} tries without the cache" if turn.uncached else ""
    return Finding.of(code.value, f"in {where}: {what}{held}", faulty, good)


def _table(record: Record) -> Table:
    rows = []
    for n in record.ran:
        answer = opening.answer if (opening := record.openings.get(n)) else None
        cached = "unknown" if answer is None or answer.cached_tokens is None else str(answer.cached_tokens)
        rows.append([str(n), cached, *(turn.grade(n).value for turn in record.turns)])
    return Table(["round", "cached tokens", *(turn.id for turn in record.turns)], rows)
