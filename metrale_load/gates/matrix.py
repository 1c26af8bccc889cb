"""Boots each target in turn and probes it."""

from pathlib import Path

from metrale_load import baseline
from metrale_load.errors import Halt, InputError, Unavailable
from metrale_load.plan import Plan
from metrale_load.run import Run
from metrale_load.samples.probes import probes
from scoring.gates.matrix import Boot, Config, Roster, Round, Updated
from scoring.verdict import Status


def prepare(plan: Plan, config: Config) -> None:
    for name in _roster(plan, config).planned:
        if not plan.targets[name].url:
            raise InputError(f"gates.matrix.targets: {name} has no url")
    if config.baseline and config.update_baseline:
        baseline.check_writable(Path(config.baseline))


def drive(run: Run, config: Config) -> None:
    try:
        roster = _roster(run.plan, config)
        run.note(roster)
        rounds = [_round(run, config, name, roster.baselines.get(name)) for name in roster.planned]
        if config.baseline and config.update_baseline:
            speeds = {each.name: each.speed for each in rounds if each.speed and each.status is Status.PASS}
            if speeds:
                baseline.update(Path(config.baseline), speeds)
            run.note(Updated(speeds))
    except InputError as error:  # the file was fine when the run began
        raise Halt("baseline", f"{error}.") from None


def _roster(plan: Plan, config: Config) -> Roster:
    names = config.targets or [name for name, target in plan.targets.items() if not target.recorded]
    skipped = {name: why for name in names if (why := plan.targets[name].skip)}
    excluded = [name for name in names if name not in skipped and config.include.casefold() not in name.casefold()]
    planned = [name for name in names if name not in skipped and name not in excluded]
    speeds = baseline.read(Path(config.baseline), may_be_missing=config.update_baseline) if config.baseline else {}
    return Roster(planned, skipped, excluded, {name: speeds[name] for name in planned if name in speeds})


def _round(run: Run, config: Config, name: str, speed: float | None) -> Round:
    try:
        server = run.server(name, check=False)
    except Unavailable as error:
        run.note(boot := Boot(name, problem=str(error)))
        return Round(name, boot, {}, speed)
    run.note(boot := Boot(name, server.target.model, server.listed))
    asked = probes(name, run.plan.seed, config.long_context_tokens, server.context)
    exchanges = {probe: run.leg(server, requests, role=probe, group=name) for probe, requests in asked.items()}
    return Round(name, boot, exchanges, speed)
