from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from metrale_load.cli.options import CaFile, Dataset, Deadline, KeyVariable, MaxTokens, Model, Seed, Timeout, runs_plan

if TYPE_CHECKING:
    from metrale_load.plan import Plan


@runs_plan()
def compare(
    sync: Annotated[str, Argument(help="The reference server's URL.")],
    other: Annotated[str, Argument(help="The URL of the server to hold against it.")],
    model: Model = None,
    api_key_env: KeyVariable = None,
    ca_file: CaFile = None,
    samples: Annotated[str | None, Option(metavar="N|all", help="Default 64.")] = None,
    dataset: Dataset = None,
    concurrency: Annotated[str | None, Option(metavar="N,N", help="Default 1,4,16.")] = None,
    max_tokens: MaxTokens = None,
    seed: Seed = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
) -> "Plan":
    """Are two servers the same function?"""
    from metrale_load.plan import build

    target = {"model": model, "api_key_env": api_key_env, "ca_file": ca_file}
    gate = {"samples": samples, "dataset": dataset, "concurrency": concurrency, "max_tokens": max_tokens}
    targets = {"sync": {"url": sync, **target}, "async": {"url": other, **target}}
    return build(targets=targets, gates={"equivalence": gate}, seed=seed, timeout=timeout, deadline=deadline)
