"""From stages to the gate's verdict."""

from collections.abc import Sequence

from msgspec.structs import replace

from scoring.gates.load.config import Config, Limits
from scoring.gates.load.correctness import correctness
from scoring.gates.load.metrics import goodput, metrics_of, tokens_per_s
from scoring.gates.load.stage import Measured, stages_of
from scoring.gates.load.totals import Totals, combined, percentile
from scoring.gates.load.wording import latency, moment
from scoring.history import History
from scoring.verdict import Status, Table, Verdict, worst

_HELD = Verdict(Status.PASS, "within-limits", "Every stage held its limits.")
_ALWAYS_TOLD = ("slo", "worker-lost", "driver-saturated")
_SHOWN = [(name, percent) for name in ("ttft", "tpot") for percent in (50, 99)]
_COLUMNS = [
    *("stage", "load", "requests", "errors", "wrong", "goodput/s", "tokens/s"),
    *(f"{name.upper()} p{percent}" for name, percent in _SHOWN),
    "status",
]


def judge(config: Config, history: History) -> Verdict:
    stages = stages_of(config, history)
    whole = combined([each.figures for each in stages])
    stopped = history.ending is None or bool(history.ending.code)
    by_stage = [list(each.objections(config, stopped)) for each in stages]
    objections = [each for its in by_stage for each in its]
    replies = correctness(config, history, stages, whole)
    if replies.objection:  # a wrong answer matters more than a slow one, but a stage explains what canaries lack
        objections.insert(0 if replies.objection.status is Status.FAIL else len(objections), replies.objection)
    verdict = _gravest(objections)
    firsts = {each.code: each for each in reversed(objections) if each.code in _ALWAYS_TOLD}
    told = [*firsts.values(), replies.objection if whole.answered else None]
    others = [each.summary for each in told if each and each is not verdict]
    cached = "The dataset was sent as it is, so repeats may have met a warm cache." if config.dataset else ""
    rows = [
        _row(stage, config.slo, _gravest([*its, *_blame(stage, replies.objection)]).status)
        for stage, its in zip(stages, by_stage, strict=True)
    ]
    return replace(
        verdict,
        summary=" ".join(filter(None, [verdict.summary, *others, _speed(whole), replies.told, cached])),
        metrics=metrics_of(stages, whole, config.slo) + replies.metrics,
        findings=[finding for each in objections for finding in each.findings],
        table=Table(_COLUMNS, rows),
    )


def _gravest(objections: Sequence[Verdict]) -> Verdict:
    status = worst(each.status for each in objections)
    return next((each for each in objections if each.status is status), _HELD)


def _blame(stage: Measured, objection: Verdict | None) -> list[Verdict]:
    """What is held against the replies is held against each stage that had a wrong one."""
    return [objection] if objection and stage.figures.wrong else []


def _speed(whole: Totals) -> str:
    if not whole.answered:
        return ""
    ttft, tpot = (latency(percentile(whole.latencies[name], 50)) for name in ("ttft", "tpot"))
    empty = f", and {whole.silent:,} empty ones" * bool(whole.silent)
    return (
        f"{whole.requests:,} requests took {moment(whole.span)}, with {whole.errors:,} errors and "
        f"{whole.wrong:,} wrong replies{empty}; median TTFT {ttft}, median TPOT {tpot}."
    )


def _row(stage: Measured, limits: Limits, status: Status) -> list[str]:
    figures = stage.figures
    rates = goodput(figures, limits), tokens_per_s(figures)
    return [
        *map(str, (stage.number, stage.planned.pace.load, figures.requests, figures.errors, figures.wrong)),
        *("unknown" if each is None else f"{each:.1f}" for each in rates),
        *(latency(percentile(figures.latencies[name], percent)) for name, percent in _SHOWN),
        status,
    ]
