"""The live series. Each is there from the start, at zero, so that `increase` sees its first step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from metrale_load.live import Live, Vitals
from metrale_load.report.prometheus import PREFIX
from metrale_load.tally import Histogram, Tally
from scoring.gates import GATES
from scoring.history import Pace
from scoring.records import SUSPECT, Mark

_COUNTERS: dict[str, tuple[str, Callable[[Tally], int]]] = {
    "requests": ("Requests that have ended, answered or not.", lambda tally: tally.requests),
    "right_replies": ("Replies that held their known answer.", lambda tally: tally.marks[Mark.RIGHT]),
    "prompt_tokens": ("Prompt tokens, as the server counts them.", lambda tally: tally.prompt_tokens),
    "output_tokens": ("Output tokens, as the server counts them.", lambda tally: tally.output_tokens),
}
_HISTOGRAMS: dict[str, tuple[str, Callable[[Tally], Histogram]]] = {
    "ttft_seconds": ("Time to the first output.", lambda tally: tally.ttft),
    "tpot_seconds": ("A reply's mean time for each token after its first.", lambda tally: tally.tpot),
    "itl_seconds": ("Gaps between output chunks.", lambda tally: tally.itl),
    "request_duration_seconds": ("Time to the last byte of an answered request.", lambda tally: tally.duration),
}
_WORKER_GAUGES: dict[str, tuple[str, Callable[[Vitals], float]]] = {
    "worker_cpu_ratio": ("The share of one core that a worker uses.", lambda load: load.cpu),
    "worker_late_ratio": ("The share of the time that a worker's event loop runs behind.", lambda load: load.late),
    "worker_memory_bytes": ("A worker's resident memory.", lambda load: load.memory),
}


@dataclass(eq=False)
class LiveCollector:
    live: Live
    gates: list[str]

    def collect(self) -> Iterator[Metric]:
        # Counters of every gate, so that this run's zeros replace all that an earlier one at this address counted.
        tallies = {gate: self.live.tallies[gate] for gate in GATES}
        yield from _faults(tallies)
        yield from _counters(tallies)
        yield from _histograms({gate: tallies[gate] for gate in self.gates})
        yield from _gauges(self.live)


def _faults(tallies: dict[str, Tally]) -> Iterator[Metric]:
    wrong = CounterMetricFamily(
        f"{PREFIX}wrong_replies", "Replies that are suspect by themselves.", labels=["gate", "kind"]
    )
    errors = CounterMetricFamily(f"{PREFIX}errors", "Requests that gave no reply to judge.", labels=["gate", "cause"])
    for gate, tally in tallies.items():
        for mark in sorted(SUSPECT):
            wrong.add_metric([gate, mark], tally.marks[mark])
        for cause, count in tally.causes.items():
            errors.add_metric([gate, cause], count)
    yield from (wrong, errors)


def _counters(tallies: dict[str, Tally]) -> Iterator[Metric]:
    for name, (meaning, read) in _COUNTERS.items():
        family = CounterMetricFamily(PREFIX + name, meaning, labels=["gate"])
        for gate, tally in tallies.items():
            family.add_metric([gate], read(tally))
        yield family


def _histograms(tallies: dict[str, Tally]) -> Iterator[Metric]:
    for name, (meaning, read) in _HISTOGRAMS.items():
        family = HistogramMetricFamily(PREFIX + name, meaning, labels=["gate"])
        for gate, tally in tallies.items():
            histogram = read(tally)
            bounds = [*map(str, histogram.bounds), "+Inf"]
            family.add_metric([gate], list(zip(bounds, accumulate(histogram.counts), strict=True)), histogram.total)
        yield family


def _gauges(live: Live) -> Iterator[Metric]:
    pace = live.heading.pace if live.heading else Pace()
    for name, meaning, value in (
        ("in_flight", "Requests that are sent and have not ended.", live.in_flight()),
        ("planned_in_flight", "The concurrency of the closed loop under way, else 0.", pace.concurrency or 0),
        ("planned_requests_per_second", "The rate of the open loop under way, else 0.", pace.rate or 0),
        ("silence_seconds", "For how long requests have gone out with none answered.", live.silence()),
        ("workers", "Workers that the master hears from.", len(live.workers)),
    ):
        yield GaugeMetricFamily(PREFIX + name, meaning, value)
    for name, (meaning, read) in _WORKER_GAUGES.items():
        family = GaugeMetricFamily(PREFIX + name, meaning, labels=["worker"])
        for number, load in live.workers.items():
            family.add_metric([str(number)], read(load))
        yield family
