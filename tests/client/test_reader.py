import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metrale_load import codec
from metrale_load.client.reader import Reader
from scoring.records import Answer, Cause, Choice, Request, Result, ToolCall

DONE = b"data: [DONE]\n\n"


def event(**fields):
    return b"data: " + json.dumps(fields, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n\n"


def delta(finish=None, index=0, **fields):
    return event(choices=[{"index": index, "delta": fields, "finish_reason": finish}])


def call(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def fed(*reads, stream=True):
    reader = Reader(Request("r", {}, stream))
    for start in range(0, len(reads), 64):
        batch = list(reads[start : start + 64])
        reader.feed(batch, list(range(start, start + len(batch))))
    return reader


def read(*reads, stream=True):
    return fed(*reads, stream=stream).result()


STOP = delta("stop")
HELLO = [delta(role="assistant", content=None), delta(content="Hé"), delta(content="llo 🌊"), STOP, DONE]
HELLO_ANSWER = Answer((Choice("Héllo 🌊"),))
WHOLE = b"".join(HELLO)


@pytest.mark.parametrize(
    "body",
    [
        WHOLE,
        b": ping\n\n:\n\n".join(HELLO),
        WHOLE.replace(b"data: ", b"event: message\nid: 7\nretry: 5\ndata: "),
        WHOLE.replace(b"data: ", b"data:"),
        WHOLE.replace(b"\n", b"\r\n"),
        WHOLE.replace(b"\n", b"\r"),
        WHOLE.replace(b', "delta"', b',\ndata: "delta"'),
        b"\xef\xbb\xbf" + WHOLE,
        WHOLE.removesuffix(DONE),
        WHOLE.removesuffix(DONE).rstrip(),
        WHOLE.replace(b'{"choices"', b'{"error": null, "usage": null, "choices"'),
        delta(content=None, tool_calls=None) + event(choices=[]) + event(choices=[{}]) + WHOLE,
    ],
)
def test_every_framing_gives_the_same_reply_and_times_only_output(body):
    reader = fed(body)
    assert reader.result() == HELLO_ANSWER
    assert len(reader.outputs) == 2


PIECES = st.text(st.sampled_from('ab "\\\n\r{}é🌊\x85\u2028\u2029:') | st.characters(codec="utf-8"), min_size=1)


@given(
    st.lists(PIECES | st.just("data: [DONE]\n\n"), max_size=70),
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.booleans(),
    st.data(),
)
def test_a_stream_cut_at_any_bytes_gives_the_same_reply(pieces, newline, pings, data):
    events = [delta(content=each) for each in pieces]
    events += [call("f", '{"a"', index=0, id="x"), call(None, ": 1}", index=0), delta("tool_calls")]
    events += [event(choices=[], usage={"prompt_tokens": 3, "completion_tokens": 9}), DONE]
    body = (b": ping\n\n" if pings else b"").join(events).replace(b"\n", newline)
    between = [n + 2 for n in range(len(body)) if body[n : n + 2] == b"\n\n"]
    cuts = data.draw(st.sets(st.integers(0, len(body)), max_size=200)) | set(data.draw(st.sampled_from([[], between])))
    reader = fed(*(body[start:end] for start, end in pairwise(sorted({0, len(body), *cuts}))))
    expected = Choice("".join(pieces), tool_calls=(ToolCall("f", '{"a": 1}'),), finish="tool_calls")
    assert reader.result() == Answer((expected,), 3, 9)
    assert len(reader.outputs) == len(pieces) + 2


ODD_ONES = [
    delta(content=""),
    delta(reasoning="r"),
    delta(content="a", reasoning="r"),
    delta(index=1, content="b", finish="stop"),
    delta(content="a", finish="length"),
    delta(content="a").replace(b'"a"', b'"a","b"'),
    delta(content="a").replace(b'"a"', b'"a\\"'),
    delta(content="\ud83c"),
    event(choices=[{"delta": {"content": "a"}, "logprobs": {"content": [{"token": "a", "logprob": -1}]}}]),
    event(note={"content": "not output"}),
    call("f", '{"content": "x"}'),
    call("g", "1"),
    call(None, "2", index=0),
    call(None, "3", index=1, id="q"),
    call(None, "", index=0),
    delta(content="a", tool_calls=[{"function": {"arguments": "4"}}]),
    delta(tool_calls=[{"function": {"arguments": "5"}}, {"function": {"arguments": "6"}}]),
    b"data: {",
    b": ping\n\n",
]


@given(
    st.lists(st.tuples(st.sampled_from(ODD_ONES) | PIECES.map(lambda text: delta(content=text)), st.integers(1, 40)))
)
def test_events_read_as_a_run_give_what_they_give_one_by_one(runs):
    reads = [each for each, times in runs for _ in range(times)] + [STOP]
    singly = Reader(Request("r", {}))
    for each in reads:
        singly.feed([each], [0])
    for reader in (fed(*reads), fed(b"".join(reads))):
        assert reader.result() == singly.result()
        assert len(reader.outputs) == len(singly.outputs)


def test_a_stream_read_byte_by_byte_gives_the_same_reply():
    body = WHOLE.replace(b"\n", b"\r\n")
    assert read(*(body[n : n + 1] for n in range(len(body)))) == HELLO_ANSWER


def test_a_megabyte_event_is_read_whole():
    body = delta(content="x" * 2**20) + STOP
    assert read(*(body[n : n + 16384] for n in range(0, len(body), 16384))).text == "x" * 2**20


def test_odd_characters_are_kept_and_stored_intact():
    text = "a\x85b\u2028c\u2029d\ud83d!\x00"
    result = read(delta(content=text), STOP)
    assert result.text == text
    assert codec.decoder(Result)(codec.encode(result)) == result


def test_a_surrogate_pair_split_over_events_is_one_character():
    assert read(delta(content="\ud83c"), delta(content="\udf0a"), STOP).text == "🌊"


@pytest.mark.parametrize("fields", [["reasoning"], ["reasoning_content"], ["reasoning", "reasoning_content"]])
def test_there_is_one_reasoning_channel(fields):
    assert read(delta(**dict.fromkeys(fields, "hm")), STOP).choices[0].reasoning == "hm"


@pytest.mark.parametrize(
    "pieces",
    [
        [
            call("f", "{", index=0, id="p"),
            call("g", "[", index=1, id="q"),
            call(None, "}", index=0),
            call(None, "]", index=1),
        ],
        [call("f", "{", id="p"), call(None, "}"), call("g", "[", id="q"), call(None, "]")],
        [call("f", "{}", index=0, id="p"), call("g", "[", index=0, id="q"), call(None, "]", index=0)],
        [call("f", "{", index=0, id="p"), call("f", "}", index=0, id="p"), call("g", "[]", index=1)],
    ],
)
def test_tool_call_pieces_give_the_same_calls(pieces):
    assert read(*pieces, delta("tool_calls")).choices[0].tool_calls == (ToolCall("f", "{}"), ToolCall("g", "[]"))


def test_tokens_come_from_the_last_usage_and_are_otherwise_unknown():
    def usage(count):
        return event(choices=[], usage={"prompt_tokens": 4, "completion_tokens": count})

    result = read(delta(content="a b c"), usage(3), delta(content=" d e"), usage(5), STOP)
    assert (result.prompt_tokens, result.completion_tokens, result.cached_tokens) == (4, 5, None)
    assert read(*HELLO).completion_tokens is None


def test_choices_are_kept_apart_and_each_must_finish():
    pieces = [delta(index=1, content="b"), delta(content="a"), STOP]
    assert [each.text for each in read(*pieces, delta("stop", 1)).choices] == ["a", "b"]
    assert read(*pieces).cause is Cause.TRUNCATED


def test_an_infinite_logprob_is_unknown():
    piece = event(choices=[{"delta": {"content": "a"}, "logprobs": {"content": [{"token": "a", "logprob": -1e999}]}}])
    assert read(piece, STOP).choices[0].tokens[0].logprob is None


@pytest.mark.parametrize(
    ("reads", "cause"),
    [
        ([delta(content="a"), event(error={"message": "boom"}), DONE], Cause.SERVER_ERROR),
        ([delta(content="a"), STOP, event(error="boom"), DONE], Cause.SERVER_ERROR),
        ([b'{"error": {"message": "boom"}}'], Cause.SERVER_ERROR),
        ([delta("abort"), DONE], Cause.SERVER_ERROR),
        ([delta("server_interrupted"), DONE], Cause.SERVER_ERROR),
        ([delta(content="a"), DONE], Cause.TRUNCATED),
        ([delta(content="a")], Cause.TRUNCATED),
        ([delta(content="a"), STOP[:20]], Cause.TRUNCATED),
        ([], Cause.TRUNCATED),
        ([b"data: {oops}\n\n", *HELLO], Cause.MALFORMED),
        ([b"data: {}{}\n\n", *HELLO], Cause.MALFORMED),
        ([delta(content=7), *HELLO], Cause.MALFORMED),
        ([delta(content="ab").replace(b"ab", b"\xff"), *HELLO], Cause.MALFORMED),
        ([event(usage={"completion_tokens": 10**30}), *HELLO], Cause.MALFORMED),
        ([b'data: {"error": ' + b"[" * 10**5 + b"}\n\n", *HELLO], Cause.MALFORMED),
        ([b"<html>\n<p>Sign in</p>\n</html>\n"], Cause.MALFORMED),
        ([b"<html>Sign in</html>"], Cause.MALFORMED),
    ],
)
def test_a_broken_stream_is_a_failure_of_its_own_class(reads, cause):
    assert read(*reads).cause is cause


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"<html>", Cause.MALFORMED), (b'{"error": "boom"}', Cause.SERVER_ERROR), (b"{}", Cause.TRUNCATED)],
)
def test_a_broken_blocking_reply_is_a_failure(body, cause):
    assert read(body, stream=False).cause is cause
