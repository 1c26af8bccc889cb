"""One module an output."""

import sys
from collections.abc import Callable
from pathlib import Path

from metrale_load.files import write_whole
from metrale_load.report import junit, markdown, page, prometheus, terminal, verdict_json
from metrale_load.store.reader import StoredRun, open_run
from scoring.verdict import Outcome

FILES: dict[str, Callable[[StoredRun, Outcome], str]] = {
    "verdict.json": verdict_json.render,
    "metrics.prom": prometheus.render,
    "junit.xml": junit.render,
    "summary.md": markdown.render,
    "report.html": page.render,
}


def conclude(folder: Path) -> Outcome:
    """Score a stored run, write its files beside it, and print the verdict."""
    with open_run(folder) as run:
        outcome = run.outcome()
        for name, render in FILES.items():
            _write(run.folder / name, render(run, outcome))
        terminal.show_outcome(outcome, run.folder)
    return outcome


def _write(path: Path, text: str) -> None:
    """A folder that cannot be written to still gets its verdict printed."""
    try:
        write_whole(path, text.encode(errors="backslashreplace"))
    except OSError as error:
        print(f"Cannot write {path}: {error.strerror}", file=sys.stderr)
