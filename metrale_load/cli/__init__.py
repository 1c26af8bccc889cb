"""The `metrale-load` command. Commands import what they need when they run, so that `--help` is quick."""

import sys
import traceback
from typing import Annotated

import typer

from metrale_load import __version__
from metrale_load.cli import check, compare, demo, repro, run, score, show, sim, soak, worker
from metrale_load.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(check.check)
app.command()(compare.compare)
app.command()(soak.soak)
app.command()(run.run)
app.command()(worker.worker)
app.command()(score.score)
app.command()(show.show)
app.command()(repro.repro)
app.command(add_help_option=False, context_settings=sim.PASS_THROUGH)(sim.sim)


def _version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(_: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False) -> None:
    """Prove that an LLM server stays right under load, and measure its speed while doing so.

    Exit codes: 0 pass, 1 fail, 2 bad input, 3 unproven.
    """


def main() -> None:
    try:
        app(prog_name="metrale-load")
    except InputError as error:
        print(error.line, file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(3)  # Python's own 1 would read as the server's fault
