"""A target whose legs an earlier run sent. Only its requests and replies are read: nothing of its plan is run."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from metrale_load.errors import InputError
from metrale_load.run import Run
from metrale_load.store.reader import open_run
from scoring.gates.equivalence import Config, Planned, Role
from scoring.gates.equivalence.lanes import LegKey, scored_legs
from scoring.history import Leg
from scoring.records import Cause, Exchange, Failure, Figures, Request
from scoring.verdict import named

_UNMATCHED = Failure(Cause.MISSING, "the recorded run was not sent this request")


@dataclass(frozen=True)
class Recording:
    """One lane of a stored run."""

    folder: str
    config: Config
    planned: Planned
    legs: dict[LegKey, Leg]
    warm_ups: list[Leg]

    @classmethod
    def read(cls, folder: str, lane: str) -> "Recording":
        """The lane of this name, or the only one."""
        with open_run(Path(folder)) as stored:
            config, history = stored.gates.get("equivalence"), stored.history("equivalence")
        if not isinstance(config, Config) or not (planned := history.noted(Planned)):
            raise InputError(f"{folder} holds no run of the equivalence gate.")
        if lane not in config.lanes and len(config.lanes) > 1:
            raise InputError(f"{folder} has the lanes {named(config.lanes)}. Write a plan with a lane of such a name.")
        legs, warm_ups = scored_legs(history, lane if lane in config.lanes else next(iter(config.lanes)))
        if not legs:
            raise InputError(f"{folder} stopped before it sent any samples.")
        return cls(folder, config, planned[-1], legs, warm_ups)

    @property
    def samples(self) -> list[Request]:
        return [each.request for each in next(iter(self.legs.values())).exchanges]

    def require(self, role: Role, concurrency: int) -> None:
        if (role, concurrency, 0) not in self.legs:
            levels = named(str(level) for its, level, _ in self.legs if its == role)
            advice = f"It has them at {levels}." if levels else "Set control: false." * (role is Role.CONTROL)
            raise InputError(f"{self.folder} has no {role} leg at concurrency {concurrency}. {advice}".strip())

    def play(
        self, run: Run, target: str, lane: str, samples: Sequence[Request], role: Role, concurrency: int
    ) -> list[Exchange]:
        """Copy the legs of this role and concurrency into `run`, with any repeats of the control."""
        for (its_role, level, _), leg in self.legs.items():
            if (its_role, level) == (role, concurrency):
                pace = replace(leg.heading.pace, requests=len(samples))
                run.adopt(replace(leg.heading, target=target, group=lane, pace=pace), _matched(samples, leg))
        return _matched(samples, self.legs[role, concurrency, 0])

    def play_warm_up(self, run: Run, target: str, lane: str) -> None:
        leg = self.warm_ups[0]
        run.adopt(replace(leg.heading, target=target, group=lane), leg.exchanges)


def _matched(samples: Sequence[Request], leg: Leg) -> list[Exchange]:
    """Each sample with the recorded result of the very same request, whatever its id was."""
    recorded = defaultdict(list)
    for each in reversed(leg.exchanges):
        recorded[_asked(each.request)].append(each)
    return [
        replace(found.pop(), request=sample)
        if (found := recorded[_asked(sample)])
        else Exchange(sample, _UNMATCHED, Figures(0, cause=Cause.MISSING))
        for sample in samples
    ]


def _asked(request: Request) -> str:
    """Below the top level, the order of keys can reach the prompt, and so counts."""
    return json.dumps([sorted(request.body.items()), request.stream, request.thinking])
