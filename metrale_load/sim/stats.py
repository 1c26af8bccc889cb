"""What the server saw of its clients, for tests to check a driver against."""

from collections import OrderedDict
from dataclasses import dataclass, field

REMEMBERED_BODIES = 50_000


@dataclass(slots=True)
class Stats:
    requests: int = 0
    peak: int = 0
    in_flight: int = 0  # queued requests too
    repeats: int = 0
    _sightings: OrderedDict[int, int] = field(default_factory=OrderedDict)

    def arrive(self, body: bytes) -> None:
        self.requests += 1
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        key = hash(body)
        self._sightings[key] = self._sightings.get(key, 0) + 1
        self.repeats += self._sightings[key] == 2
        if len(self._sightings) > REMEMBERED_BODIES:
            self._sightings.popitem(last=False)

    def zero(self) -> None:
        self.requests, self.repeats, self.peak = 0, 0, self.in_flight
        self._sightings.clear()

    def report(self) -> dict[str, int]:
        return {"requests": self.requests, "peak": self.peak, "in_flight": self.in_flight, "repeats": self.repeats}
