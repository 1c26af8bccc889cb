"""Admits requests to the batch, and hands out their replies at the set pace."""

import contextlib
import errno
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from socket import MSG_PEEK

import gevent
from gevent.lock import DummySemaphore, Semaphore
from gevent.socket import socket, wait_read

from . import wire
from .faults.fault import Fault
from .model import respond
from .parse import parse_request
from .settings import Settings
from .stats import Stats
from .turn import Turn, World

# A shorter wait is not worth a watcher on the socket: the next write finds the hang-up.
WATCHED_WAIT = 0.02
LONGEST_WAIT = 3600.0


class Scheduler:
    def __init__(self, settings: Settings, faults: Sequence[Fault]) -> None:
        self.world = World(settings)
        self.stats = Stats()
        self._faults = faults
        self._slots = Semaphore(settings.slots) if settings.slots else DummySemaphore()

    def serve(
        self, body: bytes, responses: bool, client: socket, begin: Callable[[str], object]
    ) -> Generator[bytes, None, None]:
        """The reply's bytes, each when due. `begin` gets the content type once no Refusal can come any more."""
        with self._admitted(body, responses) as turn:
            # Answering halfway to the first token lets a burst gather into a batch, and hides the time that it takes.
            _share_loop(client, turn, 0.5)
            respond(turn, self._faults)
            if turn.request.path == "streamed":
                begin("text/event-stream")
                last = yield from _stream(client, turn)
            else:
                last = wire.encode(wire.response(turn) if responses else wire.completion(turn))
                _share_loop(client, turn, 1)
                _wait(client, turn.started_at + turn.ttft + turn.tpot * max(0, turn.steps - 1))
                begin("application/json")
        # The request has left the batch by now, so a client's instant refill never overlaps it.
        yield last

    @contextlib.contextmanager
    def _admitted(self, body: bytes, responses: bool) -> Iterator[Turn]:
        world, settings = self.world, self.world.settings
        arrived_at = time.monotonic()
        world.first_request_at = world.first_request_at or arrived_at
        world.received += 1
        self.stats.arrive(body)
        try:
            request = parse_request(body, responses, settings)
            turn = Turn(world, world.received, request, request, settings.ttft, settings.tpot)
            queued = self._slots.locked()
            with self._slots:
                turn.started_at = time.monotonic() if queued else arrived_at
                world.running[turn.number] = turn
                try:
                    yield turn
                except (ConnectionError, GeneratorExit):
                    turn.hung_up = True
                    world.hang_ups += 1
                    raise
                finally:
                    turn.ended_at = time.monotonic()
                    world.recent.append(world.running.pop(turn.number))
        finally:
            self.stats.in_flight -= 1


def _stream(client: socket, turn: Turn) -> Generator[bytes, None, bytes]:
    """Yields all but the last write, which it returns. Whatever is already due goes out in one write."""
    events = wire.Events(turn)
    pending = [events.opening()]
    if not turn.ttft:
        _share_loop(client, turn, 1)
    for step, event in enumerate(events.steps()):
        due = turn.started_at + turn.ttft + step * turn.tpot
        if due > time.monotonic():
            yield wire.to_bytes("".join(pending))
            pending.clear()
            _wait(client, due)
        pending.append(event)
    _wait(client, turn.started_at + turn.ttft)  # an empty reply takes its time too
    return wire.to_bytes("".join(pending) + events.closing())


def _share_loop(client: socket, turn: Turn, part_of_ttft: float) -> None:
    """Lets other requests in. Without this, an unpaced server would never have a batch."""
    due = turn.started_at + turn.ttft * part_of_ttft
    if due > time.monotonic():
        _wait(client, due)
    elif not turn.tpot:
        gevent.idle()


def _wait(client: socket, due: float) -> None:
    """Sleeps until an absolute time, so that delays never add up. Raises ConnectionError if the client hangs up."""
    while (delay := min(due - time.monotonic(), LONGEST_WAIT)) > 0:
        if delay > WATCHED_WAIT:
            try:
                wait_read(client.fileno(), timeout=delay)
            except TimeoutError:
                continue
            if not client.recv(1, MSG_PEEK):
                raise ConnectionResetError(errno.ECONNRESET, "the client hung up")
        gevent.sleep(min(delay, WATCHED_WAIT))
