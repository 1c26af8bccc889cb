"""One request on its way through the server, and the server around it: all that a fault can see and change."""

import time
from collections import deque
from dataclasses import dataclass, field
from random import Random
from typing import Any

from .answer import Answer, Choice
from .cache import PrefixCache
from .decode import Drift
from .request import Request
from .settings import Settings

REMEMBERED_TURNS = 256


@dataclass(eq=False, slots=True)
class World:
    settings: Settings
    cache: PrefixCache = field(default_factory=PrefixCache)
    received: int = 0
    first_request_at: float | None = None  # every time here is time.monotonic()
    running: dict[int, "Turn"] = field(default_factory=dict)  # the batch, by number; queued requests are not in it
    recent: deque["Turn"] = field(default_factory=lambda: deque(maxlen=REMEMBERED_TURNS))  # ended, oldest first
    hang_ups: int = 0
    notes: dict[str, Any] = field(default_factory=dict)  # a fault's own memory, under its name; keep it bounded


@dataclass(eq=False, slots=True)
class Turn:
    world: World
    number: int  # the first request is 1
    request: Request  # as it was sent
    seen: Request  # as the model gets it: replace this to change what it sees
    ttft: float
    tpot: float
    started_at: float = 0.0
    ended_at: float | None = None
    hung_up: bool = False
    acting: str = ""  # the fault at work, so that two faults do not pick the same requests

    # Set from Stage.PREFILL on.
    blocks: list[int] = field(default_factory=list)
    prompt_tokens: int = 0
    cached_tokens: int = 0
    drifts: list[Drift] = field(default_factory=list)
    # Set from Stage.DRAFT on, one for each choice.
    answers: list[Answer] = field(default_factory=list)
    # Set at Stage.DELIVERY.
    choices: list[Choice] = field(default_factory=list)
    completion_tokens: int = 0

    @property
    def neighbours(self) -> list["Turn"]:
        """The other requests in the batch. Those that came later have no answer yet."""
        return [turn for turn in self.world.running.values() if turn is not self]

    @property
    def batch_size(self) -> int:
        return len(self.world.running)

    @property
    def steps(self) -> int:
        """Decoding steps: the choices advance side by side."""
        return max((len(choice.tokens) for choice in self.choices), default=0)

    @property
    def uptime(self) -> float:
        """Seconds since the server's first request."""
        return time.monotonic() - (self.world.first_request_at or self.started_at)

    def dice(self) -> Random:
        """Seeded, and different each time that a request is sent."""
        return Random(f"{self.world.settings.seed}/{self.acting}/{self.request.digest}/{self.number}")

    def fixed_dice(self) -> Random:
        """Seeded, and the same each time that this request is sent."""
        return Random(f"{self.world.settings.seed}/{self.acting}/{self.request.digest}")

    def chance(self, rate: float) -> bool:
        """True for this share of sendings, but never for the preflight."""
        return not self.request.is_preflight and Random(self.dice().random()).random() < rate

    def marked(self, rate: float) -> bool:
        """True for this share of distinct requests, whenever they are sent, but never for the preflight."""
        return not self.request.is_preflight and Random(self.fixed_dice().random()).random() < rate
