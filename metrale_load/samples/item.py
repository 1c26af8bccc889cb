"""One item of a dataset, in any of its forms, as a request. What is wrong with it is a ValueError."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from metrale_load.samples.chat import Message, system, user
from scoring.expect import flaw
from scoring.records import Expect, Request

_ID_LIMIT = 256
_OURS = ("model", "stream", "stream_options")
_BUDGETS = ("max_tokens", "max_completion_tokens")
_SPEAKERS = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "assistant", "bard", "bing", "model"), "assistant"),
    "system": "system",
}


class _Said(Struct, rename={"speaker": "from"}):
    speaker: str
    value: str


class _ShareGpt(Struct):
    conversations: list[_Said]
    system: str | None = None


class _Turn(Struct):
    role: str
    content: str | list[dict[str, Any]] | None = None


class _Chat(Struct):
    """The fields that gates rely on. The server judges the rest."""

    messages: list[_Turn]
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    chat_template_kwargs: dict[str, Any] | None = None


def as_request(item: object, default_id: str) -> Request:
    if isinstance(item, str):
        item = {"prompt": item}
    if not isinstance(item, dict):
        raise ValueError('an item is an object, such as {"prompt": "Hello"}')
    fields = _without_nulls(item)
    name = _id(fields.pop("custom_id", fields.pop("id", default_id)))
    if "body" in fields:
        fields = _batch_body(fields)
    expect = _expect(fields.pop("expect")) if "expect" in fields else None
    # Sent on as a request field, it would leave the answer unchecked without a word.
    if misspelt := [key for key in fields if key.strip().lower().startswith("expect")]:
        raise ValueError(f"unknown key {misspelt[0]!r}; a known answer goes in `expect`")
    forms = [key for key in ("messages", "prompt", "conversations") if key in fields]
    if len(forms) != 1:
        found = ", ".join(map(repr, list(fields)[:8])) or "nothing"
        raise ValueError(f"an item needs exactly one of messages, prompt, body and conversations; this has {found}")
    if "conversations" in fields:
        fields = {"messages": _up_to_last_human(msgspec.convert(fields, _ShareGpt))}
    elif "prompt" in fields:
        if not isinstance(prompt := fields.pop("prompt"), str) or not prompt.strip():
            raise ValueError("a prompt is a string that is not empty")
        fields["messages"] = [user(prompt)]
    chat = msgspec.convert(fields, _Chat, strict=False)
    if not chat.messages:
        raise ValueError("messages is empty")
    fields |= {key: getattr(chat, key) for key in _BUDGETS if key in fields}  # tables export 64 as 64.0 or "64"
    return Request(name, {key: each for key, each in fields.items() if key not in _OURS}, expect=expect)


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Exports from tables write null for what an item does not have."""
    return {key: each for key, each in fields.items() if each is not None}


def _id(given: object) -> str:
    if type(given) not in (str, int) or not str(given).strip() or len(str(given)) > _ID_LIMIT:
        raise ValueError(f"an id is a whole number, or a string of 1 to {_ID_LIMIT} characters")
    return str(given)


def _batch_body(fields: dict[str, Any]) -> dict[str, Any]:
    body, url = fields["body"], fields.get("url", "/v1/chat/completions")
    if not str(url).endswith("/completions"):
        raise ValueError(f"a batch line for {url!r} is not a chat request")
    if not isinstance(body, dict):
        raise ValueError("body is an object that holds the request")
    return _without_nulls(body) | {key: each for key, each in fields.items() if key.lower().startswith("expect")}


def _up_to_last_human(item: _ShareGpt) -> list[Message]:
    messages = [system(item.system)] if item.system else []
    for said in item.conversations:
        if (role := _SPEAKERS.get(said.speaker.strip().lower())) is None:
            raise ValueError(f"a turn is from {said.speaker!r}; write human, gpt or system")
        messages.append({"role": role, "content": said.value})
    while messages and messages[-1]["role"] != "user":
        messages.pop()
    if not messages:
        raise ValueError("the conversation has no human turn")
    return messages


def _expect(given: object) -> Expect:
    usage = "expect takes contains, regex or json_schema"
    try:
        expect = msgspec.convert(given, Expect)
    except msgspec.ValidationError as error:
        raise ValueError(f"{usage}: {error}") from None
    if expect == Expect() or "" in (expect.contains, expect.regex):
        raise ValueError(f"{usage}, and an empty one would hold for any reply")
    try:
        problem = flaw(Expect(regex=expect.regex))
        if not problem and expect.json_schema is not None:
            problem = _schema_flaw(json.dumps(expect.json_schema))
    except (OverflowError, RecursionError):
        problem = "regex or json_schema is too large or nested too deeply"
    if problem:
        raise ValueError(f"expect.{problem[:300]}")
    return expect


@lru_cache(maxsize=1024)
def _schema_flaw(text: str) -> str:
    """Checking a schema takes a millisecond, and a dataset's items mostly share a few."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(text)
    if not isinstance(schema.get("$schema", ""), str):
        return "json_schema: $schema is not a string"
    if problem := flaw(Expect(json_schema=schema)):
        return problem
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            return f"json_schema refers to {reference!r}, which is not inside it"
    return ""


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(value.get("$ref"), str):
            yield value["$ref"]
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _references(each)
