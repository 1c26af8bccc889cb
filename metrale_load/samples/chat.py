"""Short ways to write a chat request."""

from typing import Any

from scoring.records import Expect, Request

Message = dict[str, Any]


def user(content: str | list[dict[str, Any]]) -> Message:
    return {"role": "user", "content": content}


def assistant(content: str) -> Message:
    return {"role": "assistant", "content": content}


def system(content: str) -> Message:
    return {"role": "system", "content": content}


def tool(name: str, description: str, /, **parameters: str) -> dict[str, Any]:
    """A function whose parameters, all required, have these JSON types."""
    properties = {key: {"type": kind} for key, kind in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def budget_key(request: Request) -> str:
    if request.api == "responses":
        return "max_output_tokens"
    return "max_completion_tokens" if "max_completion_tokens" in request.body else "max_tokens"


def chat(
    id: str,
    messages: str | list[Message],
    max_tokens: int,
    *,
    stream: bool = True,
    thinking: bool | None = None,
    expect: Expect | None = None,
    about: object = None,
    **fields: Any,
) -> Request:
    """A request at temperature 0, unless `fields` say otherwise. A question with a known answer has thinking off."""
    turns = [user(messages)] if isinstance(messages, str) else messages
    body = {"messages": turns, "temperature": 0, "max_tokens": max_tokens, **fields}
    return Request(id, body, stream, thinking=thinking, expect=expect, about=about)
