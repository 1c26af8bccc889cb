"""From cells to the gate's verdict."""

from scoring.gates.equivalence import wording
from scoring.gates.equivalence.cell import Cell, ids_of
from scoring.gates.equivalence.config import Config
from scoring.gates.equivalence.lanes import LaneResult, lanes_of
from scoring.history import History
from scoring.verdict import Metric, Status, Table, Verdict, cause_metrics, plain_metrics, worst


def judge(config: Config, history: History) -> Verdict:
    lanes = lanes_of(config, history)
    ruled = [(lane, cell, *_ruling(lane, cell)) for lane in lanes for cell in lane.cells]
    metrics = _metrics(config, lanes)
    if not ruled:
        step = wording.next_step("no-samples", config.tolerant)
        return Verdict(Status.UNPROVEN, "no-samples", "No cell was run.", step, metrics)
    status = worst(each for _, _, each, _ in ruled)
    lane, cell, _, code = next(each for each in ruled if each[2] is status)
    summary = wording.passed(lanes) if status is Status.PASS else wording.objection(lane, cell, code)
    if (others := sum(each[2] is status for each in ruled) - 1) and status is not Status.PASS:
        summary += f" The status is the same in {others} more {'cell' if others == 1 else 'cells'}."
    found = [finding for _, each, _, its_code in ruled for finding in wording.findings(each, its_code)]
    findings = list({finding.evidence: finding for finding in found}.values())  # cells may share a control
    rows = [_row(each) | {"status": its_status, "code": its_code} for _, each, its_status, its_code in ruled]
    table = Table(list(rows[0]), [list(row.values()) for row in rows])
    step = wording.next_step(code, config.tolerant)
    return Verdict(status, code, summary + wording.conditions(lanes), step, metrics, findings, table)


def _ruling(lane: LaneResult, cell: Cell) -> tuple[Status, str]:
    status, code = cell.ruling()
    return (Status.UNPROVEN, "vacuous") if lane.unmoved and status is Status.PASS else (status, code)


def _row(cell: Cell) -> dict[str, str]:
    row = {
        "lane": cell.lane,
        "concurrency": str(cell.concurrency),
        "samples": str(len(cell.ids)),
        "diverged": str(len(cell.async_.diverged)),
    }
    if cell.config.tolerant:
        noise = cell.weighed.noise
        row |= {"drift": f"{noise.mean:.3f}", "worst": f"{noise.worst:.2f}", "fork gap": f"{noise.gap:.2f}"}
    else:
        row["control diverged"] = str(len(ids_of(cell.control.diverged)))
    return row | {"unmeasured": str(len(cell.async_.unmeasured) + len(cell.control.unmeasured))}


def _metrics(config: Config, lanes: list[LaneResult]) -> list[Metric]:
    cells = [cell for lane in lanes for cell in lane.cells]
    # One cell for each sync and control leg, so that what cells share is counted once.
    references = [lane.cells[0] for lane in lanes] if config.reference_concurrency else cells
    metrics = plain_metrics(
        cells=len(cells),
        samples=max((len(cell.ids) for cell in cells), default=0),
        diverged=sum(len(cell.async_.diverged) for cell in cells),
        control_diverged=sum(len(ids_of(cell.control.diverged)) for cell in references),
        unmeasured=sum(len(cell.async_.unmeasured) for cell in cells)
        + sum(len(cell.control.unmeasured) for cell in references),
        empty_replies=sum(cell.empty_replies for cell in references),
        wrong_replies=sum(len(cell.wrong(cell.async_leg)) for cell in cells),
        sync_wrong_replies=sum(len(cell.wrong(cell.sync_leg)) for cell in references),
        peak_streaming=max((cell.peak_streaming for cell in cells), default=0),
    )
    if config.tolerant:
        metrics += _noise_metrics(cells)
    failures = {(cell.lane, key): each for cell in cells for key, each in cell.failures().items()}
    metrics += cause_metrics(failures.values())
    for cell in cells:
        labels = {"lane": cell.lane, "concurrency": str(cell.concurrency)}
        for name, comparison in (("diverged", cell.async_), ("control_diverged", cell.control)):
            key = f"{name}_{cell.lane}_c{cell.concurrency}"
            metrics.append(Metric(key, len(ids_of(comparison.diverged)), f"cell_{name}", labels))
    for series in dict.fromkeys(series for lane in lanes for series in lane.moved):
        moved = sum(lane.moved.get(series, 0) for lane in lanes)
        metrics.append(Metric(f"async_{series}", moved, "async_diagnostic", {"series": series}))
    return metrics


def _noise_metrics(cells: list[Cell]) -> list[Metric]:
    noises = [cell.weighed.noise for cell in cells if cell.weighed.compared]
    return plain_metrics(
        beyond_noise=sum(len(cell.weighed.outliers(cell.limits)) for cell in cells),
        hidden_forks=sum(cell.weighed.hidden for cell in cells),
        compared_share=wording.compared_share(cells),
        mean_drift=max((noise.mean for noise in noises), default=None),
        worst_drift=max((noise.worst for noise in noises), default=None),
        fork_gap=max((noise.gap for noise in noises), default=None),
    )
