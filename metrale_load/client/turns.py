"""Output is timed when it is read, so reading comes first: all else runs in short turns, with polls between."""

from collections import deque
from time import monotonic
from typing import Any

import gevent
from gevent.hub import Waiter

_TURN = 0.0005  # seconds


class Turns:
    def __init__(self) -> None:
        loop: Any = gevent.get_hub().loop
        self._timer = loop.timer(0, priority=-1)
        self._waiting: deque[Waiter[None]] = deque()

    def wake(self, waiter: "Waiter[None]") -> None:
        if not self._waiting:
            self._timer.start(self._run)
        self._waiting.append(waiter)

    def wait(self) -> None:
        waiter: Waiter[None] = Waiter()
        self.wake(waiter)
        waiter.get()

    def _run(self) -> None:
        self._timer.stop()
        waiting, until = self._waiting, monotonic() + _TURN
        while waiting and monotonic() < until:
            waiting.popleft().switch(None)
        if waiting:
            self._timer.start(self._run)
