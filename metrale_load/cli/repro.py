from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from metrale_load.cli.options import CaFile, KeyVariable, Model
from metrale_load.errors import InputError


def repro(
    run_dir: Annotated[Path, Argument(help="A run folder.")],
    url: Annotated[str, Option(help="The server to send to. The run's own addresses are never used.")],
    finding: Annotated[str | None, Option(metavar="N|SAMPLE", help="As `show` lists them; default: the first.")] = None,
    budget: Annotated[int, Option(min=1, help="The most requests to send.")] = 3000,
    model: Model = None,
    api_key_env: KeyVariable = None,
    ca_file: CaFile = None,
    timeout: Annotated[str, Option(metavar="TIME", help="For each request.")] = "300s",
    out: Annotated[Path | None, Option(help="Where the script goes; default RUN_DIR/repro-N.sh.")] = None,
) -> None:
    """Shrink a finding to the fewest requests that cause it, and write a curl script that shows it.

    Exit codes: 1 it recurred, 0 it did not, 2 bad input, 3 cannot tell.
    """
    from metrale_load.plan import Target
    from metrale_load.plan.reader import seconds
    from metrale_load.repro import reproduce
    from scoring.verdict import EXIT_CODES

    if ca_file and not ca_file.is_file():
        raise InputError(f"--ca-file: there is no file {ca_file}")
    try:
        target = Target(url, model, api_key_env, ca_file=str(ca_file) if ca_file else None)
        if not 0 < (patience := seconds(timeout)) <= 10**6:
            raise ValueError(f"--timeout: {timeout} is out of range")
    except ValueError as error:
        raise InputError(str(error)) from None
    raise Exit(EXIT_CODES[reproduce(run_dir, finding, target, patience, budget, out)])
