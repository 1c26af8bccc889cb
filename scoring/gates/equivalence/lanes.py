"""Sorts a history's legs into lanes and cells."""

from collections import defaultdict
from dataclasses import dataclass

from scoring.gates.equivalence.cell import Cell
from scoring.gates.equivalence.config import Config, Diagnostics, Kind, Planned, Role
from scoring.history import History, Leg
from scoring.records import Failure


@dataclass(frozen=True)
class LaneResult:
    name: str
    cells: list[Cell]
    warm: bool
    left_out: list[str]  # built-in kinds that both servers refuse
    moved: dict[str, float]
    unmoved: list[str]  # required series that stood still or were not reported


def lanes_of(config: Config, history: History) -> list[LaneResult]:
    planned = history.noted(Planned)
    return [_lane(name, config, planned[-1], history) for name in config.lanes] if planned else []


def _lane(name: str, config: Config, planned: Planned, history: History) -> LaneResult:
    legs = history.select(group=name)
    # A lane begun cold starts over, warm, when its second server turns out to have no means to be cold.
    warm_from = next((n for n, leg in enumerate(legs) if leg.heading.role == Role.WARM_UP), None)
    legs = [leg for leg in legs[warm_from:] if leg.heading.role != Role.WARM_UP]
    refused = _refused_kinds(legs)
    left_out = {sample for samples in refused.values() for sample in samples}
    found = {(leg.heading.role, leg.heading.pace.concurrency): leg for leg in legs}
    cells = [
        Cell(
            name,
            concurrency,
            planned.samples,
            found.get((Role.SYNC, concurrency)),
            [found.get((Role.CONTROL, concurrency))] if config.control else [],
            found.get((Role.ASYNC, concurrency)),
            left_out,
        )
        for concurrency in planned.concurrency
    ]
    moved = {key: by for note in history.noted(Diagnostics) if note.lane == name for key, by in note.moved.items()}
    unmoved = [series for series in config.required_diagnostics if not moved.get(series)]
    return LaneResult(name, cells, warm_from is not None, list(refused), moved, unmoved)


def _refused_kinds(legs: list[Leg]) -> dict[str, set[str]]:
    """The built-in kinds that both servers refused every time, with their samples."""
    if not {Role.SYNC, Role.ASYNC} <= {leg.heading.role for leg in legs}:
        return {}
    samples: dict[str, set[str]] = defaultdict(set)
    taken = set()
    for each in (each for leg in legs for each in leg.exchanges if each.request.about):
        kind = each.request.told(Kind).name
        samples[kind].add(each.request.id)
        if not (isinstance(each.result, Failure) and each.result.refused):
            taken.add(kind)
    return {kind: names for kind, names in samples.items() if kind not in taken}
