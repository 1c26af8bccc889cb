"""From the canaries, the long prompts and the load's shape to the gate's verdict."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from scoring.canary import assess
from scoring.gates.isolation.config import Config, Kind, Role, TooSlow
from scoring.gates.isolation.lengths import counted, cut_prompts
from scoring.history import History
from scoring.marks import checkable, mark
from scoring.records import HUNG_UP, SUSPECT, Exchange, Failure, Mark
from scoring.suspects import Part
from scoring.verdict import Status, Table, Verdict, cause_metrics, named, plain_metrics

_FEATURES = {Kind.TOOL: "tools", Kind.THINKING: "thinking"}
_UNSUPPORTED = (400, 422, 500, 501)  # llama.cpp answers 500 to a feature that it lacks
_COLUMNS = ["kind", "requests", "right", "wrong", "degenerate", "leak", "unchecked", "failed"]
_MARKS = (Mark.RIGHT, Mark.WRONG, Mark.DEGENERATE, Mark.LEAK, Mark.UNCHECKED, None)


def judge(config: Config, history: History) -> Verdict:
    load, rungs, probes = (history.exchanges(role) for role in (Role.LOAD, Role.LENGTH, Role.PROBE))
    canaries = assess(history, part_of(load, history.nonce), sum(map(_answered_canary, load)))
    cut = cut_prompts(rungs)
    failed = [(each, each.result) for each in load + rungs + probes if isinstance(each.result, Failure)]
    failed = [(each, failure) for each, failure in failed if not _excused(each, failure, rungs, probes)]
    peak = max((leg.peak_in_flight() for leg in history.select(Role.LOAD)), default=0)
    objection = canaries.objection()

    if objection and objection.status is Status.FAIL:
        verdict = objection
    elif cut:
        summary = f"Within the stated context, {cut[0].detail}: {named(each.sample for each in cut)}."
        step = "Raise the server's real context, or make it refuse what does not fit."
        verdict = Verdict(Status.FAIL, "prompt-cut", summary, step, findings=cut)
    elif failed:
        summary = f"Requests failed for {named(each.request.id for each, _ in failed)} (the first with {failed[0][1]})."
        verdict = Verdict(Status.UNPROVEN, "unmeasured", summary, "Fix the failing requests, then run it again.")
    elif objection:
        verdict = objection
    elif len(load) < config.requests:
        summary = f"Only {len(load)} of {config.requests} requests were sent."
        verdict = Verdict(Status.UNPROVEN, "unmeasured", summary, "Run it again, to its end.")
    elif peak < config.concurrency:
        summary = f"At most {peak} requests were in flight, of the {config.concurrency} planned."
        verdict = Verdict(Status.UNPROVEN, "concurrency-not-reached", summary, "Use more requests or more workers.")
    else:
        verdict = Verdict(Status.PASS, "isolated", canaries.bound() + _conditions(history, peak))

    metrics = canaries.metrics() + plain_metrics(
        requests=len(load),
        unmeasured=len(failed),
        prompts_cut=len(cut),
        hung_up=_hung_up(load),
        peak_in_flight=peak,
        longest_prompt_tokens=max((tokens for _, _, tokens in counted(rungs)), default=None),
    )
    metrics += cause_metrics(failure for _, failure in failed)
    skipped = {_FEATURES[kind]: why for kind, why in lacking(probes).items()}
    if load and len(counted(rungs)) < 3:
        skipped["prompt-cut"] = "the server states no context, or counted no long prompt"
    for each in history.noted(TooSlow):
        skipped["prompt-cut"] = f"prompts were too slow to try past {each.tokens} tokens, of {each.context}"
    return replace(verdict, metrics=metrics, table=_table(load, history.nonce), skipped=skipped)


def part_of(load: Sequence[Exchange], nonce: str) -> Part:
    marks = [_mark(each, nonce) for each in load]
    suspects = [each for each, marked in zip(load, marks, strict=True) if marked in SUSPECT]
    return Part(suspects, len(suspects), len(suspects) + marks.count(Mark.RIGHT))


def _answered_canary(each: Exchange) -> bool:
    return bool(each.answer) and checkable(each.request) and each.request.about not in (Kind.CUT, Kind.HUNG_UP)


def lacking(probes: Sequence[Exchange]) -> dict[Kind, str]:
    """The kinds of request that the probes show to be beyond the server or its model, and why."""
    reasons = {}
    for each in probes:
        kind, answer = each.request.told(Kind), each.answer
        if answer is None:
            reasons[kind] = f"the probe failed with {each.result}"
        elif kind is Kind.TOOL and not answer.choices[0].tool_calls:
            reasons[kind] = "the model made no tool call"
        elif kind is Kind.THINKING and not answer.choices[0].reasoning:
            reasons[kind] = "the model gave no reasoning"
    return reasons


def _excused(each: Exchange, failure: Failure, rungs: list[Exchange], probes: list[Exchange]) -> bool:
    """To refuse a long prompt, or a feature, is an honest answer."""
    return (each in rungs and (failure.refused or failure.status == 413)) or (
        each in probes and failure.status in _UNSUPPORTED
    )


def _mark(each: Exchange, nonce: str) -> Mark | None:
    return mark(each.request, each.answer, nonce) if each.answer else None


def _hung_up(load: Sequence[Exchange]) -> int:
    return sum(each.answer.finish == HUNG_UP for each in load if each.answer)


def _conditions(history: History, peak: int) -> str:
    """Which paths the load is known to have taken."""
    load = history.exchanges(Role.LOAD)
    streaming = max(leg.peak_streaming() for leg in history.select(Role.LOAD))
    told = f" Up to {peak} requests were in flight, and {_hung_up(load)} were hung up."
    if streaming == 1:
        told += " No two replies streamed at once, so batching may not have been exercised."
    returns = [each.answer for each in load if each.answer and each.request.about == Kind.RETURN]
    counts = [(each.cached_tokens, each.prompt_tokens) for each in returns]
    if counts and all(cached and prompt and cached > prompt / 2 for cached, prompt in counts):
        told += " Every returning conversation was still cached, so eviction may not have been exercised."
    return told


def _table(load: Sequence[Exchange], nonce: str) -> Table:
    marks: dict[Kind, Counter[Mark | None]] = {kind: Counter() for kind in Kind}
    for each in load:
        marks[each.request.told(Kind)][_mark(each, nonce)] += 1
    rows = [[kind.value, str(of.total()), *(str(of[each]) for each in _MARKS)] for kind, of in marks.items() if of]
    return Table(_COLUMNS, rows)
