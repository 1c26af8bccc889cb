from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from metrale_load.cli.options import CaFile, Deadline, KeyVariable, Model, Seed, Timeout, runs_plan

if TYPE_CHECKING:
    from metrale_load.plan import Plan


@runs_plan()
def check(
    url: Annotated[str, Argument(help="The server's URL.")],
    model: Model = None,
    api_key_env: KeyVariable = None,
    ca_file: CaFile = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="NAME,NAME", help="Gates or features that may not be skipped: media,replay,tools."),
    ] = None,
    concurrency: Annotated[int | None, Option(help="Requests in flight in the isolation gate; default 32.")] = None,
    requests: Annotated[int | None, Option(help="Requests under that load; default 448.")] = None,
    seed: Seed = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
) -> "Plan":
    """Is this server answering correctly under load?"""
    from metrale_load.recipes.check import check_plan

    target = {"url": url, "model": model, "api_key_env": api_key_env, "ca_file": ca_file}
    return check_plan(target, concurrency, requests, require, seed=seed, timeout=timeout, deadline=deadline)
