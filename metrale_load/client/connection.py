"""One connection, read straight from the event loop. The greenlet that asked sleeps until its reply is whole."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from socket import SHUT_RD
from ssl import SSLWantReadError
from time import monotonic
from typing import Any

import gevent
from gevent.hub import Waiter

from metrale_load.client.reader import Reader
from metrale_load.client.response import Response
from metrale_load.client.route import Route
from metrale_load.client.turns import Turns

_READ, _WRITE = 1, 2
_SCRATCH = memoryview(bytearray(2**18))  # for every read: a new buffer each time would cost more than the copy
_RECORD = 2**14  # the most that TLS puts in one
_BATCH = 64  # events that are held unread: reading many at once is much cheaper
_MORE_TO_COME = (b"}\n\n\r\n", b"}\r\n\r\n\r\n")  # a chunk that ends in an event is never the last
_IDLE_SECONDS = 2  # servers close an idle connection after 5


class Late(Exception):
    """The reply was not whole in time."""


class Connection:
    """Carries one request at a time, and opens itself when needed. It never sends a request again."""

    def __init__(self, route: Route, turns: Turns, keep_alive: bool) -> None:
        self.response = Response()
        self.sent = self.done = 0.0  # by `time.monotonic`
        self._route, self._turns, self._keep_alive = route, turns, keep_alive
        self._loop: Any = gevent.get_hub().loop
        self._link: Any = None
        self._held: list[Any] = []  # each read's bytes, then its time
        self._waiter: Waiter[None] | None = None  # while a reply is awaited

    def exchange(self, message: bytes, reader: Reader, seconds: float) -> None:
        """Send a request, and give the reply's body to the reader. A greenlet that is killed here hangs up."""
        self.sent = monotonic()
        if self.sent - self.done > _IDLE_SECONDS:
            self.close()
        elif self._link is not None:
            self._reading.callback()  # the server may have closed, or said more, since the last poll
        self.response.expect()
        self.done, self._reader, self._unsent = 0.0, reader, memoryview(message)
        self._error: Exception | None = None
        timer = self._loop.timer(seconds)
        timer.start(gevent.getcurrent().throw, Late, update=True)
        try:
            if self._link is None:
                self._open()
            waiter = self._waiter = Waiter()
            self._write()
            waiter.get()
        except Late as late:
            self._break(late)
        except BaseException:
            self._end(None)
            raise
        finally:
            timer.close()
        reader.feed(*self.response.take())
        if self._error:
            raise self._error

    def close(self) -> None:
        if self._link is not None:
            self._reading.close()
            self._writing.close()
            self._link.close()
            self._link = None

    def _open(self) -> None:
        addresses = self._route.addresses()
        self._turns.wait()
        self.sent = monotonic()  # connecting counts towards the server's latency, and waiting for our turn does not
        self._link, self.response = self._route.open(addresses), Response()
        self._writing = self._loop.io(self._link.fileno(), _WRITE)
        self._reading = self._loop.io(self._link.fileno(), _READ)
        self._reading.start(self._listener())

    def _write(self) -> None:
        try:
            while self._unsent and (count := self._link.send(self._unsent)):
                self._unsent = self._unsent[count:]
            blocked = bool(self._unsent)
        except OSError as error:
            # A server may answer and close before it has all of a request. Reading tells what became of it.
            blocked = isinstance(error, BlockingIOError)
        if blocked:
            self._writing.start(self._write)
        else:
            self._writing.stop()

    def _listener(self) -> Callable[[], None]:
        held, room = self._held, 0
        receive = partial(_receive_records, self._link) if self._route.secure else self._link.recv_into

        def read() -> None:
            """Runs once for every token, with the processor's caches cold: it touches as little as it can."""
            nonlocal room
            try:
                data = _SCRATCH[: receive(_SCRATCH)].tobytes()
            except (BlockingIOError, SSLWantReadError):
                return
            except OSError as error:
                self._break(error)
                return
            held.append(data)
            held.append(monotonic())
            if len(held) > room or not data.endswith(_MORE_TO_COME):
                if data and not self.done:
                    self._digest()
                else:
                    self._break(None)
                room = 0 if self.done else room or 2 * _BATCH * self.response.chunked

        return read

    def _digest(self) -> None:
        response = self.response
        try:
            pieces = response.feed(self._held)
            if response.whole:
                self._end(None, keep=self._keep_alive and response.keep_alive and not self._unsent)
            elif pieces >= _BATCH and not self._reader.feed(*response.take()):
                self._end(None)
        except Exception as error:
            self._end(None if response.whole else error)
        self._held.clear()

    def _break(self, error: Exception | None) -> None:
        """The reply can get no further: by this error, or since the server has closed."""
        if self._held and not self.done:
            self._digest()
        self._held.clear()  # what comes while nothing is asked belongs to no request
        if error is None and not self.response.ends_by_closing:
            when = "in the middle of" if self.response.status else "without"
            error = ConnectionError(f"the server closed the connection {when} a reply")
        self._end(error)

    def _end(self, error: Exception | None, keep: bool = False) -> None:
        """Only the first end counts."""
        if not keep:
            self.close()
        if not self.done:
            self.done, self._error = monotonic(), error
        if self._waiter is not None:
            self._turns.wake(self._waiter)
            self._waiter = None


def _receive_records(link: Any, buffer: memoryview) -> int:
    """TLS gives one record a call. Any left for the next poll would be timed late, and ever later."""
    total: int = link.recv_into(buffer)
    with suppress(OSError):
        while 0 < total <= len(buffer) - _RECORD:
            if not (count := link.recv_into(buffer[total:])):
                link.shutdown(SHUT_RD)  # so that the next poll tells of the end
                break
            total += count
    return total
