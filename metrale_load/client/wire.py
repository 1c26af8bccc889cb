"""The fields of OpenAI-style replies that we read. All others are skipped unparsed."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=2**40)]


class Function(Struct, gc=False):
    name: str | None = None
    arguments: str | None = None


class Call(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: Function | None = None


class Message(Struct, gc=False):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None


class Logprob(Struct, gc=False):
    token: str = ""
    logprob: float | None = None
    top_logprobs: "list[Logprob] | None" = None


class Logprobs(Struct, gc=False):
    content: list[Logprob] | None = None


class Part(Struct, gc=False):
    """One choice of a blocking reply, or a piece of one in a stream."""

    index: int | None = 0
    delta: Message | None = None
    message: Message | None = None
    finish_reason: str | None = None
    logprobs: Logprobs | None = None


class Details(Struct, gc=False):
    cached_tokens: Count | None = None


class Usage(Struct, gc=False):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    prompt_tokens_details: Details | None = None


class Chat(Struct, gc=False):
    """A blocking chat reply, or one event of a stream."""

    choices: list[Part] | None = None
    usage: Usage | None = None
    error: Any = None


class Text(Struct):
    text: str = ""


class Item(Struct):
    type: str = ""
    content: list[Text] | None = None
    summary: list[Text] | None = None


class ResponseUsage(Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    input_tokens_details: Details | None = None


class Response(Struct):
    """A reply of the Responses API. In a stream, the last event holds all of it as `response`."""

    response: "Response | None" = None
    status: str | None = None
    output: list[Item] | None = None
    usage: ResponseUsage | None = None
    error: Any = None
