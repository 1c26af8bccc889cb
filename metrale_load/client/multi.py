"""libcurl's multi interface on gevent's loop. A greenlet sleeps until its transfer is whole.

Output is timed when it is read, so reading comes first: starting and finishing transfers is done in short turns, with
a poll of the sockets between any two.
"""

from collections import deque
from time import monotonic
from typing import Any

import gevent
import pycurl
from gevent.hub import Waiter

_READ_WRITE = pycurl.POLL_INOUT  # libcurl and gevent give reading and writing the same two bits
_TURN = 0.0005  # seconds of finishing
_STARTS = 32  # in one turn

Outcome = tuple[int, str, float]
"""libcurl's error number or 0, its message, and when the transfer ended."""


class Multi:
    def __init__(self) -> None:
        self._loop: Any = gevent.get_hub().loop
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)
        self._multi.setopt(pycurl.M_MAXCONNECTS, 2**20)
        self._watchers: dict[int, Any] = {}
        self._new: deque[tuple[pycurl.Curl, Any]] = deque()
        self._waiters: dict[pycurl.Curl, Any] = {}
        self._ended: deque[tuple[Any, Outcome]] = deque()
        self._next_turn: Any = self._loop.timer(0, priority=-1)
        self._timer: Any = None
        self._due = False

    def perform(self, curl: pycurl.Curl) -> Outcome:
        """Run one transfer. A greenlet that is killed here hangs up."""
        waiter: Waiter[Outcome] = Waiter()
        self._new.append((curl, waiter))
        self._turn_soon()
        try:
            return waiter.get()
        finally:
            if self._waiters.pop(curl, None) is None:
                self._new.remove((curl, waiter))
            else:
                self._multi.remove_handle(curl)

    def _watch(self, what: int, fd: int, _multi: object, _data: object) -> None:
        if old := self._watchers.pop(fd, None):
            old.close()
        if what == pycurl.POLL_REMOVE:
            self._turn_soon()
        elif what:
            # The loop calls straight into libcurl: no Python runs for a read but the write callback.
            watcher = self._watchers[fd] = self._loop.io(fd, what & _READ_WRITE)
            watcher.start(self._multi.socket_action, fd, 0 if what == _READ_WRITE else what)

    def _set_timer(self, milliseconds: int) -> None:
        if self._timer is not None:
            self._timer.close()
            self._timer = None
        if milliseconds == 0:
            self._expire()
        elif milliseconds > 0:
            self._timer = self._loop.timer(milliseconds / 1000)
            self._timer.start(self._expire)

    def _expire(self) -> None:
        self._due = True
        self._turn_soon()

    def _turn_soon(self) -> None:
        if not self._next_turn.active:
            self._next_turn.start(self._turn)

    def _turn(self) -> None:
        self._next_turn.stop()
        now = monotonic()
        _, done, failed = self._multi.info_read()
        self._ended += [(self._waiters[curl], (0, "", now)) for curl in done]
        self._ended += [(self._waiters[curl], (number, message, now)) for curl, number, message in failed]
        while self._ended and monotonic() < now + _TURN:
            waiter, outcome = self._ended.popleft()
            waiter.switch(outcome)
        for _ in range(min(len(self._new), _STARTS)):
            curl, waiter = self._new.popleft()
            self._waiters[curl] = waiter
            self._multi.add_handle(curl)
        if self._due:
            self._due = False
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self._turn_soon()  # a transfer may have ended without ever being watched
        if self._ended or self._new:
            self._turn_soon()
