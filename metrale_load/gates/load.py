"""Sends the stages one after another, between canaries that are asked alone."""

from msgspec.structs import replace

from metrale_load import codec
from metrale_load.errors import Halt
from metrale_load.gates.recheck import Recheck
from metrale_load.plan import Plan
from metrale_load.run import Run
from metrale_load.samples.canary import CANARY_ROOM
from metrale_load.samples.chat import budget_key
from metrale_load.samples.dataset import load_dataset
from metrale_load.samples.workload import PROMPT_TOKENS, Workload
from metrale_load.servers.server import Server
from scoring.gates.load import Completed, Config, Role, ShortOnly
from scoring.gates.load.schedule import is_flood
from scoring.records import Request
from scoring.suspects import right

_LONGEST_LEAD = 1024
_TRIALS = 6
_STORED_DATASET = 2**26  # bytes


def prepare(_plan: Plan, config: Config) -> None:
    _dataset(config)


def drive(run: Run, config: Config) -> None:
    server = run.server(config.target)
    workload = _workload(config, run.plan.seed, server)
    recheck = Recheck(run, server)
    # A model that cannot repeat a code proves nothing about correctness, and its speed is still worth measuring.
    checking = bool(config.canaries) and recheck.open()
    if checking and (why := _against_long_canaries(run, server, workload)):
        run.note(ShortOnly(why))
        workload = replace(workload, canary_lead=None)
    for number, stage in enumerate(config.stages, 1):
        its = replace(workload, stage=number, canaries=config.canaries if checking else 0.0)
        # From these `repro` makes a finding's neighbours again. The first holds the dataset for all of them.
        with_dataset = number == 1 and len(codec.encode(its.dataset)) <= _STORED_DATASET
        run.note(its if with_dataset else replace(its, dataset=[]))
        suspects = run.stage(server, its, stage.pace, role=Role.STAGE, number=number)
        run.note(Completed(number))
        for flood in (False, True):  # each kind is judged on its own, so each needs its own sample
            recheck.retry([each for each in suspects if is_flood(each.figures, its.canaries) is flood])
    if checking:
        recheck.close()


def _against_long_canaries(run: Run, server: Server, workload: Workload) -> str:
    """What a model gets wrong alone proves nothing under load, and a fault could hide among such replies."""
    if workload.canary_lead is None:
        return "they do not fit the context"
    for trial in workload.trials(run.nonce, _TRIALS):
        [sent] = run.leg(server, [trial], role=Role.TRIAL)
        if right(sent.request, sent.result, run.nonce) is False:
            return "the model got one wrong alone"
    return ""


def _workload(config: Config, seed: int, server: Server) -> Workload:
    longest = config.shared_prefix + max(config.prompt_tokens or [0])
    if server.context and longest >= server.context:
        told = f"Prompts of {longest} tokens do not fit the context of target {server.name}, which is {server.context}."
        raise Halt("unmeasured", f"{told} Lower prompt_tokens or shared_prefix.")
    lengths = tuple(config.prompt_tokens or PROMPT_TOKENS)
    room = server.context - config.shared_prefix - CANARY_ROOM if server.context else _LONGEST_LEAD
    return Workload(
        config.max_tokens,
        stages=len(config.stages),
        seed=seed,
        prompt_tokens=lengths,
        shared_prefix=config.shared_prefix,
        dataset=_dataset(config),
        canary_lead=min(max(lengths), room, _LONGEST_LEAD) if room >= 0 else None,
    )


def _dataset(config: Config) -> list[Request]:
    """The items as they are sent: what one sets for itself stands."""
    items, counts = [], [stage.requests or 0 for stage in config.stages]
    reached = max(counts) if all(counts) else None
    for each in load_dataset(config.dataset)[:reached] if config.dataset else ():
        items.append(replace(each, body={"temperature": 0, budget_key(each): config.max_tokens} | each.body))
    return items
