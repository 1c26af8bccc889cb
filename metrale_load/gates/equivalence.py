"""Sends the same samples to the sync server, to it again as a control, and to the async server."""

from msgspec.structs import replace

from metrale_load.errors import InputError
from metrale_load.plan import Plan
from metrale_load.run import Run
from metrale_load.samples.builtin import builtin_samples
from metrale_load.samples.dataset import load_dataset
from metrale_load.servers.server import Server
from scoring.gates.equivalence import Config, Diagnostics, Lane, Planned, Role
from scoring.records import Request

_SAMPLES = 64
_CONCURRENCY = (1, 4, 16)


def prepare(plan: Plan, config: Config) -> None:
    for name in (name for lane in config.lanes.values() for name in (lane.sync, lane.async_)):
        if name not in plan.targets:
            raise InputError(f"gates.equivalence: without lanes, the plan needs a target named {name!r}")
        if not plan.targets[name].url:
            raise InputError(f"gates.equivalence: target {name} has no url")
    _planned(config)


def drive(run: Run, config: Config) -> None:
    planned = _planned(config)
    run.note(planned)
    run.expect(len(config.lanes) * len(planned.concurrency) * (2 + config.control) * planned.samples)
    for name, lane in config.lanes.items():
        if not _drive_lane(run, config, planned, name, lane, cold=config.cache == "cold"):
            _drive_lane(run, config, planned, name, lane, cold=False)


def _drive_lane(run: Run, config: Config, planned: Planned, name: str, lane: Lane, cold: bool) -> bool:
    """False when the lane must start over, because a server that was not up before has no means to be cold."""
    known = [run.server(each) for each in (lane.async_,) if not run.plan.targets[each].serve]
    known.append(sync := run.server(lane.sync))
    cold &= all(server.can_be_cold for server in known)
    context = min(filter(None, (server.context for server in known)), default=None)
    samples = _samples(run.plan.seed, config, planned.samples, context)

    def send(server: Server, *roles: Role) -> None:
        if not cold:
            run.leg(server, [_one_token(sample) for sample in samples], role=Role.WARM_UP, group=name)
        watched = [*config.diagnostics, *config.required_diagnostics] if Role.ASYNC in roles else []
        before = server.scrape(watched) if watched else None
        for role in roles:
            for concurrency in planned.concurrency:
                run.leg(server, samples, concurrency, role=role, group=name, fields=server.make_cold() if cold else {})
        if before is not None and (after := server.scrape(watched)):
            # A server may first export a counter once it has counted something.
            run.note(Diagnostics(name, {key: value - before.get(key, 0) for key, value in after.items()}))

    send(sync, Role.SYNC, *[Role.CONTROL] * config.control)
    other = run.server(lane.async_)
    if cold and not other.can_be_cold:
        return False
    send(other, Role.ASYNC)
    return True


def _planned(config: Config) -> Planned:
    available = len(load_dataset(config.dataset)) if config.dataset else None
    count = config.samples if isinstance(config.samples, int) else available if config.samples else None
    count = count or min(_SAMPLES, available or _SAMPLES)
    if available and count > available:
        raise InputError(f"gates.equivalence.samples: {count} were asked for, and {config.dataset} holds {available}")
    concurrency = config.concurrency or [each for each in _CONCURRENCY if each <= count]
    if max(concurrency) > count:
        raise InputError(f"gates.equivalence.concurrency: {max(concurrency)} is above the number of samples, {count}")
    return Planned(count, concurrency)


def _samples(seed: int, config: Config, count: int, context: int | None) -> list[Request]:
    if not config.dataset:
        return builtin_samples(seed, count, config.max_tokens, context)
    return [
        replace(each, body=_budget(each, config.max_tokens) | each.body | {"temperature": 0})
        for each in load_dataset(config.dataset)[:count]
    ]


def _budget(sample: Request, tokens: int) -> dict[str, int]:
    return {"max_completion_tokens" if "max_completion_tokens" in sample.body else "max_tokens": tokens}


def _one_token(sample: Request) -> Request:
    return replace(sample, body=sample.body | _budget(sample, 1), expect=None)
