"""verdict.json"""

from metrale_load.report.ci_log import inert_json
from metrale_load.store.reader import StoredRun
from scoring.verdict import Outcome


def render(_run: StoredRun, outcome: Outcome) -> str:
    gates = {
        name: {
            "status": verdict.status,
            "code": verdict.code,
            "summary": f"{verdict.summary} {verdict.next_step}".strip(),
            "metrics": verdict.values,
            "findings": [
                {"code": each.code, "sample": each.sample, "detail": each.detail} for each in verdict.findings
            ],
            "skipped": verdict.skipped,
        }
        for name, verdict in outcome.gates.items()
    }
    return inert_json({"status": outcome.status, "gates": gates}, indent=2) + "\n"
