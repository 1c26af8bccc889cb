from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def show(
    run_dir: Annotated[Path, Argument(help="A run folder.")],
    sample_id: Annotated[str | None, Argument(help="A sample, to see its requests and replies in full.")] = None,
    json: Annotated[bool, Option("--json", help="Print requests and replies as JSON Lines.")] = False,
) -> None:
    """A stored run's findings, or one sample's request and replies."""
    from metrale_load.report import terminal, transcripts
    from metrale_load.store.reader import open_run

    with open_run(run_dir) as run:
        if json:
            terminal.write(f"{line}\n" for line in transcripts.json_lines(run, sample_id))
        else:
            terminal.emit(transcripts.findings(run) if sample_id is None else transcripts.sample(run, sample_id))
