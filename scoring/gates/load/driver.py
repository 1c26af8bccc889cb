"""Whether a stage measured the server, or the driver."""

from math import ceil, log

from scoring.gates.load.totals import Totals, percentile
from scoring.gates.load.wording import latency, moment
from scoring.history import PROBE, SLACK, Effort, Leg

_FULL_CORE = 0.85
_EASY_CORE = 0.6  # what the advice aims for
_NOTICED = 0.1  # of the median TTFT
_SHORTEST = 0.5  # seconds: over less, a worker's CPU is mostly that of starting
_LONG = 10.0  # seconds: in a shorter stage, one pause can move a median
_JITTER_LONG, _JITTER_SHORT = 0.025, 0.25  # what a machine that is merely busy adds


def saturation(leg: Leg, figures: Totals) -> str:
    """Why the driver is taken to have fallen behind. Empty if it kept up."""
    lag = percentile(figures.lags, 50) or 0.0
    delay = max([lag, *map(_steady_delay, leg.efforts)])
    measured = percentile(figures.latencies["ttft"] or figures.latencies["duration"], 50)
    busiest = max(map(_cpu, leg.efforts), default=0)
    jitter = 0 if busiest >= _FULL_CORE else _JITTER_LONG if figures.span >= _LONG else _JITTER_SHORT
    if measured is None or delay <= max(jitter, _NOTICED * measured):
        return ""
    return (
        f"the driver ran {latency(delay)} behind, against a median TTFT of {latency(measured)}, with its busiest "
        f"worker at {busiest:.0%} of a core. {workers_needed(leg, figures)} workers, each with a free core, would do"
    )


def explains(leg: Leg, figures: Totals, name: str, percent: int, limit: float, short: int) -> bool:
    """Whether the driver may have pushed as many as `short` requests past this limit."""
    pace = leg.heading.pace
    excess = (percentile(figures.latencies[name], percent) or 0.0) - limit
    if pace.rate and name != "tpot":  # latency counts from the due time, so it includes our lag
        timed = ((getattr(row, name), row.lag) for row in leg.figures if not row.cause)
        short -= sum(value is not None and value - lag <= limit < value for value, lag in timed)
    if name == "tpot":
        excess *= max(figures.output_tokens / figures.answered - 1, 1)
    if excess <= _blur(leg, percent):
        return True
    # A pause also stretches whatever was in flight.
    in_flight = pace.concurrency or ceil((pace.rate or 0) * (percentile(figures.latencies["duration"], 50) or 0))
    paused = max((each.late for each in leg.efforts), default=0)
    return short <= 0 or (short <= in_flight and excess <= paused)


def _blur(leg: Leg, percent: int) -> float:
    """How much a late event loop may add to this percentile: a wait on the way out, and one on the way back."""
    tail = -log(1 - percent / 100)  # of an exponential wait, in means
    return max((min(2 * tail * _loop_delay(each), each.late) for each in leg.efforts), default=0)


def workers_needed(leg: Leg, figures: Totals) -> int:
    """From the CPU that a request took, and the time that the stage would have taken had nothing waited for us."""
    pace = leg.heading.pace
    if pace.rate:
        length = figures.requests / pace.rate
    else:
        waiting, working = sum(figures.lags), sum(figures.latencies["duration"])
        # A late loop stretches the replies as much as it delays the requests.
        length = figures.span * max(working - waiting, working / 4) / ((working + waiting) or 1)
    cores = sum(each.cpu for each in leg.efforts) / length if length else 0
    return max(ceil(cores / _EASY_CORE), len(leg.efforts) + 1, 2)


def losses(leg: Leg, figures: Totals) -> str:
    """What lost workers cost. Empty if none was lost."""
    lost = [each for each in leg.efforts if each.lost_at is not None]
    gaps = [
        f"worker {each.worker} was lost at {moment(each.lost_at or 0)}, a gap of {gap(each):.1f} s" for each in lost
    ]
    return f"{'; '.join(gaps)}. {figures.missing} requests are missing" if lost else ""


def gap(effort: Effort) -> float:
    """For how long nobody carried this worker's load."""
    return 0.0 if effort.lost_at is None or effort.replaced_at is None else effort.replaced_at - effort.lost_at


def _loop_delay(effort: Effort) -> float:
    """The mean lateness of a worker's timers."""
    return PROBE * effort.late / max(effort.elapsed - effort.late, PROBE)


def _steady_delay(effort: Effort) -> float:
    """That lateness, where no pause explains it: the worker had no CPU to spare, or was behind most of the time."""
    if _cpu(effort) >= _FULL_CORE:
        return _loop_delay(effort) + SLACK
    return _loop_delay(effort) if effort.late > effort.elapsed / 2 else 0.0


def _cpu(effort: Effort) -> float:
    return effort.cpu / effort.elapsed if effort.elapsed >= _SHORTEST else 0.0
