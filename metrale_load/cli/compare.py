import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from metrale_load.cli.options import CaFile, Dataset, Deadline, KeyVariable, MaxTokens, Model, Seed, Timeout, runs_plan

if TYPE_CHECKING:
    from metrale_load.plan import Plan

_HOST_AND_PORT = re.compile(r"[^/]+:\d+(/|$)")


@runs_plan()
def compare(
    sync: Annotated[
        str,
        Argument(metavar="URL|RUN_DIR", help="The reference. A URL on its own is held against itself under load."),
    ],
    other: Annotated[str | None, Argument(metavar="[URL]", help="The server to hold against it.")] = None,
    tolerant: Annotated[bool, Option("--tolerant", help="Allow what the logprobs show to be rounding.")] = False,
    model: Model = None,
    api_key_env: KeyVariable = None,
    ca_file: CaFile = None,
    samples: Annotated[str | None, Option(metavar="N|all", help="Default 64, or a stored run's own.")] = None,
    dataset: Dataset = None,
    concurrency: Annotated[str | None, Option(metavar="N,N", help="Default 1,4,16, or a stored run's own.")] = None,
    max_tokens: MaxTokens = None,
    seed: Seed = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
) -> "Plan":
    """Does a server answer as another does, as a stored run did, or as it does itself without load?"""
    from metrale_load.errors import InputError
    from metrale_load.recipes import compare as recipes

    target = {"model": model, "api_key_env": api_key_env, "ca_file": ca_file}
    gate = {"samples": samples, "dataset": dataset, "concurrency": concurrency, "max_tokens": max_tokens}
    gate["compare"] = "tolerant" if tolerant else None
    keys: dict[str, Any] = {"seed": seed, "timeout": timeout, "deadline": deadline}
    if other is not None and _is_folder(other):
        raise InputError(f"{other} is not a URL. A stored run goes first: metrale-load compare RUN_DIR URL")
    if _is_folder(sync):
        if other is None:
            raise InputError(f"{sync} is not a URL. To use a stored run: metrale-load compare RUN_DIR URL")
        return recipes.against_run(Path(sync), {"url": other, **target}, gate, **keys)
    if other is None:
        return recipes.against_itself({"url": sync, **target}, gate, **keys)
    return recipes.two_servers({"url": sync, **target}, {"url": other, **target}, gate, **keys)


def _is_folder(argument: str) -> bool:
    """A mistyped folder must not be taken for a host, and be sent the key."""
    return "://" not in argument and (not _HOST_AND_PORT.match(argument) or Path(argument).exists())
