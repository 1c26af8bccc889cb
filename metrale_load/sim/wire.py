"""A finished turn as OpenAI's JSON: a completion, a stream of events, or a Responses object."""

import json
import os
import time
from collections.abc import Iterator
from typing import Any

from .answer import Choice, Token
from .turn import Turn

Json = dict[str, Any]
_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def encode(document: Json) -> bytes:
    return to_bytes(_dumps(document))


def to_bytes(text: str) -> bytes:
    # A lone surrogate becomes its JSON escape.
    return text.encode(errors="backslashreplace")


def completion(turn: Turn) -> Json:
    choices = [
        {
            "index": index,
            "message": _message(turn, choice),
            "logprobs": _logprobs(turn, choice.tokens),
            "finish_reason": choice.finish,
        }
        for index, choice in enumerate(turn.choices)
    ]
    return {**_head(turn, "chat.completion"), "choices": choices, "usage": _usage(turn)}


def response(turn: Turn) -> Json:
    choice, output = turn.choices[0], list[Json]()
    if reasoning := choice.said("reasoning"):
        output.append({"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": reasoning}]})
    if text := choice.said("text"):
        output.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
    cut = choice.finish == "length"
    return {
        "id": _new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": turn.world.settings.model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
        "usage": _usage(turn, "input_tokens", "output_tokens"),
    }


class Events:
    """A streamed reply: its opening, the events of each decoding step, and its closing."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._head = f'data: {_dumps(_head(turn, "chat.completion.chunk"))[:-1]},"choices":['
        self._calls = [0] * len(turn.choices)

    def opening(self) -> str:
        return "".join(self._event(index, '{"role":"assistant","content":""}') for index in range(len(self._calls)))

    def steps(self) -> Iterator[str]:
        choices = list(enumerate(self._turn.choices))
        for step in range(self._turn.steps):
            yield "".join([self._token(index, c.tokens[step]) for index, c in choices if step < len(c.tokens)])

    def closing(self) -> str:
        events = [self._event(index, "{}", _dumps(choice.finish)) for index, choice in enumerate(self._turn.choices)]
        if self._turn.request.stream_usage:
            events.append(f'{self._head}],"usage":{_dumps(_usage(self._turn))}}}\n\n')
        return "".join(events) + "data: [DONE]\n\n"

    def _token(self, index: int, token: Token) -> str:
        if token.channel == "text":
            delta = f'{{"content":{_dumps(token.text)}}}'
        elif token.channel == "reasoning":
            delta = _dumps({_reasoning_field(self._turn): token.text})
        else:
            self._calls[index] += token.channel == "name"
            piece = _call(token.text, "") if token.channel == "name" else {"function": {"arguments": token.text}}
            delta = _dumps({"tool_calls": [{"index": self._calls[index] - 1, **piece}]})
        logprobs = _logprobs(self._turn, [token])
        return self._event(index, delta, logprobs=_dumps(logprobs) if logprobs else "null")

    def _event(self, index: int, delta: str, finish: str = "null", logprobs: str = "null") -> str:
        # Spliced rather than encoded whole: this runs for every token.
        return f'{self._head}{{"index":{index},"delta":{delta},"logprobs":{logprobs},"finish_reason":{finish}}}]}}\n\n'


def _new_id(prefix: str) -> str:
    return prefix + os.urandom(8).hex()


def _head(turn: Turn, kind: str) -> Json:
    return {"id": _new_id("chatcmpl-"), "object": kind, "created": int(time.time()), "model": turn.world.settings.model}


def _call(name: str, arguments: str) -> Json:
    return {"id": _new_id("call_"), "type": "function", "function": {"name": name, "arguments": arguments}}


def _reasoning_field(turn: Turn) -> str:
    return "reasoning" if turn.world.settings.engine == "vllm" else "reasoning_content"


def _message(turn: Turn, choice: Choice) -> Json:
    message: Json = {"role": "assistant", "content": choice.said("text")}
    if reasoning := choice.said("reasoning"):
        message[_reasoning_field(turn)] = reasoning
    if calls := choice.calls:
        message["content"] = message["content"] or None
        message["tool_calls"] = [_call(call.name, call.arguments) for call in calls]
    return message


def _logprobs(turn: Turn, tokens: list[Token]) -> Json | None:
    top = turn.request.top_logprobs
    if top is None:
        return None
    content = []
    for token in tokens:
        ranked = [{"token": text, "logprob": round(p, 6)} for text, p in ((token.text, token.logprob), *token.rivals)]
        content.append({**ranked[0], "top_logprobs": ranked[:top]})
    return {"content": content}


def _usage(turn: Turn, prompt: str = "prompt_tokens", output: str = "completion_tokens") -> Json:
    usage: Json = {
        prompt: turn.prompt_tokens,
        output: turn.completion_tokens,
        "total_tokens": turn.prompt_tokens + turn.completion_tokens,
    }
    if "cache-counts" not in turn.world.settings.without:
        usage[f"{prompt}_details"] = {"cached_tokens": turn.cached_tokens}
    return usage
