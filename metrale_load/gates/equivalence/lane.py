"""One pass over a lane: sync at every concurrency, the control, then async."""

from dataclasses import dataclass, field

from metrale_load.errors import Halt
from metrale_load.gates.equivalence.recording import Recording
from metrale_load.gates.equivalence.samples import one_token, samples_of
from metrale_load.run import Run
from metrale_load.servers.server import Server
from scoring.gates.equivalence import Config, Diagnostics, Planned, Role
from scoring.gates.equivalence.pairs import Comparison
from scoring.records import Exchange, Request

_FEW = 5  # fewer divergences than this could have missed the control by luck
_REPEATS = 3


def legs_of(config: Config, planned: Planned, lane: str) -> list[tuple[str, Role, int]]:
    """Target, role and concurrency, in the order sent."""
    sides = config.lanes[lane]
    levels = [config.reference_concurrency] if config.reference_concurrency else planned.concurrency
    roles = [Role.SYNC, Role.CONTROL] if config.control else [Role.SYNC]
    references = [(sides.sync, role, level) for role in roles for level in levels]
    return references + [(sides.async_, Role.ASYNC, level) for level in planned.concurrency]


@dataclass
class LanePass:
    run: Run
    config: Config
    planned: Planned
    name: str
    recordings: dict[str, Recording]  # by target
    cold: bool
    _samples: list[Request] = field(default_factory=list)
    _sent: dict[tuple[Role, int], list[Exchange]] = field(default_factory=dict)
    _warmed: str = ""  # the target that was last warmed up

    def drive(self) -> bool:
        """False when the lane must start over warm, because a server that was not up before cannot be cold."""
        lane = self.config.lanes[self.name]
        self._meet_servers()
        legs = legs_of(self.config, self.planned, self.name)
        for target, role, concurrency in legs:
            if role is not Role.ASYNC:
                self._leg(target, role, concurrency)
        other = None if lane.async_ in self.recordings else self.run.server(lane.async_)
        if other and not self._keeps_cache_state(other):
            return False
        self._warm_up(lane.async_)
        watched = [*self.config.diagnostics, *self.config.required_diagnostics]
        before = other.scrape(watched) if other and watched else None
        for concurrency in self.planned.concurrency:
            self._leg(lane.async_, Role.ASYNC, concurrency)
        if other and before is not None and (after := other.scrape(watched)):
            # A server may first export a counter once it has counted something.
            self.run.note(Diagnostics(self.name, {key: value - before.get(key, 0) for key, value in after.items()}))
        if self.config.control and not self.config.tolerant and lane.sync not in self.recordings:
            self._repeat_controls(lane.sync)
        return True

    def _meet_servers(self) -> None:
        """Settle the cache state and the samples, from the servers that can be asked without starting them twice."""
        lane, targets = self.config.lanes[self.name], self.run.plan.targets
        live = [each for each in dict.fromkeys((lane.async_, lane.sync)) if each not in self.recordings]
        known = [self.run.server(each) for each in live if not targets[each].serve or each == live[-1]]
        recording = next(iter(self.recordings.values()), None)
        if recording:
            self.cold = not recording.warm_ups
        self.cold &= all(self._keeps_cache_state(server) for server in known)
        context = min(filter(None, (server.context for server in known)), default=None)
        self._samples = samples_of(self.config, self.planned.samples, self.run.plan.seed, context, recording)

    def _keeps_cache_state(self, server: Server) -> bool:
        if self.cold and not server.can_be_cold and self.recordings:
            reason = f"The recorded run met cold caches, and target {server.name} has no means to empty its own."
            raise Halt("cache-mismatch", f"{reason} Give it a reset path, or record again with cache: warm.")
        return not self.cold or server.can_be_cold

    def _warm_up(self, target: str) -> None:
        if self.cold or self._warmed == target:
            return
        self._warmed = target
        if recording := self.recordings.get(target):
            recording.play_warm_up(self.run, target, self.name)
        else:
            samples = [one_token(each) for each in self._samples]
            self.run.leg(self.run.server(target), samples, role=Role.WARM_UP, group=self.name)

    def _leg(self, target: str, role: Role, concurrency: int, repeat: int = 0) -> None:
        self._warm_up(target)
        if recording := self.recordings.get(target):
            sent = recording.play(self.run, target, self.name, self._samples, role, concurrency)
        else:
            server = self.run.server(target)
            fields = server.make_cold() if self.cold else {}
            sent = self.run.leg(
                server, self._samples, concurrency, role=role, group=self.name, number=repeat, fields=fields
            )
        self._sent[role, concurrency] = sent

    def _repeat_controls(self, target: str) -> None:
        levels = {each: self.config.reference_concurrency or each for each in self.planned.concurrency}
        doubtful = [level for each, level in levels.items() if 0 < self._diverged(level, Role.ASYNC, each) < _FEW]
        for level in dict.fromkeys(doubtful):
            for repeat in range(1, _REPEATS + 1):
                if self._diverged(level, Role.CONTROL, level):
                    break
                self.run.expect(len(self._samples))
                self._leg(target, Role.CONTROL, level, repeat)

    def _diverged(self, reference: int, role: Role, concurrency: int) -> int:
        ids = [each.id for each in self._samples]
        return len(Comparison.of(ids, self._sent[Role.SYNC, reference], self._sent[role, concurrency]).diverged)
