"""summary.md, for a CI job's page or a pull request."""

import re
from collections.abc import Iterator, Sequence

from metrale_load.report.evidence import cases_of, clip
from metrale_load.store.reader import StoredRun
from metrale_load.text import one_line
from scoring.verdict import Outcome, Status, Table

_SIGNS: dict[str, str] = {Status.PASS: "✅", Status.FAIL: "❌", Status.UNPROVEN: "⚠️", Status.SKIPPED: "⏭️"}
# Markup, maths, mentions, emoji names and the starts of bare links. No line begins with text that is not ours.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&#$@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_FINDINGS = 10
_ROWS = 60


def render(_run: StoredRun, outcome: Outcome) -> str:
    blocks = [f"## metrale-load: {_cell(outcome.status)}"]
    if outcome.status is Status.UNPROVEN:
        blocks.append("No fault was shown, and nothing was proven either. This is not a pass.")
    cases = cases_of(outcome)
    for gate, verdict in outcome.gates.items():
        blocks += [f"### {gate}: {_cell(verdict.status)}", f"**{_text(verdict.code)}**: {_text(verdict.summary, 4000)}"]
        blocks += [f"**Next**: {_text(verdict.next_step)}"] * bool(verdict.next_step)
        blocks += [f"**Not checked**: {_text(f'{name} ({why})')}" for name, why in verdict.skipped.items()]
        blocks += _table(verdict.table, _ROWS)
        rows = [[str(each.number), each.finding.sample, each.finding.detail] for each in cases if each.gate == gate]
        blocks += _table(Table(["finding", "sample", "detail"], rows), _FINDINGS)
    return "\n\n".join(blocks) + "\n"


def _table(table: Table, most: int) -> Iterator[str]:
    if table.rows:
        yield "\n".join([_row(table.columns), "|---" * len(table.columns) + "|", *map(_row, table.rows[:most])])
    if len(table.rows) > most:
        yield f"And {len(table.rows) - most} more."


def _row(fields: Sequence[str]) -> str:
    return f"| {' | '.join(map(_cell, fields))} |"


def _cell(field: str) -> str:
    return f"{_SIGNS[field]} {field}" if field in _SIGNS else _text(field)


def _text(text: str, most: int = 400) -> str:
    return _ACTIVE.sub(r"\\\g<0>", one_line(clip(text, most)))
