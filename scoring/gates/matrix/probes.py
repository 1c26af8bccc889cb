"""What each probe's replies show."""

import ast
import math
import re
import statistics
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from scoring.gates.matrix.config import FUNCTION, Boot, Probe
from scoring.records import Exchange, Failure
from scoring.verdict import named
from scoring.wanted import Wanted, measured, right, said, why_unmeasured

NOT_PROBED = "not-probed"
_LEAST_OF_BASELINE = 0.9
_LEAST_TOKENS_TO_TIME = 8
_LONGEST_FUNCTION = 20_000
# The line that opens it, and all that is blank, indented further, or closes its parameters.
_DEFINITION = re.compile(rf"^([ \t]*)def {FUNCTION}\b.*(?:\n(?:\1[ \t)].*|[ \t\r]*$))*", re.MULTILINE)


@dataclass(frozen=True)
class Reading:
    """A probe's field in the table and, where it missed, its bar."""

    shown: str
    bar: str = ""
    detail: str = ""
    evidence: Exchange | None = None


NOT_APPLICABLE = Reading("n/a")


def identity(boot: Boot) -> Reading:
    if boot.model is None:
        return Reading("not named")
    if boot.listed is None:
        return Reading("not probed", NOT_PROBED, "the server has no /v1/models")
    if boot.model in boot.listed or f"{boot.model}:latest" in boot.listed:
        return Reading("ok")
    return Reading("wrong", "wrong-model", f"/v1/models lists {named(boot.listed) or 'nothing'}, not {boot.model}")


def coherence(exchanges: Sequence[Exchange]) -> Reading:
    wrong = [each for each in exchanges if measured(each) and not right(each)]
    shown = f"{sum(map(right, exchanges))}/{len(exchanges)}"
    if len(exchanges) - len(wrong) < min(2, len(exchanges)):
        return _missed(Probe.COHERENCE, wrong[0], shown)
    return _not_probed(Probe.COHERENCE, exchanges) or Reading(shown)


def codegen(exchanges: Sequence[Exchange]) -> Reading:
    for each in exchanges:
        if (answer := measured(each)) and not any(map(_parses, _definitions(answer.text))):
            return Reading("wrong", Probe.CODEGEN.value, f"no function {FUNCTION} that parses in {said(each)}", each)
    return _not_probed(Probe.CODEGEN, exchanges) or Reading("ok")


def _definitions(text: str) -> list[str]:
    """Backticks may be a fence that shares a line with the code, or part of a comment in it."""
    return [found[0] for form in (text, text.replace("`", "\n")) for found in _DEFINITION.finditer(form)]


def _parses(source: str) -> bool:
    """It is parsed and never run."""
    if len(source) > _LONGEST_FUNCTION:
        return False
    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(textwrap.dedent(source))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True


def tool_call(exchanges: Sequence[Exchange]) -> Reading:
    for each in exchanges:
        if isinstance(each.result, Failure) and each.result.refused:
            return NOT_APPLICABLE
        if measured(each) and not right(each):
            return _missed(Probe.TOOL_CALL, each, "wrong")
    return _not_probed(Probe.TOOL_CALL, exchanges) or Reading("ok")


def long_context(exchanges: Sequence[Exchange]) -> Reading:
    """It has no bar."""
    if not exchanges or not (answer := measured(exchanges[0])):
        return Reading("not probed")
    size = f" in {answer.prompt_tokens}" if answer.prompt_tokens else ""
    return Reading(("recalled" if right(exchanges[0]) else "lost") + size)


def tokens_per_second(exchanges: Sequence[Exchange]) -> float | None:
    """The median of the replies that can be timed. None when none can, and zero when a request failed."""
    if any(each.answer is None for each in exchanges):
        return 0
    speeds = [
        (tokens - 1) / each.figures.streaming
        for each in exchanges
        if each.answer and (tokens := each.answer.completion_tokens or 0) >= _LEAST_TOKENS_TO_TIME
        if each.figures.streaming
    ]
    if not speeds:
        return None
    return statistics.median(speeds) if all(map(math.isfinite, speeds)) else math.nan


def speed(exchanges: Sequence[Exchange], baseline: float | None) -> Reading:
    # Reasoning is timed like any other output, so a reply that holds nothing else still counts.
    if (unprobed := _not_probed(Probe.SPEED, exchanges)) and not (exchanges and all(each.answer for each in exchanges)):
        return unprobed
    if (measure := tokens_per_second(exchanges)) is None:
        counts = [each.answer.completion_tokens for each in exchanges if each.answer]
        if baseline is None or all(count is not None and count < _LEAST_TOKENS_TO_TIME for count in counts):
            return Reading("unjudged")
        return Reading("not probed", NOT_PROBED, "no reply was both counted and streamed, so its speed is unknown")
    if not 0 < measure < math.inf:
        return Reading(f"{measure:.1f}", "tps", f"the decode speed came out as {measure}", exchanges[0])
    if baseline is None:
        return Reading(f"{measure:.1f}, liveness only")
    shown, floor = f"{measure:.1f} of {baseline:.1f}", baseline * _LEAST_OF_BASELINE
    if measure >= floor or math.isclose(measure, floor):
        return Reading(shown)
    detail = f"{measure:.1f} tokens a second is {1 - measure / baseline:.1%} under the baseline of {baseline:.1f}"
    return Reading(shown, "tps", detail, exchanges[0])


def _missed(probe: Probe, exchange: Exchange, shown: str) -> Reading:
    return Reading(shown, probe.value, f"wanted {exchange.request.told(Wanted)}, got {said(exchange)}", exchange)


def _not_probed(probe: Probe, exchanges: Sequence[Exchange]) -> Reading | None:
    if not exchanges:
        return Reading("not probed", NOT_PROBED, f"the {probe} probe did not run")
    for each in exchanges:
        if not measured(each):
            return Reading("not probed", NOT_PROBED, f"the {probe} probe got no answer ({why_unmeasured(each)})", each)
    return None
