"""From cells to the gate's verdict."""

from collections import Counter

from scoring.gates.equivalence.cell import Cell
from scoring.gates.equivalence.config import Config
from scoring.gates.equivalence.lanes import LaneResult, lanes_of
from scoring.history import History
from scoring.records import Cause
from scoring.transcript import difference
from scoring.verdict import Finding, Metric, Status, Table, Verdict, named, plain_metrics, worst

_NEXT_STEPS = {
    "no-samples": "Check that the servers take the samples.",
    "vacuous": "Check the model, its chat template, max_tokens and the server's flags.",
    "unmeasured": "Fix the failing requests, then run it again.",
    "control-diverged": "Make the server bit-stable, or use --tolerant to tell rounding from faults.",
    "router-dependent": "Read the replies with `metrale-load show`, or use --tolerant to tell rounding from faults.",
    "concurrency-not-reached": "Use more samples or longer replies.",
    "identical": "",
}
_COLUMNS = ["lane", "concurrency", "samples", "diverged", "control diverged", "unmeasured", "status", "code"]


def judge(config: Config, history: History) -> Verdict:
    lanes = lanes_of(config, history)
    ruled = [(lane, cell, *_ruling(lane, cell)) for lane in lanes for cell in lane.cells]
    metrics = _metrics(lanes)
    if not ruled:
        return Verdict(Status.UNPROVEN, "no-samples", "No cell was run.", _NEXT_STEPS["no-samples"], metrics)
    status = worst(each for _, _, each, _ in ruled)
    lane, cell, _, code = next(each for each in ruled if each[2] is status)
    summary = _passed(lanes) if status is Status.PASS else _objection(lane, cell, code)
    if (others := sum(each[2] is status for each in ruled) - 1) and status is not Status.PASS:
        summary += f" The status is the same in {others} more {'cell' if others == 1 else 'cells'}."
    findings = [finding for _, each, _, its_code in ruled for finding in _findings(each, its_code)]
    rows = [[*map(str, _counts(each)), its_status, its_code] for _, each, its_status, its_code in ruled]
    return Verdict(
        status, code, summary + _conditions(lanes), _NEXT_STEPS[code], metrics, findings, Table(_COLUMNS, rows)
    )


def _ruling(lane: LaneResult, cell: Cell) -> tuple[Status, str]:
    status, code = cell.ruling()
    return (Status.UNPROVEN, "vacuous") if lane.unmoved and status is Status.PASS else (status, code)


def _counts(cell: Cell) -> tuple[object, ...]:
    unmeasured = len(cell.async_.unmeasured) + len(cell.control.unmeasured)
    return cell.lane, cell.concurrency, len(cell.ids), len(cell.async_.diverged), len(cell.control.diverged), unmeasured


def _passed(lanes: list[LaneResult]) -> str:
    cells = [cell for lane in lanes for cell in lane.cells]
    levels = ", ".join(str(cell.concurrency) for cell in lanes[0].cells)
    summary = f"All {min(len(cell.ids) for cell in cells)} samples got identical replies at concurrency {levels}"
    summary += f" in {len(lanes)} lanes." if len(lanes) > 1 else "."
    return summary if cells[0].has_control else f"{summary} There was no control leg."


def _objection(lane: LaneResult, cell: Cell, code: str) -> str:
    where = f"In {cell.name}"
    match code:
        case "no-samples":
            return f"{where}, the sync leg has no samples."
        case "vacuous" if cell.all_empty:
            return f"{where}, every sync reply is empty, so equal replies prove nothing."
        case "vacuous" if cell.all_alike:
            return f"{where}, different requests all got the same reply, so equal replies prove nothing."
        case "vacuous":
            return f"In lane {lane.name}, {named(lane.unmoved)} did not move, so the async path may not have run."
        case "unmeasured":
            samples = named(cell.async_.unmeasured + cell.control.unmeasured)
            return f"{where}, requests failed for {samples} (the first with {cell.failures()[0]})."
        case "control-diverged":
            samples = named(each.request.id for each, _ in cell.control.diverged)
            return f"{where}, the sync server disagreed with itself on {samples}, so no difference can be attributed."
        case "concurrency-not-reached":
            return f"{where}, a leg never had that many requests in flight."
    samples = named(each.request.id for each, _ in cell.async_.diverged)
    control = "while the control held" if cell.has_control else "with no control leg"
    return f"{where}, {len(cell.async_.diverged)} of {len(cell.ids)} replies differ, {control}: {samples}."


def _conditions(lanes: list[LaneResult]) -> str:
    """What the comparison was made under."""
    warm = [lane.name for lane in lanes if lane.warm]
    told = " Caches were warmed first." if len(warm) == len(lanes) else " Caches were cold."
    if 0 < len(warm) < len(lanes):
        told = f" Caches were warmed first in {named(warm)}, and cold elsewhere."
    batched = [cell.peak_streaming for lane in lanes for cell in lane.cells if cell.concurrency > 1]
    if (peak := max(batched, default=0)) == 1:
        told += " A server answered one request at a time, so batching was not exercised."
    elif peak:
        told += f" Up to {peak} replies streamed at once."
    if left_out := [kind for lane in lanes for kind in lane.left_out]:
        told += f" Left out, since both servers refuse them: {named(left_out)} samples."
    return told


def _findings(cell: Cell, code: str) -> list[Finding]:
    comparison = {"router-dependent": cell.async_, "control-diverged": cell.control}.get(code)
    return [
        Finding.of(code, f"{cell.name}: {difference(reference.answer, other.answer)}", other, reference)
        for other, reference in (comparison.diverged if comparison else ())
        if reference.answer and other.answer
    ]


def _metrics(lanes: list[LaneResult]) -> list[Metric]:
    cells = [cell for lane in lanes for cell in lane.cells]
    metrics = plain_metrics(
        cells=len(cells),
        samples=max((len(cell.ids) for cell in cells), default=0),
        diverged=sum(len(cell.async_.diverged) for cell in cells),
        control_diverged=sum(len(cell.control.diverged) for cell in cells),
        unmeasured=sum(len(cell.async_.unmeasured) + len(cell.control.unmeasured) for cell in cells),
        empty_replies=sum(cell.empty_replies for cell in cells),
        peak_streaming=max((cell.peak_streaming for cell in cells), default=0),
    )
    causes: Counter[Cause] = sum((cell.causes() for cell in cells), Counter())
    metrics += [Metric(f"unmeasured_cause_{each}", causes[each], "unmeasured_cause", {"cause": each}) for each in Cause]
    for cell in cells:
        labels = {"lane": cell.lane, "concurrency": str(cell.concurrency)}
        for name, comparison in (("diverged", cell.async_), ("control_diverged", cell.control)):
            key = f"{name}_{cell.lane}_c{cell.concurrency}"
            metrics.append(Metric(key, len(comparison.diverged), f"cell_{name}", labels))
    for series in dict.fromkeys(series for lane in lanes for series in lane.moved):
        moved = sum(lane.moved.get(series, 0) for lane in lanes)
        metrics.append(Metric(f"async_{series}", moved, "async_diagnostic", {"series": series}))
    return metrics
