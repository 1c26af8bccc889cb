"""The verdict, for a terminal or a CI log."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from metrale_load.report.ci_log import inert
from metrale_load.report.evidence import cases_of, clip
from metrale_load.text import one_line, visible
from scoring.verdict import Outcome, Status, Table

_STYLES: dict[str, str] = {
    Status.PASS: "bold green",
    Status.FAIL: "bold red",
    Status.UNPROVEN: "bold yellow",
    Status.SKIPPED: "dim",
}
_FINDINGS = 5


def console() -> Console:
    """It reads no markup in what it is given, and off a terminal it wraps no lines."""
    plain = Console(markup=False, emoji=False, highlight=False)
    if not plain.is_terminal:
        plain.width, plain.soft_wrap = 200, True
    if reconfigure := getattr(plain.file, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    return plain


def emit(pieces: Iterable[RenderableType]) -> None:
    """Print each on a line of its own. Wrapping decides what starts a line, so the guard comes after it."""
    out = console()
    with out.capture() as capture:
        for piece in pieces:
            out.print(piece)
    write([inert(capture.get())])


def write(texts: Iterable[str]) -> None:
    """A reader that has left, as `head` does, must not change the exit code."""
    try:
        sys.stdout.writelines(texts)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def line(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def status_text(status: Status) -> Text:
    return Text(status.upper(), _STYLES[status])


def show_outcome(outcome: Outcome, folder: Path) -> None:
    ending = [Text(), status_text(outcome.status) + line(f" Run folder: {folder}")]
    if len(outcome.gates) > 1:
        ending[1:1] = [line(", ".join(f"{gate}: {verdict.status}" for gate, verdict in outcome.gates.items()))]
    ending.append(line(f"Report: {folder / 'report.html'}"))
    if any(verdict.findings for verdict in outcome.gates.values()):
        ending.append(line(f"Evidence: metrale-load show {shlex.quote(str(folder))}"))
    emit([*verdicts(outcome, _FINDINGS), *ending])


def verdicts(outcome: Outcome, most_findings: int) -> Iterator[RenderableType]:
    cases = cases_of(outcome)
    for gate, verdict in outcome.gates.items():
        yield Text()
        if verdict.table.rows and verdict.status is not Status.SKIPPED:
            yield _grid(verdict.table)
        yield Text.assemble((f"{gate}:", "bold"), " ", status_text(verdict.status), line(f" ({verdict.code})"))
        yield _indented(verdict.summary)
        for case in [each for each in cases if each.gate == gate][:most_findings]:
            yield line(f"  {case.number}. {case.finding.sample}: {clip(case.finding.detail, 1000)}")
        if most_findings < len(verdict.findings):
            yield Text(f"  and {len(verdict.findings) - most_findings} more")
        if verdict.next_step:
            yield _indented(f"Next: {verdict.next_step}")


def _indented(text: str) -> Text:
    """Quoted lines are marked, so that none can pass for ours."""
    return Text("  " + visible(text).replace("\n", "\n  | "))


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in table.columns:
        grid.add_column(line(column), overflow="fold")
    for row in table.rows:
        grid.add_row(*(line(field, _STYLES.get(field, "")) for field in row))
    return grid
