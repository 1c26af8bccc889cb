"""The rules that hold for every gate, on top of its own judge."""

from collections.abc import Collection

from msgspec.structs import replace

from scoring import preflight
from scoring.gates import judge_of
from scoring.history import INTERRUPTED, Ending, History
from scoring.settings import Settings
from scoring.verdict import Status, Verdict

FEATURES = {
    "tools": ("isolation", "parity", "replay", "matrix"),
    "thinking": ("isolation", "media"),
    "schema": ("parity",),
    "n": ("parity",),
    "video": ("media",),
    "responses": ("media",),
    "prompt-cut": ("isolation",),
}
"""What a plan may require beside its gates, and the gates that check it or name it in `Verdict.skipped`."""
_DIED = Ending(INTERRUPTED, "The run stopped before this gate ended.")


def score(
    gate: str, config: Settings, history: History, *, skippable: bool = False, require: Collection[str] = ()
) -> Verdict:
    verdict = judge_of(gate).judge(config, history)
    if verdict.status is Status.FAIL:
        return verdict
    if objection := preflight.judge(history):
        return replace(objection, metrics=verdict.metrics)
    if (ending := history.ending or _DIED).code:
        return _cut_short(verdict, ending, began=bool(history.legs))
    if verdict.status is Status.SKIPPED and (not skippable or gate in require):
        return replace(verdict, status=Status.UNPROVEN)
    lacking = [f"{feature} ({why})" for feature, why in verdict.skipped.items() if feature in require]
    if lacking and verdict.status is not Status.UNPROVEN:
        summary = f"Required, but not checked: {'; '.join(lacking)}."
        step = "Turn that on in the server, or stop requiring it."
        return replace(verdict, status=Status.UNPROVEN, code="required", summary=summary, next_step=step)
    return verdict


def _cut_short(verdict: Verdict, ending: Ending, began: bool) -> Verdict:
    if ending.code != INTERRUPTED:
        return replace(verdict, status=Status.UNPROVEN, code=ending.code, summary=ending.reason, next_step="")
    told_why = began and verdict.status is Status.UNPROVEN
    return replace(
        verdict,
        status=Status.UNPROVEN,
        code=verdict.code if told_why else INTERRUPTED,
        summary=f"{ending.reason} {verdict.summary}" if began else ending.reason,
        next_step="Run it again, to its end.",
    )
