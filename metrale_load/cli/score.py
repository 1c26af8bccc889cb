from pathlib import Path
from typing import Annotated

from typer import Argument, Exit


def score(run_dir: Annotated[Path, Argument(help="A run folder.")]) -> None:
    """Judge a stored run again. Sends and starts nothing."""
    from metrale_load.report import conclude
    from scoring.verdict import EXIT_CODES

    raise Exit(EXIT_CODES[conclude(run_dir).status])
