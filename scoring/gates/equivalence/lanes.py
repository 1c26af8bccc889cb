"""Sorts a history's legs into lanes and cells."""

from collections import defaultdict
from dataclasses import dataclass

from scoring.gates.equivalence.cell import Cell
from scoring.gates.equivalence.config import Config, Diagnostics, Kind, Planned, Role
from scoring.history import History, Leg
from scoring.records import Failure

LegKey = tuple[str, int, int]
"""Role, concurrency, and which repeat of the control it is."""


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


def scored_legs(history: History, lane: str) -> tuple[dict[LegKey, Leg], list[Leg]]:
    """A lane's legs that count, and its warm-up legs."""
    legs = history.select(group=lane)
    warm_ups = [leg for leg in legs if leg.heading.role == Role.WARM_UP]
    # A lane begun cold starts over, warm, when its second server turns out to have no means to be cold.
    first = warm_ups[0].heading.id if warm_ups else 0
    headed = [(leg.heading, leg) for leg in legs if leg.heading.id > first and leg.heading.role != Role.WARM_UP]
    return {(each.role, each.pace.concurrency or 0, each.number): leg for each, leg in headed}, warm_ups


def _lane(name: str, config: Config, planned: Planned, history: History) -> LaneResult:
    legs, warm_ups = scored_legs(history, name)
    refused = _refused_kinds(list(legs.values()))
    left_out = {sample for samples in refused.values() for sample in samples}
    cells = []
    for concurrency in planned.concurrency:
        reference = config.reference_concurrency or concurrency
        sync, control = (legs.get((role, reference, 0)) for role in (Role.SYNC, Role.CONTROL))
        repeats = [leg for (role, its, n), leg in legs.items() if (role, its) == (Role.CONTROL, reference) and n]
        ids = [each.request.id for each in sync.exchanges] if sync else [f"#{n + 1}" for n in range(planned.samples)]
        ids = [each for each in ids if each not in left_out]
        cells.append(
            Cell(config, name, concurrency, ids, sync, control, repeats, legs.get((Role.ASYNC, concurrency, 0)))
        )
    moved = {key: by for note in history.noted(Diagnostics) if note.lane == name for key, by in note.moved.items()}
    unmoved = [series for series in config.required_diagnostics if not moved.get(series)]
    return LaneResult(name, cells, bool(warm_ups), list(refused), moved, unmoved)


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
    # Where nothing is taken, the refusal itself is what the user must see.
    return {kind: names for kind, names in samples.items() if kind not in taken} if taken else {}
