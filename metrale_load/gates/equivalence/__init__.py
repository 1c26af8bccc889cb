"""Sends the same samples to the sync server, to it again as a control, and to the async server."""

from metrale_load.errors import InputError
from metrale_load.gates.equivalence.lane import LanePass, legs_of
from metrale_load.gates.equivalence.recording import Recording
from metrale_load.gates.equivalence.samples import settle
from metrale_load.plan import Plan
from metrale_load.run import Run
from scoring.gates.equivalence import Config, Planned


def prepare(plan: Plan, config: Config) -> None:
    for name in (name for lane in config.lanes.values() for name in (lane.sync, lane.async_)):
        if name not in plan.targets:
            raise InputError(f"gates.equivalence: without lanes, the plan needs a target named {name!r}")
        if not (plan.targets[name].url or plan.targets[name].recorded):
            raise InputError(f"gates.equivalence: target {name} has no url")
    planned, recordings = _settled(plan, config)
    for lane, its in recordings.items():
        _check_recordings(config, planned, lane, its)


def drive(run: Run, config: Config) -> None:
    planned, recordings = _settled(run.plan, config)
    run.note(planned)
    live = [leg for lane, its in recordings.items() for leg in legs_of(config, planned, lane) if leg[0] not in its]
    run.expect(len(live) * planned.samples)
    for lane, its in recordings.items():
        if not LanePass(run, config, planned, lane, its, cold=config.cache == "cold").drive():
            LanePass(run, config, planned, lane, its, cold=False).drive()


def _settled(plan: Plan, config: Config) -> tuple[Planned, dict[str, dict[str, Recording]]]:
    """The size of a lane, and each lane's recorded targets."""
    recordings = {
        name: {
            target: Recording.read(folder, name)
            for target in (lane.sync, lane.async_)
            if (folder := plan.targets[target].recorded)
        }
        for name, lane in config.lanes.items()
    }
    if config.recorded_samples and not all(recordings.values()):
        raise InputError("gates.equivalence.recorded_samples: every lane needs a recorded target")
    first = next((each for its in recordings.values() for each in its.values()), None)
    return settle(config, first), recordings


def _check_recordings(config: Config, planned: Planned, lane: str, recordings: dict[str, Recording]) -> None:
    for target, role, concurrency in legs_of(config, planned, lane):
        if target in recordings:
            recordings[target].require(role, concurrency)
    warm = config.cache == "warm" or any(each.warm_ups for each in recordings.values())
    for each in recordings.values():
        if warm and not each.warm_ups:
            raise InputError(f"{each.folder} met cold caches, so it cannot be held against warm ones.")
        if config.tolerant and not each.config.tolerant:
            raise InputError(f"{each.folder} holds no logprobs. Record it with --tolerant.")
        if config.recorded_samples and len(each.samples) < planned.samples:
            raise InputError(f"gates.equivalence.samples: lane {lane} of {each.folder} has only {len(each.samples)}")
