"""What the master and its workers say to each other, over Locust's channel.

Each message travels as [version, JSON bytes]: any release can read the version, and msgpack never meets model output.
"""

from msgspec import Struct

from metrale_load.client.endpoint import Endpoint
from metrale_load.live import Vitals
from metrale_load.run import Kept
from metrale_load.samples.workload import Workload
from scoring.history import Effort, Heading
from scoring.records import Figures

TO_WORKER = "metrale_load_down"
TO_MASTER = "metrale_load_up"

BEAT = 0.5  # seconds between Ticks, and between Pulses
# Silence is counted in the listener's own beats, so that a stall on its side accuses nobody.
MASTER_LOST = 14  # a worker that is cut off hangs up
WORKER_LOST = 18  # before the others take over its slots
MASTER_GONE = 50


class Tick(Struct, tag=True):
    """The master is alive. `now` is the run's clock, which workers only ever compare with their own."""

    now: float


class Order(Struct, tag=True):
    """A leg begins."""

    now: float
    heading: Heading
    endpoint: Endpoint
    nonce: str
    worker: int
    workload: Workload | None


class Ticket(Struct, array_like=True, omit_defaults=True, gc=False):
    """Leave to send one request, once."""

    position: int
    due: float | None = None  # in an open loop, on the run's clock
    request: str | None = None  # packed; without it, the workload makes it


class Deal(Struct, tag=True):
    leg: int
    slots: int
    tickets: list[Ticket]
    media: dict[str, str]  # what these tickets need and this worker has not had
    until: float | None  # on the run's clock: when a closed loop of a set duration stops sending


class Stop(Struct, tag=True):
    """Drop what is left of this leg."""

    leg: int


class Pulse(Struct, tag=True):
    """A worker is alive. The first one is its hello."""

    vitals: Vitals


class Report(Struct, tag=True):
    """The first one of a load stage is empty, and says that the worker is ready."""

    leg: int
    rows: list[Figures]
    kept: list[Kept]
    unsent: list[int]
    effort: Effort
    last: bool  # the worker has left this leg


class Trouble(Struct, tag=True):
    """A worker cannot do its part, so the run cannot go on."""

    reason: str


class Goodbye(Struct, tag=True):
    pass


Down = Tick | Order | Deal | Stop
Up = Pulse | Report | Trouble | Goodbye
