"""metrics.prom: the verdict as gauges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from metrale_load.store.reader import StoredRun
from metrale_load.text import visible
from scoring.verdict import Outcome, Status

PREFIX = "metrale_load_"
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(eq=False)
class VerdictCollector:
    """Until there is an outcome every status is 0, so that an earlier run's pass never stands for this one."""

    outcome: Outcome | None

    def collect(self) -> Iterator[Metric]:
        run = GaugeMetricFamily(f"{PREFIX}verdict", "1 for the run's status, 0 for the others.", labels=["status"])
        gates = GaugeMetricFamily(f"{PREFIX}gate_verdict", "1 for a gate's status.", labels=["gate", "status"])
        families: dict[str, Metric] = {}
        for status in (Status.PASS, Status.FAIL, Status.UNPROVEN):
            run.add_metric([status], self.outcome is not None and status is self.outcome.status)
        for gate, verdict in self.outcome.gates.items() if self.outcome else ():
            for status in Status:
                gates.add_metric([gate, status], status is verdict.status)
            for metric in verdict.metrics:
                family = metric.family or metric.key
                name = f"{PREFIX}{gate}_{_in_base_units(family)}"
                if name not in families:
                    families[name] = GaugeMetricFamily(name, f"The {gate} gate's {family}.")
                families[name].add_sample(
                    name, {key: visible(each) for key, each in metric.labels.items()}, metric.value
                )
        yield from (run, gates, *families.values())


def _in_base_units(name: str) -> str:
    """Prometheus spells its units out."""
    return re.sub(r"_s$", "_second" if name.endswith("_per_s") else "_seconds", name)


def render(_run: StoredRun, outcome: Outcome) -> str:
    return generate_latest(VerdictCollector(outcome)).decode()
