"""Faults that keep a reply from coming."""

import math
import time

import gevent

from ..request import Refusal
from ..turn import Turn
from .fault import Fault, Stage


def http_500(turn: Turn, rate: float = 1) -> None:
    """Requests other than the preflight get HTTP 500."""
    if turn.chance(rate):
        raise Refusal(500, "the engine failed")


def hang(turn: Turn, n: int = 1) -> None:
    """Requests after the Nth never finish."""
    if turn.number > n:
        turn.ttft = math.inf


def stall(turn: Turn, at: float, seconds: float) -> None:
    """The whole server pauses once, AT seconds after its first request."""
    if turn.acting not in turn.world.notes:
        # Nothing is monkey-patched, so this sleep stops every greenlet.
        turn.world.notes[turn.acting] = gevent.spawn_later(max(0, at - turn.uptime), time.sleep, seconds)


FAULTS = (
    Fault(Stage.ARRIVAL, http_500),
    Fault(Stage.DELIVERY, hang),
    Fault(Stage.ARRIVAL, stall),
)
