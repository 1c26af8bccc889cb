"""The options that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

if TYPE_CHECKING:
    from metrale_load.plan import Plan

Model = Annotated[str | None, Option(help="The model; default: the only one that the server lists.")]
KeyVariable = Annotated[str | None, Option(metavar="NAME", help="The environment variable that holds the API key.")]
CaFile = Annotated[Path | None, Option(help="Certificates to trust instead of the usual ones.")]
Dataset = Annotated[Path | None, Option(help="Your own requests, instead of the built-in ones.")]
MaxTokens = Annotated[int | None, Option(help="The token budget of a reply.")]
Seed = Annotated[int | None, Option(help="Fixes the generated samples.")]
Timeout = Annotated[str | None, Option(metavar="TIME", help="For each request; default 300s.")]
Deadline = Annotated[str | None, Option(metavar="TIME", help="For the whole run.")]


@dataclass
class Launch:
    """How a plan is run, as against what it says."""

    out: Annotated[Path | None, Option(help="The run folder; default runs/<time>.")] = None
    workers: Annotated[int | None, Option(min=1, max=256, help="Local worker processes.")] = None
    expect_workers: Annotated[int | None, Option(min=1, help="Wait for this many remote workers.")] = None
    listen: Annotated[str | None, Option(metavar="HOST:PORT", help="Where remote workers connect.")] = None
    worker_wait: Annotated[int | None, Option(min=1, metavar="SECONDS", help="How long to wait for them; 300.")] = None
    metrics: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve live Prometheus metrics.")] = None
    push: Annotated[str | None, Option(metavar="URL", help="Send the final metrics to a Pushgateway.")] = None
    print_plan: Annotated[bool, Option("--print-plan", help="Print the plan as YAML and stop.")] = False


def runs_plan(**defaults: Any) -> Callable[[Callable[..., "Plan"]], Callable[..., None]]:
    """Make a command of a function that builds a plan: it gains Launch's options, with these defaults."""

    def decorate(build: Callable[..., "Plan"]) -> Callable[..., None]:
        shared = inspect.signature(Launch).parameters

        @functools.wraps(build)
        def command(**given: Any) -> None:
            from metrale_load.plan import dump

            how = Launch(**{name: given.pop(name) for name in shared})
            plan = build(**given)
            if how.print_plan:
                print(dump(plan), end="")
                return
            from metrale_load.cli.launch import launch

            raise Exit(launch(plan, how))

        extra = [each.replace(default=defaults.get(name, each.default)) for name, each in shared.items()]
        parameters = [*inspect.signature(build).parameters.values(), *extra]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate
