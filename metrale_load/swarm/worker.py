"""A worker: obeys the master's messages, and stops when it no longer hears them. A lone process has one too."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Collection
from time import monotonic, process_time
from typing import Any

import gevent
import psutil
from gevent.queue import SimpleQueue
from locust.runners import Runner, WorkerRunner

from metrale_load import __version__, codec
from metrale_load.client.session import Session
from metrale_load.errors import InputError
from metrale_load.live import Vitals
from metrale_load.swarm import messages
from metrale_load.swarm.messages import Deal, Down, Goodbye, Order, Pulse, Stop, Tick, Trouble, Up
from metrale_load.swarm.shift import Shift
from scoring.history import PROBE, SLACK

_decode: Callable[[bytes], Down] = codec.decoder(Down)


class Worker:
    def __init__(self, runner: Runner, allowed: Collection[str]) -> None:
        """`allowed` names the environment variables that it may read for keys."""
        self._runner = runner
        self._environ = {name: os.environ[name] for name in allowed if name in os.environ}
        self._allowed = allowed
        self._session: Session | None = None
        self._shift: Shift | None = None
        self._media: dict[str, str] = {}
        self._epochs: deque[float] = deque(maxlen=8)
        self._silent = 0
        self._late = 0.0
        self._inbox: SimpleQueue[tuple[float, str, bytes]] = SimpleQueue()
        runner.register_message(messages.TO_WORKER, self._receive)
        self._greenlets = [gevent.spawn(self._guarded, job) for job in (self._obey, self._beat, self._probe)]

    @property
    def users(self) -> int:
        return len(self._shift.users) if self._shift else 0

    def leave(self) -> None:
        gevent.killall([each for each in self._greenlets if each is not gevent.getcurrent()])
        self._end_shift()
        self._tell(Goodbye())

    def _receive(self, msg: Any, **_: object) -> None:
        self._silent = 0
        version, data = msg.data
        self._inbox.put((monotonic(), version, data))

    def _tell(self, message: Up) -> None:
        self._runner.send_message(messages.TO_MASTER, [__version__, codec.encode(message)])

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            logging.exception("The worker failed")
            self._tell(Trouble(f"a bug in metrale-load ({error!r}); its log has the traceback"))

    def _obey(self) -> None:
        while True:
            heard, version, data = self._inbox.get()
            if version != __version__:
                self._quit(2, f"The master runs metrale-load {version} and this worker {__version__}. Use the same.")
                return
            message = _decode(data)
            if isinstance(message, Tick | Order):
                self._epochs.append(heard - message.now)
            if isinstance(message, Order):
                self._begin_shift(message)
            elif isinstance(message, Deal):
                self._media |= message.media
                if self._shift and self._shift.leg == message.leg:
                    self._shift.take(message)
            elif isinstance(message, Stop) and self._shift and self._shift.leg == message.leg:
                self._end_shift()

    def _begin_shift(self, order: Order) -> None:
        self._end_shift()
        if refused := [name for name in order.endpoint.variables if name not in self._allowed]:
            self._tell(Trouble(f"it may not read {refused[0]}. Start it with --allow-env {refused[0]}"))
            return
        try:
            if self._session is None or self._session.endpoint != order.endpoint:
                earlier, self._session = self._session, Session(order.endpoint, self._environ)
                if earlier:
                    earlier.close()
        except InputError as error:
            self._tell(Trouble(str(error).rstrip(".")))
            return
        epoch = min(self._epochs)  # from the message that was least delayed
        environment = self._runner.environment
        self._shift = Shift(order, self._session, self._media, environment, epoch, lambda: self._late, self._tell)

    def _end_shift(self) -> None:
        shift, self._shift = self._shift, None
        if shift:
            shift.end()

    def _beat(self) -> None:
        process = psutil.Process()
        before = monotonic() - messages.BEAT, process_time(), self._late
        while True:
            now = monotonic(), process_time(), self._late
            elapsed, cpu, late = (new - old for new, old in zip(now, before, strict=True))
            in_flight = len(self._shift.in_flight) if self._shift else 0
            self._tell(Pulse(Vitals(in_flight, cpu / elapsed, min(late / elapsed, 1), process.memory_info().rss)))
            before = now
            gevent.sleep(messages.BEAT)
            self._silent += isinstance(self._runner, WorkerRunner)
            if self._silent >= messages.MASTER_LOST:
                self._end_shift()
            if self._silent >= messages.MASTER_GONE:
                self._quit(3, "The master is gone.")
                return

    def _probe(self) -> None:
        while True:
            due = monotonic() + PROBE
            gevent.sleep(PROBE)
            self._late += max(0, monotonic() - due - SLACK)

    def _quit(self, code: int, why: str) -> None:
        print(why, file=sys.stderr)
        self._runner.environment.process_exit_code = code
        gevent.spawn(self._runner.quit)
