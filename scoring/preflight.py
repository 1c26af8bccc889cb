"""Is there a working model behind the address at all?"""

import re

from scoring.history import History
from scoring.records import Exchange, Failure
from scoring.verdict import Finding, Status, Verdict

ROLE = "preflight"
_FOUR = re.compile(r"(?<!\w)4(?!\w)", re.ASCII)


def objection(target: str, exchange: Exchange) -> Verdict | None:
    result = exchange.result
    if isinstance(result, Failure):
        step = "Check the target's key." if result.status in (401, 403) else "Check the server's log and the model."
        return Verdict(Status.UNPROVEN, ROLE, f"Target {target} did not answer the first request ({result}).", step)
    first = result.choices[0]
    if _FOUR.search(first.text) or _FOUR.search(first.reasoning):
        return None
    if result.spent_on_reasoning:
        summary = f"Target {target} spent its whole budget reasoning about 2+2, twice."
        return Verdict(Status.UNPROVEN, ROLE, summary, "Turn thinking off on the server or in extra_body.")
    detail = f"asked for 2+2, it answered {first.written[:200]!r}"
    step = "Check its weights, chat template and sampling defaults. For a base model, set preflight: false."
    findings = [Finding.of(ROLE, detail, exchange)]
    return Verdict(Status.FAIL, ROLE, f"Target {target} failed the preflight: {detail}.", step, findings=findings)


def judge(history: History) -> Verdict | None:
    """The verdict of a gate that a preflight stopped."""
    if history.ending is None or history.ending.code != ROLE or not (legs := history.select(ROLE)):
        return None
    return objection(legs[-1].heading.target, legs[-1].exchanges[0])
