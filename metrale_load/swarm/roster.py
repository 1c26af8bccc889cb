"""The master's view of its workers: who is there, and what they have said."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gevent
from gevent.event import Event
from gevent.queue import SimpleQueue
from locust.runners import Runner

from metrale_load import __version__, codec
from metrale_load.errors import Halt
from metrale_load.live import Live
from metrale_load.swarm import messages
from metrale_load.swarm.messages import Down, Goodbye, Pulse, Report, Tick, Trouble, Up

_decode: Callable[[bytes], Up] = codec.decoder(Up)


@dataclass(eq=False)
class Member:
    node: str  # Locust's id: the host's name and a random part
    number: int
    heard: float = 0.0  # on the run's clock
    silent: int = 0  # beats
    media: set[str] = field(default_factory=set)  # what it has been sent

    @property
    def present(self) -> bool:
        return self.silent < messages.WORKER_LOST

    def __str__(self) -> str:
        return f"worker {self.number} on {self.node.rpartition('_')[0] or 'this box'}"


class Roster:
    def __init__(self, runner: Runner, live: Live, halt: Callable[[Halt], None]) -> None:
        self.reports: SimpleQueue[tuple[Member, Report]] = SimpleQueue()
        self._runner, self._live, self._halt = runner, live, halt
        self._members: dict[str, Member] = {}
        self._mismatched: dict[str, str] = {}
        self._joined = Event()
        runner.register_message(messages.TO_MASTER, self._receive)
        gevent.spawn(self._beat)

    def present(self) -> list[Member]:
        return [member for member in self._members.values() if member.present]

    def send(self, member: Member, message: Down) -> None:
        self._send(member.node, message)

    def gather(self, count: int, patience: float) -> list[Member]:
        """Those present, once there are `count` of them."""
        deadline = self._live.now() + patience
        while len(present := self.present()) < count:
            if self._live.now() > deadline:
                refused = "".join(
                    f" One was refused for running metrale-load {version}, not {__version__}."
                    for version in set(self._mismatched.values())
                )
                raise Halt(
                    "no-workers",
                    f"Only {len(present)} of {count} workers were there after {patience:g} s.{refused} "
                    "Check their --master address and their token.",
                )
            self._joined.clear()
            self._joined.wait(0.1)
        return present

    def _send(self, node: str, message: Down) -> None:
        self._runner.send_message(messages.TO_WORKER, [__version__, codec.encode(message)], node)

    def _receive(self, msg: Any, **_: object) -> None:
        """Runs inside Locust's listener, so it must not wait."""
        version, data = msg.data
        if version != __version__:
            logging.error("Refused %s: it runs metrale-load %s, and the master %s", msg.node_id, version, __version__)
            self._mismatched[msg.node_id] = version
            self._send(msg.node_id, Tick(0))  # from which it learns the master's version
            return
        member = self._members.setdefault(msg.node_id, Member(msg.node_id, len(self._members)))
        member.silent, member.heard = 0, self._live.now()
        match _decode(data):
            case Report() as report:
                self.reports.put((member, report))
            case Pulse(vitals):
                self._live.workers[member.number] = vitals
                self._joined.set()
            case Trouble(reason):
                self._halt(Halt("worker-failed", f"The run stopped because of {member}: {reason}."))
            case Goodbye():
                member.silent = messages.WORKER_LOST
                self._live.workers.pop(member.number, None)

    def _beat(self) -> None:
        while True:
            for member in list(self._members.values()):
                self.send(member, Tick(self._live.now()))
                member.silent += 1
                if not member.present:
                    self._live.workers.pop(member.number, None)
            gevent.sleep(messages.BEAT)
