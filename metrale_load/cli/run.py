from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from metrale_load.cli.options import runs_plan

if TYPE_CHECKING:
    from metrale_load.plan import Plan


@runs_plan()
def run(plan: Annotated[Path, Argument(help="A YAML plan.")]) -> "Plan":
    """Run a plan: any gates, any targets."""
    from metrale_load.plan import load

    return load(plan)
