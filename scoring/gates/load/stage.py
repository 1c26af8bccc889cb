"""One planned stage against its limits."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from scoring.gates.load import driver
from scoring.gates.load.config import LATENCIES, Completed, Config, Role, Stage
from scoring.gates.load.schedule import is_canary
from scoring.gates.load.totals import Totals, percentile, rank, totals_of
from scoring.gates.load.wording import latency, moment
from scoring.history import INTERRUPTED, Heading, History, Leg
from scoring.records import Cause
from scoring.transcript import empty
from scoring.verdict import Finding, Status, Verdict

_NEXT_STEPS = {
    "slo": "Lower the load, or look at the server's queue and its log.",
    "driver-saturated": "Run it again with more workers (--workers, or --expect-workers on other boxes).",
    "worker-lost": "Check the load boxes and the network between them, then run it again.",
    "unmeasured": "Check that the server answers, with output and with usage, then run it again.",
    "vacuous": "Check the model, its chat template and max_tokens.",
}


@dataclass(frozen=True)
class Measured:
    number: int
    planned: Stage
    leg: Leg  # an empty one, if the stage never began
    figures: Totals
    completed: bool

    def objections(self, config: Config, stopped: bool) -> Iterator[Verdict]:
        """Within a status, the one that explains the others comes first. `stopped` is for a run that ended early."""
        figures, limits = self.figures, config.slo
        saturation = driver.saturation(self.leg, figures)
        yield from self._errors(limits.error_rate, bool(saturation))
        if losses := driver.losses(self.leg, figures):
            yield self._objection("worker-lost", losses)
        if not self.completed:
            told = f"the run ended after {figures.requests:,} requests" if figures.requests else "nothing was measured"
            yield self._objection(INTERRUPTED if stopped else "unmeasured", told)
        elif figures.missing and not losses:
            yield self._objection("worker-lost", f"{figures.missing} requests are missing")
        elif figures.requests + figures.missing < (self.planned.requests or 0):
            yield self._objection("unmeasured", f"only {figures.requests} of the planned requests were recorded")
        ordinary = [each for each in self.leg.exchanges if not is_canary(each.figures.position, config.canaries)]
        kept = [each.answer for each in ordinary if each.answer]  # figures cannot tell blanks from words
        if not figures.answered:
            yield self._objection("unmeasured", "no request was answered")
        elif figures.silent > figures.answered / 2 or (kept and all(map(empty, kept))):
            yield self._objection("vacuous", "most or all of the replies are empty")
        elif saturation:
            yield self._objection("driver-saturated", saturation)
        else:
            for name in LATENCIES:
                for percent, limit in limits.on(name).items():
                    yield from self._latency(name, percent, limit)

    def _errors(self, allowed: float, saturated: bool) -> Iterator[Verdict]:
        figures = self.figures
        blamed = figures.errors - saturated * figures.causes[Cause.TIMEOUT]
        if not blamed or blamed / figures.requests <= allowed:
            return
        causes = ", ".join(f"{n:,} {cause}" for cause, n in figures.causes.most_common() if cause is not Cause.MISSING)
        told = (
            f"{figures.errors:,} of {figures.requests:,} requests failed ({causes}), the first at "
            f"{moment(figures.first_error)}. That is {100 * figures.errors / figures.requests:.3g}%, "
            f"and error_rate allows {100 * allowed:g}%"
        )
        failed = {each.figures.cause: each for each in reversed(self.leg.exchanges) if not each.answer}
        findings = [Finding.of("slo", f"stage {self.number}: {each.result}", each) for each in failed.values()]
        yield self._objection("slo", told, findings)

    def _latency(self, name: str, percent: int, limit: float) -> Iterator[Verdict]:
        figures, key = self.figures, f"{name}_p{percent}"
        values = figures.latencies[name]
        unknown = {"ttft": figures.silent, "tpot": figures.uncounted}.get(name, 0)
        needed = rank(percent, len(values) + unknown) + 1
        within = bisect_right(values, limit)
        if values and within >= needed:
            return
        if within + unknown >= needed:
            lack = "usage or a second token" if name == "tpot" else "output"
            yield self._objection("unmeasured", f"{key} is unknown, since replies came without {lack}")
            return
        value = percentile(values, percent) or 0.0
        told = f"{key} was {latency(value)}, above its limit of {latency(limit)}"
        if driver.explains(self.leg, figures, name, percent, limit, short=needed - unknown - within):
            advice = f"{driver.workers_needed(self.leg, figures)} workers, each with a free core, would do"
            yield self._objection("driver-saturated", f"{told}, but the driver's own delays can explain that. {advice}")
        else:
            yield self._objection("slo", told)

    def _objection(self, code: str, told: str, findings: list[Finding] | None = None) -> Verdict:
        summary = f"In stage {self.number} ({self.planned.pace.load}), {told}."
        if code != "slo":
            return Verdict(Status.UNPROVEN, code, summary, _NEXT_STEPS.get(code, ""))
        findings = findings or [Finding(code, f"stage {self.number}", told)]
        return Verdict(Status.FAIL, code, summary, _NEXT_STEPS[code], findings=findings)


def stages_of(config: Config, history: History) -> list[Measured]:
    legs = {leg.heading.number: leg for leg in history.select(Role.STAGE)}
    completed = {each.stage for each in history.noted(Completed)}
    stages = []
    for number, planned in enumerate(config.stages, 1):
        leg = legs.get(number) or Leg(Heading(0, "load", config.target, planned.pace))
        stages.append(Measured(number, planned, leg, totals_of(leg.figures, config), number in completed))
    return stages
