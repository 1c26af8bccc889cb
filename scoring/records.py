"""What a run records: requests, their results and their timings. These types are the stored format."""

from enum import StrEnum
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")

HUNG_UP = "hung_up"
"""The finish reason of a reply that we cut off on purpose."""


class Expect(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A known answer. Every part that is given must hold."""

    contains: str | None = None
    regex: str | None = None
    json_schema: dict[str, Any] | None = None


class Request(Struct, frozen=True, omit_defaults=True):
    """One thing to ask. `body` has no model and no streaming fields: the leg adds those."""

    id: str
    body: dict[str, Any]
    stream: bool = True
    api: Literal["chat", "responses"] = "chat"
    thinking: bool | None = None  # None leaves it to the server
    hang_up: float | None = None  # seconds after sending
    expect: Expect | None = None
    about: Any = None  # a struct of the gate's own, for its judge

    def told(self, kind: type[T]) -> T:
        """`about`, as the type that the gate stored there."""
        return self.about if isinstance(self.about, kind) else msgspec.convert(self.about, kind)


class ToolCall(Struct, frozen=True):
    name: str
    arguments: str


class Token(Struct, frozen=True, array_like=True):
    text: str
    logprob: float | None
    top: list[tuple[str, float | None]] = []


class Choice(Struct, frozen=True, omit_defaults=True):
    text: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: str = "stop"
    tokens: tuple[Token, ...] = ()  # only where logprobs were asked for

    @property
    def written(self) -> str:
        """All that the model wrote, on every channel."""
        if not self.reasoning and not self.tool_calls:
            return self.text
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join(filter(None, [self.reasoning, self.text, *calls]))


class Answer(Struct, frozen=True, omit_defaults=True, tag="answer"):
    """A complete reply, with at least one choice. A count that the server did not report is None."""

    choices: tuple[Choice, ...]
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None

    @property
    def text(self) -> str:
        return self.choices[0].text

    @property
    def finish(self) -> str:
        return self.choices[0].finish

    @property
    def spent_on_reasoning(self) -> bool:
        """The budget ran out before the answer began."""
        first = self.choices[0]
        return first.finish == "length" and bool(first.reasoning) and not first.text.strip() and not first.tool_calls


class Cause(StrEnum):
    TIMEOUT = "timeout"
    HTTP_4XX = "http_4xx"
    HTTP_5XX = "http_5xx"
    HTTP_OTHER = "http_other"
    TRANSPORT = "transport"
    MALFORMED = "malformed"
    TRUNCATED = "truncated"
    SERVER_ERROR = "server_error"
    MISSING = "missing"
    OTHER = "other"


class Failure(Struct, frozen=True, omit_defaults=True, tag="failure"):
    """A request that gave no reply to judge."""

    cause: Cause
    detail: str = ""
    status: int | None = None

    @property
    def refused(self) -> bool:
        """The server understood the request and will not take its form."""
        return self.status in (400, 422)

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause.value


Result = Answer | Failure
MISSING = Failure(Cause.MISSING, "no result was recorded")


class Mark(StrEnum):
    """What can be said of one reply on its own."""

    UNCHECKED = ""
    RIGHT = "right"
    WRONG = "wrong"
    DEGENERATE = "degenerate"
    LEAK = "leak"


SUSPECT = frozenset({Mark.WRONG, Mark.DEGENERATE, Mark.LEAK})

GAP_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)
"""Upper bounds, in seconds, of the buckets in `Figures.gaps`. One more bucket holds the rest."""


class Figures(Struct, array_like=True, gc=False):
    """The row that every request leaves. Times are seconds; each duration comes from one box's clock."""

    position: int  # in its leg
    start: float = 0.0  # since the run began: when it was sent or, in an open loop, when it was due
    duration: float = 0.0  # from `start` to the last byte
    ttft: float | None = None  # from `start` to the first output; streamed replies only
    streaming: float = 0.0  # from the first output to the last
    lag: float = 0.0  # how long the driver kept it waiting: past its due time, or with its slot empty
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cause: Cause | None = None
    mark: Mark = Mark.UNCHECKED
    worker: int = 0
    gaps: dict[int, int] = {}  # between output chunks: bucket of GAP_BOUNDS to count

    @property
    def tpot(self) -> float | None:
        tokens = self.completion_tokens
        return self.streaming / (tokens - 1) if self.ttft is not None and tokens and tokens > 1 else None


class Exchange(Struct, frozen=True):
    """A request and what came of it."""

    request: Request
    result: Result
    figures: Figures
    leg: int = 0

    @property
    def answer(self) -> Answer | None:
        return self.result if isinstance(self.result, Answer) else None
