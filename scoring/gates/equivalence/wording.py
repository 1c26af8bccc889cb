"""The verdict's sentence and its findings."""

from scoring.gates.equivalence.cell import Cell, ids_of
from scoring.gates.equivalence.lanes import LaneResult
from scoring.gates.equivalence.pairs import Pair
from scoring.gates.equivalence.tolerance import CAP, Noise, Weighing
from scoring.transcript import difference
from scoring.verdict import Finding, named

_SHOWN = 3  # samples that stand for a drift of the whole
_READ_OR_TOLERATE = "Read the replies with `metrale-load show`, or use --tolerant to tell rounding from faults."
_NEXT_STEPS = {
    "no-samples": "Check that the servers take the samples.",
    "vacuous": "Check the model, its chat template, max_tokens and the server's flags.",
    "unmeasured": "Fix the failing requests, then run it again.",
    "control-diverged": "Make the server bit-stable, or use --tolerant to tell rounding from faults.",
    "router-dependent": _READ_OR_TOLERATE,
    "load-dependent": _READ_OR_TOLERATE,
    "no-logprobs": "Let both servers return top_logprobs and take their likeliest token, or compare exactly.",
    "beyond-noise": "Read the replies with `metrale-load show`, and compare the servers' weights and settings.",
    "concurrency-not-reached": "Use more samples or longer replies.",
}


def next_step(code: str, tolerant: bool) -> str:
    if tolerant and code == "control-diverged":
        return "Run `metrale-load check` on the sync server."
    return _NEXT_STEPS.get(code, "")


def passed(lanes: list[LaneResult]) -> str:
    cells = [cell for lane in lanes for cell in lane.cells]
    config = cells[0].config
    where = "at concurrency " + ", ".join(str(cell.concurrency) for cell in lanes[0].cells)
    if config.reference_concurrency:
        where += f", against {config.reference_concurrency}"
    if len(lanes) > 1:
        where += f", in {len(lanes)} lanes"
    count = min(len(cell.ids) for cell in cells)
    summary = f"All {count} samples got identical replies {where}."
    if config.tolerant:
        differing = sum(len(cell.async_.diverged) for cell in cells)
        summary = (
            f"All {count} samples stayed within rounding noise {where}: {differing} replies differ,"
            f" and {compared_share(cells):.0%} of the tokens were compared."
        )
        if hidden := sum(cell.weighed.hidden for cell in cells):
            summary += f" The server shows no logprobs at {hidden} of the forks."
    return summary if config.control else f"{summary} There was no control leg."


def compared_share(cells: list[Cell]) -> float:
    return min(1, sum(cell.weighed.compared for cell in cells) / (sum(cell.weighed.tokens for cell in cells) or 1))


def objection(lane: LaneResult, cell: Cell, code: str) -> str:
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
            return f"{where}, requests failed for {samples} (the first with {next(iter(cell.failures().values()))})."
        case "control-diverged" if cell.config.tolerant:
            return f"{where}, the sync server disagreed with itself: {_excess(cell.control_weighed, CAP)}."
        case "control-diverged":
            samples = named(ids_of(cell.control.diverged))
            return f"{where}, the sync server disagreed with itself on {samples}, so no difference can be attributed."
        case "no-logprobs" if not cell.weighed.blindness():
            samples = named(ids_of(cell.weighed.oversteered(cell.limits)))
            return (
                f"{where}, a penalty, a grammar or sampling acts after the logprobs, and these replies fork further"
                f" from a tie than it is seen to reach, so rounding cannot be told from a fault: {samples}."
            )
        case "no-logprobs":
            return f"{where}, {cell.weighed.blindness()}, so rounding cannot be told from a fault."
        case "beyond-noise":
            return f"{where}, {_excess(cell.weighed, cell.limits)}."
        case "concurrency-not-reached":
            return f"{where}, a leg never had that many requests in flight."
    diverged = ids_of(cell.async_.diverged)
    differ = "differ"
    if cell.config.reference_concurrency:
        differ += f" from those at concurrency {cell.config.reference_concurrency}"
    held = len(cell.control.pairs) // len(cell.ids)
    control = {0: "with no control leg", 1: "while the control held"}.get(held, f"while the control held {held} times")
    return f"{where}, {len(diverged)} of {len(cell.ids)} replies {differ}, {control}: {named(diverged)}."


def _excess(weighing: Weighing, limits: Noise) -> str:
    parts = []
    if weighing.noise.mean > (limit := weighing.mean_limit(limits)):
        parts.append(f"logprobs drift by {weighing.noise.mean:.2f} on average, and rounding explains {limit:.2f}")
    if outliers := ids_of([pair for pair, _ in weighing.outliers(limits)]):
        parts.append(f"{len(outliers)} of {len(weighing.drifts)} replies differ beyond rounding: {named(outliers)}")
    return "; ".join(parts)


def conditions(lanes: list[LaneResult]) -> str:
    """What the comparison was made under."""
    cells = [cell for lane in lanes for cell in lane.cells]
    warm = [lane.name for lane in lanes if lane.warm]
    told = " Caches were warmed first." if len(warm) == len(lanes) else " Caches were cold."
    if 0 < len(warm) < len(lanes):
        told = f" Caches were warmed first in {named(warm)}, and cold elsewhere."
    if (peak := max((cell.peak_streaming for cell in cells if cell.concurrency > 1), default=0)) == 1:
        told += " A server answered one request at a time, so batching was not exercised."
    elif peak:
        told += f" Up to {peak} replies streamed at once."
    if left_out := [kind for lane in lanes for kind in lane.left_out]:
        told += f" Left out, since both servers refuse them: {named(left_out)} samples."
    for side, wrong in (
        ("Sync", [name for cell in cells for name in cell.wrong(cell.sync_leg)]),
        ("Async", [name for cell in cells for name in cell.wrong(cell.async_leg)]),
    ):
        if wrong:
            told += f" {side} replies miss the expected answer: {named(wrong)}."
    return told


def findings(cell: Cell, code: str) -> list[Finding]:
    faulty: list[tuple[Pair, str]] = []
    if code == "beyond-noise":
        faulty = _evidence(cell.weighed, cell.limits)
    elif code == "control-diverged" and cell.config.tolerant:
        faulty = _evidence(cell.control_weighed, CAP)
    elif code in ("router-dependent", "load-dependent", "control-diverged"):
        comparison = cell.control if code == "control-diverged" else cell.async_
        faulty = [(pair, difference(pair.expected, pair.got)) for pair in comparison.diverged]
    return [Finding.of(code, f"{cell.name}: {why}", pair.other, pair.reference) for pair, why in faulty]


def _evidence(weighing: Weighing, limits: Noise) -> list[tuple[Pair, str]]:
    farthest = sorted(weighing.drifts, key=lambda each: -each[1].mean)[:_SHOWN]
    return weighing.outliers(limits) or [
        (pair, f"a drift of {drift.mean:.2f} over {len(drift.steps)} tokens, among the largest")
        for pair, drift in farthest
    ]
