"""report.html: one file, with no script and nothing to fetch."""

import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from metrale_load.report import evidence
from metrale_load.report.evidence import Case
from metrale_load.report.pictures import Album
from metrale_load.report.timeline import Timeline, timeline_of
from metrale_load.store.reader import StoredRun
from metrale_load.text import visible
from scoring.history import Heading
from scoring.records import Exchange
from scoring.verdict import Outcome, Status

_TEMPLATES = Path(__file__).with_name("templates")
# These, and the clipping in the templates, keep the page under 5 MB whatever the run holds.
_IN_FULL = 16
_SIDES = 3


@dataclass(frozen=True)
class Side:
    origin: str
    body: dict[str, Any]
    same_request: bool  # as the faulty exchange's conversation
    sample: str
    reply: tuple[str, str, str]
    facts: str


@dataclass(frozen=True)
class Exhibit:
    sides: list[Side]
    timeline: Timeline


def render(run: StoredRun, outcome: Outcome) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters |= {"clip": _clip, "quoted": shlex.quote}
    environment.tests["status"] = lambda field: field in tuple(Status)
    cases = evidence.cases_of(outcome)
    return environment.get_template("page.html").render(
        run=run,
        outcome=outcome,
        gravest=[each for each in outcome.gates.values() if each.status is outcome.status],
        cases=cases,
        exhibits=_exhibits(run, cases),
        charts=_charts(run, outcome),
        evidence=evidence,
        album=Album(),
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
    )


def _shown(value: object) -> object:
    """Whatever a template prints passes through here, before it is escaped."""
    return value if isinstance(value, Markup) else visible(str(value))


def _clip(text: str, most: int) -> str:
    """Shorter still where escaping makes it swell."""
    clipped = evidence.clip(text, most)
    return clipped if len(escape(visible(clipped)).encode()) < 3 * most + 200 else evidence.clip(text, most // 3)


def _charts(run: StoredRun, outcome: Outcome) -> dict[str, Any]:
    if "load" not in outcome.gates:
        return {}
    from metrale_load.report import charts

    return {"Over time": charts.over_time(run), "By stage": charts.by_stage(outcome.gates["load"])}


def _exhibits(run: StoredRun, cases: list[Case]) -> dict[int, Exhibit]:
    """By case number. The first of each kind of finding comes before the second of any."""
    seen: Counter[tuple[str, str]] = Counter()
    ranks = {}
    for case in cases:
        seen[kind := (case.gate, case.finding.code)] += 1
        ranks[case.number] = seen[kind]
    chosen = sorted((each for each in cases if each.finding.evidence), key=lambda each: ranks[each.number])
    by_leg: dict[int, dict[int, list[Exchange]]] = defaultdict(dict)
    for case in chosen[:_IN_FULL]:
        if exchanges := case.exchanges(run)[:_SIDES]:
            by_leg[exchanges[0].leg][case.number] = exchanges
    headings = {each.id: each for each in run.headings()} if by_leg else {}
    exhibits = {}
    for leg, its in by_leg.items():
        company = evidence.in_flight_with(run.figures(leg), [each[0].figures for each in its.values()])
        for (number, exchanges), others in zip(its.items(), company, strict=True):
            sides = _sides(exchanges, headings, run.header.nonce)
            exhibits[number] = Exhibit(sides, timeline_of(run, exchanges[0], others))
    return exhibits


def _sides(exchanges: list[Exchange], headings: dict[int, Heading], nonce: str) -> list[Side]:
    asked = evidence.turns_of(exchanges[0].request.body)
    return [
        Side(
            evidence.origin(headings[each.leg]),
            headings[each.leg].envelope.wrap(each.request),
            evidence.turns_of(each.request.body) == asked,
            each.request.id,
            evidence.split_at(text, at, 2400),
            evidence.reply_facts(each.result),
        )
        for each, (text, at) in zip(exchanges, evidence.marked_replies(exchanges, nonce), strict=True)
    ]
