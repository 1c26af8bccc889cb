"""Sends the stages, one after another."""

from msgspec.structs import replace

from metrale_load.errors import Halt
from metrale_load.plan import Plan
from metrale_load.run import Run
from metrale_load.samples.dataset import load_dataset
from metrale_load.samples.workload import Workload
from scoring.gates.load import Completed, Config, Role
from scoring.records import Request

_PROMPT_TOKENS = (128,)


def prepare(_plan: Plan, config: Config) -> None:
    _dataset(config)


def drive(run: Run, config: Config) -> None:
    server = run.server(config.target)
    longest = config.shared_prefix + max(config.prompt_tokens or [0])
    if server.context and longest >= server.context:
        told = f"Prompts of {longest} tokens do not fit the context of target {server.name}, which is {server.context}."
        raise Halt("unmeasured", f"{told} Lower prompt_tokens or shared_prefix.")
    lengths = tuple(config.prompt_tokens or _PROMPT_TOKENS)
    workload = Workload(config.max_tokens, 0, run.plan.seed, lengths, config.shared_prefix, _dataset(config))
    for number, stage in enumerate(config.stages, 1):
        run.stage(server, replace(workload, stage=number), stage.pace, role=Role.STAGE, number=number)
        run.note(Completed(number))


def _dataset(config: Config) -> list[Request]:
    budget = {"max_tokens": config.max_tokens}
    return [
        each if "max_completion_tokens" in each.body else replace(each, body=budget | each.body)
        for each in (load_dataset(config.dataset) if config.dataset else ())
    ]
