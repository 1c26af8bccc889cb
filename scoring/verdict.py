"""What a judge returns."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from scoring.records import Cause, Exchange, Failure


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNPROVEN = "unproven"
    SKIPPED = "skipped"


EXIT_CODES = {Status.PASS: 0, Status.FAIL: 1, Status.UNPROVEN: 3}


def worst(statuses: Iterable[Status]) -> Status:
    """Fail outranks unproven, which outranks pass. With nothing measured, nothing is proven."""
    seen = set(statuses)
    return next((status for status in (Status.FAIL, Status.UNPROVEN, Status.PASS) if status in seen), Status.UNPROVEN)


class Place(Struct, frozen=True):
    """Where an exchange is in the store."""

    leg: int
    position: int

    @classmethod
    def of(cls, exchange: Exchange) -> "Place":
        return cls(exchange.leg, exchange.figures.position)


class Finding(Struct, frozen=True):
    code: str
    sample: str
    detail: str
    evidence: tuple[Place, ...] = ()  # the faulty exchange first, then those that show it to be so

    @classmethod
    def of(cls, code: str, detail: str, faulty: Exchange, *references: Exchange) -> "Finding":
        return cls(code, faulty.request.id, detail, tuple(map(Place.of, (faulty, *references))))


class Metric(Struct, frozen=True):
    """`key` names it in verdict.json. In Prometheus it is `family` with `labels`, where it has a family."""

    key: str
    value: float
    family: str = ""
    labels: dict[str, str] = {}


def plain_metrics(**values: float | None) -> list[Metric]:
    """Unlabelled metrics. What is unknown is left out, never zero."""
    return [Metric(key, value) for key, value in values.items() if value is not None]


def cause_metrics(failures: Iterable[Failure]) -> list[Metric]:
    causes = Counter(each.cause for each in failures)
    return [Metric(f"unmeasured_cause_{each}", causes[each], "unmeasured_cause", {"cause": each}) for each in Cause]


class Table(Struct, frozen=True):
    """A gate's cells, rounds or checks. A field that is a Status is shown in that status's colour."""

    columns: list[str] = []
    rows: list[list[str]] = []


class Verdict(Struct, frozen=True):
    status: Status
    code: str
    summary: str
    next_step: str = ""
    metrics: list[Metric] = []
    findings: list[Finding] = []
    table: Table = Table()
    skipped: dict[str, str] = {}  # features that could not be checked, such as "tools", and why

    @property
    def values(self) -> dict[str, float]:
        return {metric.key: metric.value for metric in self.metrics}


class Outcome(Struct, frozen=True):
    """The verdicts of a whole run, in the plan's order."""

    gates: dict[str, Verdict]

    @property
    def status(self) -> Status:
        return worst(verdict.status for verdict in self.gates.values())


def named(samples: Iterable[str], most: int = 8) -> str:
    """A list for a sentence: the first few names, then a count."""
    names = list(dict.fromkeys(samples))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
