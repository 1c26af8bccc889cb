from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from metrale_load.cli.options import CaFile, Dataset, Deadline, KeyVariable, MaxTokens, Model, Seed, Timeout, runs_plan

if TYPE_CHECKING:
    from metrale_load.plan import Plan

Limit = Annotated[str | None, Option(metavar="TIME", help="Fail above this.")]


@runs_plan(metrics="auto")
def soak(
    url: Annotated[str, Argument(help="The server's URL.")],
    duration: Annotated[str | None, Option(metavar="TIME", help="Such as 90s or 8h; default 10m.")] = None,
    concurrency: Annotated[str | None, Option(metavar="N", help="Requests in flight; default 16.")] = None,
    rate: Annotated[str | None, Option(metavar="N", help="Instead, requests a second, answered or not.")] = None,
    model: Model = None,
    api_key_env: KeyVariable = None,
    ca_file: CaFile = None,
    dataset: Dataset = None,
    max_tokens: MaxTokens = None,
    prompt_tokens: Annotated[str | None, Option(metavar="N,N", help="Prompt lengths, in turn; default 128.")] = None,
    shared_prefix: Annotated[int | None, Option(metavar="N", help="Tokens that all prompts begin with.")] = None,
    canaries: Annotated[str | None, Option(metavar="SHARE", help="Requests with a known answer; default 0.05.")] = None,
    ttft_p50: Limit = None,
    ttft_p99: Limit = None,
    tpot_p50: Limit = None,
    tpot_p99: Limit = None,
    error_rate: Annotated[str | None, Option(metavar="SHARE", help="Fail above this; default 0.01.")] = None,
    seed: Seed = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
) -> "Plan":
    """Does a server stay right, and how fast is it, over minutes or days?"""
    from metrale_load.recipes.soak import soak_plan

    target = {"url": url, "model": model, "api_key_env": api_key_env, "ca_file": ca_file}
    limits = {"ttft_p50": ttft_p50, "ttft_p99": ttft_p99, "tpot_p50": tpot_p50, "tpot_p99": tpot_p99}
    gate = {
        "dataset": dataset,
        "max_tokens": max_tokens,
        "prompt_tokens": prompt_tokens,
        "shared_prefix": shared_prefix,
        "canaries": canaries,
        "slo": {**limits, "error_rate": error_rate},
    }
    return soak_plan(target, duration, concurrency, rate, gate, seed=seed, timeout=timeout, deadline=deadline)
