"""The state of a run while it goes, for the terminal and for Prometheus."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from msgspec import Struct

from metrale_load.tally import Tally
from scoring.history import Heading
from scoring.records import Figures

_RECENT = 1000  # rows


class Vitals(Struct, frozen=True):
    """What a worker last said of itself."""

    in_flight: int = 0
    cpu: float = 0.0  # share of one core
    late: float = 0.0  # share of the time that its event loop ran behind
    memory: int = 0  # resident bytes


@dataclass
class Live:
    began: float = field(default_factory=monotonic)
    activity: str = "starting"
    heading: Heading | None = None  # the leg under way
    leg_done: int = 0
    gate_began: float = 0.0
    gate_done: int = 0
    gate_planned: int | None = None  # requests, where the gate knows
    workers: dict[int, Vitals] = field(default_factory=dict)
    tallies: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))  # by gate
    recent: deque[Figures] = field(default_factory=lambda: deque(maxlen=_RECENT))
    answered_at: float = 0.0

    def now(self) -> float:
        """The run's clock."""
        return monotonic() - self.began

    def count(self, heading: Heading, rows: Sequence[Figures]) -> None:
        self.leg_done += len(rows)
        self.gate_done += len(rows)
        self.recent.extend(rows)
        if self.tallies[heading.gate].add(heading.role, rows):
            self.answered_at = self.now()

    def in_flight(self) -> int:
        return sum(each.in_flight for each in self.workers.values())

    def silence(self) -> float:
        """For how long the leg under way has had no answer."""
        return self.now() - max(self.answered_at, self.heading.start) if self.heading else 0.0

    def progress(self) -> tuple[float, float] | None:
        """The share done and the seconds left: of the gate where its size is known, else of the leg."""
        if self.heading is None:
            return None
        pace, elapsed = self.heading.pace, self.now() - self.heading.start
        if self.gate_planned:
            share, elapsed = self.gate_done / self.gate_planned, self.now() - self.gate_began
        else:
            share = elapsed / pace.duration if pace.duration else self.leg_done / (pace.requests or 1)
        share = min(share, 1)
        return (share, elapsed * (1 - share) / share) if share else None
