"""The verdict, for a terminal or a CI log."""

import shlex
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from metrale_load.text import one_line, visible
from scoring.verdict import Outcome, Status, Table, Verdict

_STYLES = {Status.PASS: "bold green", Status.FAIL: "bold red", Status.UNPROVEN: "bold yellow", Status.SKIPPED: "dim"}
_FINDINGS = 5


def console() -> Console:
    """It reads no markup in what it is given, and off a terminal it wraps no lines."""
    plain = Console(markup=False, emoji=False, highlight=False)
    if not plain.is_terminal:
        plain.width, plain.soft_wrap = 200, True
    if reconfigure := getattr(plain.file, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    return plain


def status_text(status: Status) -> Text:
    return Text(status.upper(), _STYLES[status])


def show_outcome(outcome: Outcome, folder: Path) -> None:
    out = console()
    for gate, verdict in outcome.gates.items():
        show_verdict(out, gate, verdict, _FINDINGS)
    out.print()
    out.print(status_text(outcome.status), Text(visible(f"Run folder: {folder}")))
    if any(verdict.findings for verdict in outcome.gates.values()):
        out.print(Text(visible(f"Evidence: metrale-load show {shlex.quote(str(folder))}")))


def show_verdict(out: Console, gate: str, verdict: Verdict, most_findings: int) -> None:
    out.print()
    if verdict.table.rows:
        out.print(_grid(verdict.table))
    out.print(Text(f"{gate}:", "bold"), status_text(verdict.status), Text(f"({verdict.code})"))
    out.print(Text(_indented(verdict.summary)))
    for finding in verdict.findings[:most_findings]:
        out.print(Text(one_line(f"  - {finding.sample}: {finding.detail}")))
    if 0 < most_findings < len(verdict.findings):
        out.print(Text(f"  - and {len(verdict.findings) - most_findings} more"))
    if verdict.next_step:
        out.print(Text(_indented(f"Next: {verdict.next_step}")))


def _indented(text: str) -> str:
    """Quoted lines are marked, so that none can pass for ours or for a CI runner's command."""
    return "  " + visible(text).replace("\n", "\n  | ")


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in table.columns:
        grid.add_column(Text(column), overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(one_line(field), _STYLES[field] if isinstance(field, Status) else "") for field in row))
    return grid
