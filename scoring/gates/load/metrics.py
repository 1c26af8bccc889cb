"""The gate's metrics, for the whole run and for each stage."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from scoring.gates.load import driver
from scoring.gates.load.config import LATENCIES, PERCENTILES, Limits
from scoring.gates.load.stage import Measured
from scoring.gates.load.totals import Totals, percentile, rank
from scoring.history import Effort
from scoring.records import GAP_BOUNDS, Cause, Mark
from scoring.verdict import Metric, plain_metrics


def metrics_of(stages: Sequence[Measured], whole: Totals, limits: Limits) -> list[Metric]:
    metrics = _metrics(whole, [effort for stage in stages for effort in stage.leg.efforts], limits)
    for stage in stages:
        number = str(stage.number)
        metrics += [
            Metric(f"stage{number}_{m.key}", m.value, f"stage_{m.family or m.key}", {"stage": number, **m.labels})
            for m in _metrics(stage.figures, stage.leg.efforts, limits)
        ]
    return metrics


def tokens_per_s(figures: Totals) -> float | None:
    return None if figures.uncounted else _rate(figures.output_tokens, figures)


def goodput(figures: Totals, limits: Limits) -> float | None:
    """Requests a second that met the latency limits and were not wrong."""
    return None if figures.uncounted and limits.on("tpot") else _rate(figures.good, figures)


def _metrics(figures: Totals, efforts: Sequence[Effort], limits: Limits) -> list[Metric]:
    latencies = {f"{name}_p{p}_s": percentile(figures.latencies[name], p) for name in LATENCIES for p in PERCENTILES}
    metrics = plain_metrics(
        requests=figures.requests,
        errors=figures.errors,
        error_rate=figures.errors / figures.requests if figures.requests else None,
        missing=figures.missing,
        checked_replies=figures.checked,
        wrong_replies=figures.wrong,
        leaks=figures.marks[Mark.LEAK],
        empty_replies=figures.silent,
        elapsed_s=figures.span,
        requests_per_s=_rate(figures.requests, figures),
        correct_goodput_per_s=goodput(figures, limits),
        output_tokens_per_s=tokens_per_s(figures),
        **latencies,
        itl_p50_at_most_s=_gap_bound(figures.gaps, 50),
        itl_p99_at_most_s=_gap_bound(figures.gaps, 99),
        driver_lag_p99_s=percentile(figures.lags, 99),
        workers_lost=sum(each.lost_at is not None for each in efforts),
        worker_gap_s=sum(map(driver.gap, efforts)),
    )
    causes = [each for each in Cause if each is not Cause.MISSING]
    return metrics + [
        Metric(f"errors_{each}", figures.causes[each], "errors_by_cause", {"cause": each}) for each in causes
    ]


def _rate(count: int, figures: Totals) -> float | None:
    return count / figures.span if figures.span else None


def _gap_bound(gaps: Counter[int], percent: int) -> float | None:
    """The upper bound of the bucket that holds this percentile. The last bucket has none."""
    place = rank(percent, gaps.total())
    below = accumulate(gaps[bucket] for bucket in range(len(GAP_BOUNDS)))
    return next((bound for bound, count in zip(GAP_BOUNDS, below, strict=True) if 0 <= place < count), None)
