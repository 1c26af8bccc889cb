"""What a gate asks with. It knows nothing of Locust, HTTP or SQL."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from metrale_load.client.endpoint import Endpoint
from metrale_load.errors import Halt
from metrale_load.live import Live
from metrale_load.plan import Plan
from metrale_load.samples.chat import budget_key, chat
from metrale_load.samples.workload import Workload
from metrale_load.servers.server import Server
from metrale_load.store.packing import Packed, pack
from metrale_load.store.writer import Writer
from scoring import preflight
from scoring.history import Effort, Envelope, Heading, Note, Pace, superseded
from scoring.records import MISSING, SUSPECT, Cause, Exchange, Failure, Figures, Request, Result

_FIRST_QUESTION = "What is 2+2? Respond with just the number."
_LARGER_BUDGET = 4096


class Kept(Struct, frozen=True, array_like=True):
    """A whole result. It comes with its request where the worker made that itself."""

    position: int
    result: Result
    request: Request | None = None


@dataclass(frozen=True)
class Job:
    """One leg, for the swarm to send."""

    heading: Heading
    endpoint: Endpoint
    nonce: str
    source: Sequence[Packed] | Workload
    arrived: Callable[[Sequence[Figures], Sequence[Kept]], None]
    ended: Callable[[Sequence[Effort]], None]


class Run:
    def __init__(
        self, plan: Plan, nonce: str, folder: Path, store: Writer, live: Live, send: Callable[[Job], None]
    ) -> None:
        self.plan = plan
        self.nonce = nonce  # new in each run, for what a server must not have seen before
        self.gate = ""
        self._logs = folder / "logs"
        self._store = store
        self._live = live
        self._send = send
        self._legs = 0
        self._server: Server | None = None
        self._checked: set[str] = set()

    def begin(self, gate: str) -> None:
        self.gate = gate
        self._live.gate_began, self._live.gate_done, self._live.gate_planned = self._live.now(), 0, None

    def expect(self, requests: int) -> None:
        """About how many more requests this gate will send, for the estimate of the time left."""
        self._live.gate_planned = self._live.gate_done + requests

    def note(self, fact: Struct) -> None:
        """Store a struct for the judge's `History.noted`."""
        self._store.note(self.gate, Note.of(fact))

    def server(self, name: str, *, check: bool = True) -> Server:
        """This target, up and (with `check`) past its preflight. Whatever else we served is stopped first.

        Raises Unavailable when it does not come up.
        """
        if self._server is None or self._server.name != name:
            self.release()
            self._live.heading, self._live.activity = None, f"waiting for target {name}"
            self._server = Server(name, self.plan.targets[name], self.plan.timeout)
            try:
                self._server.start(self._logs)
            except Halt:
                self.release()
                raise
        if check and self._server.target.preflight and name not in self._checked:
            if objection := preflight.objection(name, self._greet(self._server, preflight.ROLE, 80)):
                raise Halt(preflight.ROLE, objection.summary)
            self._checked.add(name)
        return self._server

    def release(self) -> None:
        """Stop the target that we serve, if any."""
        if self._server:
            self._server.stop()
            self._server = None

    def leg(
        self,
        server: Server,
        requests: Sequence[Request],
        concurrency: int = 1,
        *,
        role: str = "",
        group: str = "",
        number: int = 0,
        fields: dict[str, Any] | None = None,
    ) -> list[Exchange]:
        """Send these requests in order, `concurrency` at a time, each with `fields` added to its body.

        A request with thinking off that still spends its budget on reasoning gets one larger try.
        """
        if any(request.thinking is not None for request in requests):
            self._learn_thinking_switch(server)
        pace = Pace(concurrency, requests=len(requests))
        heading = self._heading(server, pace, role, group, number, fields)
        exchanges = self._play(heading, server, requests)
        again = [
            _with_larger_budget(each.request, each.answer.prompt_tokens, server.context)
            for each in exchanges
            if each.request.thinking is False and each.answer and each.answer.spent_on_reasoning
            if not each.request.hang_up and role != "greeting"
        ]
        if not again:
            return exchanges
        second = self._heading(server, Pace(concurrency, requests=len(again)), role, group, number, fields)
        return superseded(exchanges, self._play(replace(second, second_try_of=heading.id), server, again))

    def stage(self, server: Server, workload: Workload, pace: Pace, *, role: str, number: int = 0) -> list[Exchange]:
        """A long leg, whose requests the workers make. Returns its suspect exchanges, up to a limit."""
        self._learn_thinking_switch(server)
        heading = self._heading(server, pace, role, "", number, None)
        suspects: list[Exchange] = []

        def keep(kept: Kept, figures: Figures) -> None:
            assert kept.request
            self._store.request(heading.id, kept.position, pack(kept.request))
            if figures.mark in SUSPECT:
                suspects.append(Exchange(kept.request, kept.result, figures, heading.id))

        self._store.leg(heading)
        self._dispatch(heading, server, workload, keep)
        return suspects

    def adopt(self, heading: Heading, exchanges: Iterable[Exchange]) -> None:
        """Store a leg that an earlier run sent, as part of this one."""
        self._legs += 1
        self._store.leg(replace(heading, id=self._legs, gate=self.gate))
        for position, each in enumerate(exchanges):
            self._store.request(self._legs, position, pack(each.request))
            self._store.result(self._legs, each.result, replace(each.figures, position=position))

    def _greet(self, server: Server, role: str, budget: int) -> Exchange:
        """The first request, which also learns whether the server takes the field that turns thinking off."""
        request = chat(role, _FIRST_QUESTION, budget, thinking=False)
        server.thinking_switch = True
        [first] = self.leg(server, [request], role=role)
        if isinstance(first.result, Failure) and first.result.refused:
            server.thinking_switch = False
            [first] = self.leg(server, [request], role=role)
        return first

    def _learn_thinking_switch(self, server: Server) -> None:
        if server.thinking_switch is None:
            self._greet(server, "greeting", 1)

    def _heading(
        self, server: Server, pace: Pace, role: str, group: str, number: int, fields: dict[str, Any] | None
    ) -> Heading:
        self._legs += 1
        fields = {"model": server.model} | server.target.extra_body | (fields or {})
        envelope = Envelope(fields, server.thinking_switch is not False)
        return Heading(self._legs, self.gate, server.name, pace, role, group, number, self._live.now(), envelope)

    def _play(self, heading: Heading, server: Server, requests: Sequence[Request]) -> list[Exchange]:
        packed = [pack(request) for request in requests]
        self._store.leg(heading)
        for position, each in enumerate(packed):
            self._store.request(heading.id, position, each)
        exchanges = [
            Exchange(request, MISSING, Figures(position, cause=Cause.MISSING), heading.id)
            for position, request in enumerate(requests)
        ]

        def keep(kept: Kept, figures: Figures) -> None:
            exchanges[kept.position] = Exchange(requests[kept.position], kept.result, figures, heading.id)

        self._dispatch(heading, server, packed, keep)
        return exchanges

    def _dispatch(
        self,
        heading: Heading,
        server: Server,
        source: Sequence[Packed] | Workload,
        keep: Callable[[Kept, Figures], None],
    ) -> None:
        def arrived(rows: Sequence[Figures], results: Sequence[Kept]) -> None:
            self._store.figures(heading.id, rows)
            by_position = {row.position: row for row in rows} if results else {}
            for kept in results:
                keep(kept, by_position[kept.position])
                self._store.result(heading.id, kept.result, by_position[kept.position])
            self._live.count(heading, rows)

        def ended(efforts: Sequence[Effort]) -> None:
            self._store.efforts(heading.id, efforts)

        self._live.heading, self._live.activity, self._live.leg_done = heading, heading.title, 0
        self._send(Job(heading, server.endpoint, self.nonce, source, arrived, ended))


def _with_larger_budget(request: Request, prompt_tokens: int | None, context: int | None) -> Request:
    key = budget_key(request)
    room = context - (prompt_tokens or context // 2) - 8 if context else _LARGER_BUDGET
    return replace(request, body=request.body | {key: max(request.body.get(key, 0), min(_LARGER_BUDGET, room))})
