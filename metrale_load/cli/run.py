from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from metrale_load.cli.options import runs_plan

if TYPE_CHECKING:
    from metrale_load.plan import Plan


@runs_plan()
def run(
    plan: Annotated[Path, Argument(help="A YAML plan.")],
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Write the speed of the matrix's verified rounds to its baseline file.")
    ] = False,
) -> "Plan":
    """Run a plan: any gates, any targets."""
    from msgspec.structs import replace

    from metrale_load.errors import InputError
    from metrale_load.plan import load

    loaded = load(plan)
    if not update_baseline:
        return loaded
    if not (matrix := loaded.gates.get("matrix")) or not matrix.baseline:
        raise InputError(f"{plan}: --update-baseline needs a matrix gate with the key baseline")
    return replace(loaded, gates=loaded.gates | {"matrix": replace(matrix, update_baseline=True)})
