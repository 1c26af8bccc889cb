"""Replies recorded from llama-server b9222 and Ollama 0.24.0, read here a second time in the plainest way."""

import http.client
import io
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from metrale_load.plan import Target
from metrale_load.servers.server import Server
from scoring.history import Envelope
from scoring.records import Request

CAPTURES = Path(__file__).parent / "captures"
ASKED = sorted(str(each.relative_to(CAPTURES)).removesuffix(".request.json") for each in CAPTURES.glob("*/*.json"))


def documents(raw):
    """The status, and the JSON of the body or of each event."""
    response = http.client.HTTPResponse(SimpleNamespace(makefile=lambda *_: io.BytesIO(raw)))
    response.begin()
    body = response.read()
    events = [line[6:] for line in body.split(b"\n") if line.startswith(b"data: {")]
    return response.status, [json.loads(each) for each in events or [body]], bool(events)


@pytest.mark.parametrize("name", ASKED)
def test_a_captured_reply_is_read_as_it_was_sent(serve, name):
    raw = (CAPTURES / f"{name}.response.http").read_bytes()
    status, parts, streamed = documents(raw)
    api = "responses" if "responses" in name else "chat"
    result = serve(raw)[1].send(Request("r", {}, streamed, api), Envelope()).result
    if status != 200:
        assert (result.status, result.detail) == (status, f"HTTP {status}: {parts[0]['error']['message']}")
    elif api == "responses":
        final = parts[-1].get("response", parts[-1])
        assert result.text == final["output"][0]["content"][0]["text"]
        assert result.prompt_tokens == final["usage"]["input_tokens"]
    else:
        pieces = [each for part in parts for each in part["choices"]]
        assert len(result.choices) == len({each["index"] for each in pieces})
        for index, choice in enumerate(result.choices):
            own = [each for each in pieces if each["index"] == index]
            messages = [each.get("delta") or each.get("message") or {} for each in own]
            arguments = [call["function"]["arguments"] for each in messages for call in each.get("tool_calls", ())]
            assert choice.text == "".join(each.get("content") or "" for each in messages)
            assert choice.reasoning == "".join(each.get("reasoning_content", "") for each in messages)
            assert "".join(call.arguments for call in choice.tool_calls) == "".join(arguments)
            assert choice.finish == own[-1]["finish_reason"]
            assert len(choice.tokens) == sum(len(each["logprobs"]["content"]) for each in own if each.get("logprobs"))
        usage = next((part["usage"] for part in reversed(parts) if "usage" in part), {})
        assert result.completion_tokens == usage.get("completion_tokens")
        assert result.cached_tokens == usage.get("prompt_tokens_details", {}).get("cached_tokens")


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["llama-server/loading_503_models", "llama-server/models"], ("smollm2", "llamacpp", 2048, True)),
        (["llama-server/vision_models"], ("smolvlm", "llamacpp", 2048, True)),
        (["ollama/models"], ("smollm2:latest", "library", None, False)),
    ],
)
def test_a_captured_model_list_tells_model_engine_and_context(serve, tmp_path, names, found):
    responses = iter([(CAPTURES / f"{name}.response.http").read_bytes() for name in names])
    server = Server("t", Target(serve(lambda link, _: link.sendall(next(responses)))[0].url), 10)
    server.start(tmp_path)
    assert (server.model, server.engine, server.context, server.can_be_cold) == found
    assert server.endpoint.keep_alive == (server.engine != "llamacpp")
