"""A request body to a Request, or the refusal that a real server would give."""

import json
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from .media import load_media
from .request import Media, Message, Path, Refusal, Request, Schema, Tool
from .settings import Settings

Budget = Annotated[int, Meta(ge=1)] | None


class _Url(Struct):
    url: str


class _Part(Struct):
    type: Literal["text", "input_text", "output_text", "image_url", "input_image", "video_url"]
    text: str = ""
    image_url: _Url | str = ""
    video_url: _Url | str = ""


class _Function(Struct):
    name: str
    description: str | None = None
    parameters: Schema | None = None
    arguments: str = ""


class _Tool(Struct):
    function: _Function


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Part] | None = None
    tool_calls: list[_Tool] | None = None


class _NamedSchema(Struct):
    schema: Schema = field(default_factory=dict)


class _Format(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _NamedSchema = field(default_factory=_NamedSchema)


class _Body(Struct):
    """Chat completions and Responses: their fields do not clash."""

    model: str | None = None
    messages: list[_Message] | None = None
    input: str | list[_Message] | None = None
    instructions: str | None = None
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    max_tokens: Budget = None
    max_completion_tokens: Budget = None
    max_output_tokens: Budget = None
    ignore_eos: bool = False
    stop: str | list[str] | None = None
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    seed: int | None = None
    tools: list[_Tool] | None = None
    tool_choice: Literal["auto", "none", "required"] | _Tool | None = None
    parallel_tool_calls: bool = True
    response_format: _Format | None = None
    chat_template_kwargs: dict[str, Any] | None = None
    logprobs: bool | None = None
    top_logprobs: Annotated[int, Meta(ge=0, le=20)] | None = None
    cache_salt: str | None = None
    cache_prompt: bool = True


def parse_request(raw: bytes, responses: bool, settings: Settings) -> Request:
    try:
        # The standard decoder, unlike msgspec's, accepts a lone surrogate.
        body = msgspec.convert(json.loads(raw), _Body)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Refusal(400, f"invalid request: {error}") from None
    path: Path = "responses" if responses else "streamed" if body.stream else "blocking"
    lacks, form = settings.without, body.response_format
    stop = [body.stop] if isinstance(body.stop, str) else body.stop or []
    request = Request(
        path=path,
        messages=_messages(body, responses),
        tools=_tools(body),
        must_call=body.tool_choice not in (None, "auto", "none"),
        parallel_calls=body.parallel_tool_calls,
        schema=form.json_schema.schema if form and form.type != "text" else None,
        thinking=(body.chat_template_kwargs or {}).get("enable_thinking") is True and "thinking" not in lacks,
        max_tokens=body.max_completion_tokens or body.max_tokens or body.max_output_tokens,
        ignore_eos=body.ignore_eos,
        stop=tuple(filter(None, stop)),
        n=1 if "n" in lacks else body.n or 1,
        temperature=1.0 if body.temperature is None else body.temperature,
        seed=body.seed,
        top_logprobs=(body.top_logprobs or 0) if body.logprobs and "logprobs" not in lacks else None,
        stream_usage=bool((body.stream_options or {}).get("include_usage")),
        cache_salt=(body.cache_salt or "") if settings.engine == "vllm" else "",
        read_cache=body.cache_prompt or settings.engine != "llamacpp",
    )
    _refuse_unsupported(body, request, settings)
    return request


def _messages(body: _Body, responses: bool) -> tuple[Message, ...]:
    given = body.input if responses else body.messages
    if not given:
        raise Refusal(400, f"{'input' if responses else 'messages'} is required")
    if isinstance(given, str):
        given = [_Message("user", given)]
    if responses and body.instructions:
        given = [_Message("system", body.instructions), *given]
    return tuple(map(_message, given))


def _message(given: _Message) -> Message:
    content = given.content or []
    parts = [content] if isinstance(content, str) else [_part(part) for part in content]
    calls = [f"{call.function.name}({call.function.arguments})" for call in given.tool_calls or []]
    return Message(given.role, (*parts, *calls))


def _part(part: _Part) -> str | Media:
    if part.type.endswith("text"):
        return part.text
    video = part.type == "video_url"
    source = part.video_url if video else part.image_url
    return load_media("video" if video else "image", source if isinstance(source, str) else source.url)


def _tools(body: _Body) -> tuple[Tool, ...]:
    offered = [] if body.tool_choice == "none" else [tool.function for tool in body.tools or []]
    if isinstance(body.tool_choice, _Tool):
        offered = [function for function in offered if function.name == body.tool_choice.function.name]
    return tuple(Tool(function.name, function.description or "", function.parameters or {}) for function in offered)


def _refuse_unsupported(body: _Body, request: Request, settings: Settings) -> None:
    vllm, kinds = settings.engine == "vllm", {media.kind for media in request.media}
    if vllm and body.model not in (None, settings.model):
        raise Refusal(404, f"no model is named {body.model}")
    uses = {
        "tools": bool(body.tools),
        "images": "image" in kinds,
        "video": "video" in kinds,
        "template-kwargs": body.chat_template_kwargs is not None,
        "schema": request.schema is not None,
    }
    objections = {
        **{f"this server does not support {feature}": uses.get(feature) for feature in settings.without},
        "tool_choice matches none of the tools": request.must_call and not request.tools,
        "responses cannot be streamed": request.path == "responses" and body.stream,
        "stream_options needs stream": vllm and body.stream_options and not body.stream,
        "n must be 1 at temperature 0": vllm and request.n > 1 and request.temperature == 0,
        "logprobs cannot be streamed with tools": (
            settings.engine == "llamacpp" and body.logprobs and body.tools and body.stream
        ),
    }
    for objection, applies in objections.items():
        if applies:
            raise Refusal(400, objection)
