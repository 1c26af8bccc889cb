"""junit.xml: one test case a gate. Unproven is an error, since CI systems show a skip as green."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from metrale_load.report.evidence import clip
from metrale_load.store.reader import StoredRun
from metrale_load.text import one_line, visible
from scoring.verdict import Outcome, Status, Verdict

_TAGS = {Status.FAIL: "failure", Status.UNPROVEN: "error", Status.SKIPPED: "skipped"}
_FINDINGS = 100


def render(run: StoredRun, outcome: Outcome) -> str:
    verdicts = dict(outcome.gates)
    if all(each.status is Status.SKIPPED for each in verdicts.values()):
        verdicts["run"] = Verdict(Status.UNPROVEN, "unmeasured", "Every gate was skipped, so nothing was proven.")
    statuses = [each.status for each in verdicts.values()]
    counts = {
        "name": "metrale-load",
        "tests": str(len(statuses)),
        "failures": str(statuses.count(Status.FAIL)),
        "errors": str(statuses.count(Status.UNPROVEN)),
        "skipped": str(statuses.count(Status.SKIPPED)),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, timestamp=one_line(run.header.started[:19]))
    for gate, verdict in verdicts.items():
        case = SubElement(suite, "testcase", classname="metrale-load", name=gate)
        if tag := _TAGS.get(verdict.status):
            message = one_line(f"{verdict.status} ({verdict.code}): {verdict.summary}")
            SubElement(case, tag, type=one_line(verdict.code), message=message).text = _details(verdict)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _details(verdict: Verdict) -> str:
    lines = [one_line(f"{each.sample}: {clip(each.detail, 1000)}") for each in verdict.findings[:_FINDINGS]]
    if (more := len(verdict.findings) - _FINDINGS) > 0:
        lines.append(f"and {more} more")
    return "\n".join(filter(None, [visible(verdict.summary), *lines, visible(verdict.next_step)]))
