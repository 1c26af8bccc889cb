from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from metrale_load.cli.options import CaFile, KeyVariable, Model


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
    from metrale_load import gates
    from metrale_load.plan import build
    from metrale_load.repro import reproduce
    from scoring.verdict import EXIT_CODES

    # The options are checked as a plan's keys would be. Its gate is never run.
    target = {"url": url, "model": model, "api_key_env": api_key_env, "ca_file": ca_file}
    gates.prepare(plan := build(targets={"server": target}, gates={"parity": {}}, timeout=timeout))
    raise Exit(EXIT_CODES[reproduce(run_dir, finding, plan.targets["server"], plan.timeout, budget, out)])
