"""What a judge is given: the legs and notes that one gate recorded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from scoring.records import Cause, Exchange, Figures, Request

T = TypeVar("T")


class Pace(Struct, frozen=True, omit_defaults=True):
    """A closed loop has `concurrency`, an open one `rate`. One of `requests` and `duration` ends it."""

    concurrency: int | None = None
    rate: float | None = None
    requests: int | None = None
    duration: float | None = None

    @property
    def load(self) -> str:
        return f"rate {self.rate:g}/s" if self.rate else f"concurrency {self.concurrency}"


class Envelope(Struct, frozen=True, omit_defaults=True):
    """What a leg wraps around each of its requests."""

    fields: dict[str, Any] = {}  # the model, the target's extra_body, cache control
    thinking_switch: bool = True  # whether the server takes chat_template_kwargs

    def wrap(self, request: Request) -> dict[str, Any]:
        """The JSON body that goes on the wire."""
        body = self.fields | request.body
        if request.thinking is not None and self.thinking_switch:
            others = body.get("chat_template_kwargs") or {}
            body["chat_template_kwargs"] = others | {"enable_thinking": request.thinking}
        if request.expect and body.get("ignore_eos"):  # a load test's fixed length would bury a known answer
            body["ignore_eos"] = request.body.get("ignore_eos", False)
        body["stream"] = request.stream
        if request.stream:
            body["stream_options"] = {"include_usage": True}
        return body


class Heading(Struct, frozen=True, omit_defaults=True):
    """A leg as planned. `role`, `group` and `number` mean what its gate wants them to."""

    id: int
    gate: str
    target: str
    pace: Pace
    role: str = ""
    group: str = ""
    number: int = 0
    start: float = 0.0  # seconds since the run began
    envelope: Envelope = Envelope()
    second_try_of: int | None = None  # the leg whose replies spent their budget on reasoning

    @property
    def title(self) -> str:
        return " ".join(filter(None, [self.gate, self.group, self.role, str(self.number or ""), "at", self.pace.load]))


PROBE, SLACK = 0.025, 0.002
"""A worker sleeps PROBE seconds over and over. `Effort.late` sums what it oversleeps beyond SLACK."""


class Effort(Struct, frozen=True):
    """How hard one worker worked in one leg, in seconds."""

    worker: int
    elapsed: float
    cpu: float
    late: float  # how long its event loop ran behind
    lost_at: float | None = None  # since the run began: when it was last heard, if it was lost
    replaced_at: float | None = None  # and when the others took over its load


@dataclass(frozen=True)
class Leg:
    """`exchanges` has every planned request in order, answered or not. A load stage keeps only some of them there."""

    heading: Heading
    exchanges: Sequence[Exchange] = ()
    figures: Iterable[Figures] = ()  # one for each request, in order of arrival; may be read more than once
    efforts: Sequence[Effort] = ()

    def peak_in_flight(self) -> int:
        rows = [each.figures for each in self.exchanges if each.figures.cause is not Cause.MISSING]
        return _most_at_once((row.start, row.start + row.duration) for row in rows)

    def peak_streaming(self) -> int:
        rows = [each.figures for each in self.exchanges]
        firsts = [(row.start + row.ttft, row.streaming) for row in rows if row.ttft is not None]
        return max(_most_at_once((first, first + length) for first, length in firsts), min(len(firsts), 1))


def _most_at_once(spans: Iterable[tuple[float, float]]) -> int:
    most = now = 0
    for _, step in sorted(edge for start, end in spans for edge in ((start, 1), (end, -1))):
        now += step
        most = max(most, now)
    return most


class Note(Struct, frozen=True):
    """A fact that a gate learnt outside its requests. `kind` is the name of the struct in `value`."""

    kind: str
    value: Any

    @classmethod
    def of(cls, value: Struct) -> "Note":
        return cls(type(value).__name__, msgspec.to_builtins(value))


INTERRUPTED = "interrupted"


class Ending(Struct, frozen=True):
    """How a gate stopped. One that ran to its end has no code."""

    code: str = ""
    reason: str = ""


@dataclass(frozen=True)
class History:
    legs: Sequence[Leg] = ()
    notes: Sequence[Note] = ()
    ending: Ending | None = field(default_factory=Ending)  # None when the run died before it could say
    nonce: str = ""  # new in each run

    def noted(self, kind: type[T]) -> list[T]:
        return [msgspec.convert(note.value, kind) for note in self.notes if note.kind == kind.__name__]

    def select(self, role: str | None = None, group: str | None = None) -> list[Leg]:
        """Matching legs in the order sent, each second try standing in for its first."""
        retries = {leg.heading.second_try_of: leg.exchanges for leg in self.legs}
        return [
            replace(leg, exchanges=superseded(leg.exchanges, retries[leg.heading.id]))
            if leg.heading.id in retries
            else leg
            for leg in self.legs
            if leg.heading.second_try_of is None
            and role in (None, leg.heading.role)
            and group in (None, leg.heading.group)
        ]

    def exchanges(self, role: str | None = None, group: str | None = None) -> list[Exchange]:
        return [each for leg in self.select(role, group) for each in leg.exchanges]


def superseded(first: Sequence[Exchange], second: Sequence[Exchange]) -> list[Exchange]:
    again = {each.request.id: each for each in second}
    return [again.get(each.request.id, each) for each in first]
