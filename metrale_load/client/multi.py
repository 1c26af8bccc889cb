"""libcurl's multi interface on gevent's loop. A greenlet sleeps until its transfer is whole."""

from typing import Any

import gevent
import pycurl
from gevent.hub import Waiter

# libcurl and gevent give reading and writing the same two bits.
_READ_WRITE = pycurl.POLL_INOUT


class Multi:
    def __init__(self) -> None:
        self._loop: Any = gevent.get_hub().loop
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)
        self._multi.setopt(pycurl.M_MAXCONNECTS, 2**20)
        self._watchers: dict[int, Any] = {}
        self._waiters: dict[pycurl.Curl, Any] = {}
        self._timer: Any = None
        self._due = False
        self._settling = False

    def perform(self, curl: pycurl.Curl) -> tuple[int, str]:
        """Run one transfer. Returns libcurl's error number and message, or 0."""
        waiter = self._waiters[curl] = Waiter()
        self._multi.add_handle(curl)
        try:
            # Send now: waiting for the loop's next turn would count towards the server's latency.
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self._settle_soon()
            outcome: tuple[int, str] = waiter.get()
            return outcome
        finally:
            del self._waiters[curl]
            self._multi.remove_handle(curl)

    def _watch(self, what: int, fd: int, _multi: object, _data: object) -> None:
        if old := self._watchers.pop(fd, None):
            old.close()
        if what == pycurl.POLL_REMOVE:
            self._settle_soon()
        elif what:
            # The loop calls straight into libcurl: no Python runs for a read but the write callback.
            watcher = self._watchers[fd] = self._loop.io(fd, what & _READ_WRITE)
            watcher.start(self._multi.socket_action, fd, 0 if what == _READ_WRITE else what)

    def _set_timer(self, milliseconds: int) -> None:
        if self._timer is not None:
            self._timer.close()
            self._timer = None
        self._due = milliseconds == 0
        if self._due:
            self._settle_soon()
        elif milliseconds > 0:
            self._timer = self._loop.timer(milliseconds / 1000)
            self._timer.start(self._expire)

    def _expire(self) -> None:
        self._due = True
        self._settle_soon()

    def _settle_soon(self) -> None:
        if not self._settling:
            self._settling = True
            self._loop.run_callback(self._settle)

    def _settle(self) -> None:
        """Serve libcurl's timers, then wake the greenlets whose transfers have ended."""
        self._settling = False
        if self._due:
            self._due = False
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, done, failed = self._multi.info_read()
        ended = [(curl, 0, "") for curl in done] + failed
        for waiter, number, message in [(self._waiters[curl], number, message) for curl, number, message in ended]:
            waiter.switch((number, message))
