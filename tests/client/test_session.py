import time
from itertools import pairwise

import gevent
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from metrale_load.client import reader
from metrale_load.client.turns import Turns
from scoring.history import Envelope
from scoring.records import HUNG_UP, Cause, Request
from tests.harness import wait_until

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
WORD = b'data: {"choices":[{"delta":{"content":"a"}}]}\n\n'
STOP = b'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\n'
KEPT_ALIVE = HEAD + b"Content-Length: %d\r\n\r\n" % len(WORD + STOP) + WORD + STOP
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"


def chunks(*pieces):
    return [b"%x\r\n%s\r\n" % (len(each), each) for each in pieces]


def slowly(*writes, pause=0.002):
    def respond(link, _):
        for each in writes:
            link.sendall(each)
            time.sleep(pause)
        return True

    return respond


def ask(session, **request):
    return session.send(Request("r", {"messages": []}, **request), Envelope({"model": "m"}))


def drip(link, _):
    link.sendall(HEAD + b"\r\n")
    for _ in range(3000):
        link.sendall(WORD)
        time.sleep(0.01)


def test_a_body_ended_by_closing_is_timed_as_it_arrives(serve):
    def respond(link, _):
        link.sendall(HEAD + b"\r\n" + WORD)
        time.sleep(0.5)
        link.sendall(WORD + STOP)

    reply = ask(serve(respond)[1])
    assert reply.result.text == "aa"
    assert reply.sent < reply.outputs[0] < reply.outputs[1] - 0.1 < reply.done


@pytest.mark.parametrize(("status", "cause"), [(400, Cause.HTTP_4XX), (429, Cause.HTTP_4XX), (503, Cause.HTTP_5XX)])
def test_an_http_error_is_classed_by_its_status_alone(serve, status, cause):
    result = ask(serve(b'HTTP/1.1 %d No\r\n\r\n{"error": {"message": "timeout"}}' % status)[1]).result
    assert (result.cause, result.status, result.detail) == (cause, status, f"HTTP {status}: timeout")


def test_a_key_that_the_server_echoes_is_redacted(serve):
    server, session = serve(lambda link, request: link.sendall(b"HTTP/1.1 401 No\r\n\r\n" + request), api_key_env="KEY")
    detail = ask(session).result.detail
    assert b"Authorization: Bearer sk-hush-hush" in server.requests[0]
    assert "[redacted]" in detail
    assert "hush" not in detail


def test_a_redirect_is_named_and_not_followed(serve):
    elsewhere, _ = serve(KEPT_ALIVE)
    _, session = serve(f"HTTP/1.1 307 Go\r\nLocation: {elsewhere.url}/x\r\n\r\n".encode(), api_key_env="KEY")
    result = ask(session).result
    assert result.cause is Cause.HTTP_OTHER
    assert f"{elsewhere.url}/x" in result.detail
    assert elsewhere.connections == 0


def test_a_reply_that_drips_times_out(serve):
    assert ask(serve(drip, timeout=0.2)[1]).result.cause is Cause.TIMEOUT


def test_a_hang_up_keeps_what_had_come(serve):
    result = ask(serve(drip)[1], hang_up=0.5).result
    assert (result.finish, result.text[0]) == (HUNG_UP, "a")


@pytest.mark.parametrize("piece", [WORD * 1000, b"x" * 2**16])
def test_a_reply_that_never_ends_is_refused_at_the_limit(serve, monkeypatch, piece):
    def flood(link, _):
        link.sendall(HEAD + b"\r\n")
        for _ in range(2000):
            link.sendall(piece)

    monkeypatch.setattr(reader, "REPLY_LIMIT", 2**20)
    reply = ask(serve(flood)[1])
    assert (reply.result.cause, reply.result.detail) == (Cause.OTHER, "the reply is past the limit of 1 MiB")
    assert reply.size < 2**25


def test_a_chunked_body_cut_short_is_a_transport_failure(serve):
    assert ask(serve(b"".join([CHUNKED, *chunks(WORD, STOP)]))[1]).result.cause is Cause.TRANSPORT


def test_each_event_of_a_chunked_stream_keeps_the_time_of_its_own_read(serve):
    words = chunks(*[WORD] * 70)
    writes = [CHUNKED, *words[:2], words[2] + words[3], *words[4:], b"".join(chunks(STOP, b""))]
    reply = ask(serve(slowly(*writes, pause=0.01))[1])
    assert reply.result.text == "a" * 70
    assert reply.outputs == sorted(reply.outputs)
    assert reply.outputs[2] == reply.outputs[3]
    assert len(set(reply.outputs)) > 10  # a busy machine reads some together


WIRE = b"".join([CHUNKED, *chunks(WORD, WORD, WORD[:9], WORD[9:], STOP, b"")])


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.integers(1, len(WIRE) - 1) | st.integers(len(WIRE) - 9, len(WIRE) - 1), max_size=12))
def test_a_response_cut_at_any_bytes_ends_at_once_and_leaves_its_connection_usable(serve, cuts):
    server, session = serve(slowly(*(WIRE[a:b] for a, b in pairwise(sorted({0, len(WIRE), *cuts}))), pause=0.001))
    assert [ask(session).result.text for _ in range(2)] == ["aaa", "aaa"]
    assert server.connections == 1


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + KEPT_ALIVE,
        b"HTTP/1.1 100 Continue\r\nContent-Length: 0\r\n\r\n" + HEAD + b"\r\n" + WORD + STOP,
        HEAD + b"Transfer-Encoding: identity\r\n\r\n" + WORD + STOP,
        KEPT_ALIVE.replace(b"\r\n", b"\n"),
        HEAD.replace(b"1.1", b"1.0") + b"\r\n" + WORD + STOP,
        b"".join([CHUNKED, *chunks(WORD, STOP), b"0\r\nServer-Timing: 1\r\n\r\n"]),
        b"".join([HEAD, b"Content-Length: 3\r\n", CHUNKED.removeprefix(HEAD), *chunks(WORD, STOP, b"")]),
    ],
)
def test_the_forms_of_http_that_gateways_send_are_read(serve, response):
    assert ask(serve(response)[1]).result.text == "a"


def test_a_body_of_a_stated_length_ends_though_it_looks_like_a_chunk(serve):
    body = WORD + STOP + b"\r\n"
    respond = slowly(HEAD + b"Content-Length: %d\r\n\r\n" % len(body), body, pause=0.02)
    reply = ask(serve(respond, timeout=20)[1])
    assert (reply.result.text, reply.done - reply.sent < 20) == ("a", True)


@pytest.mark.parametrize("response", [b"SSH-2.0-OpenSSH\r\n", CHUNKED + b"zz\r\n", HEAD + b"X: " + b"y" * 2**22])
def test_what_is_not_http_is_a_transport_failure(serve, response):
    assert ask(serve(slowly(response))[1]).result.cause is Cause.TRANSPORT


@pytest.mark.parametrize("apart", [False, True])
def test_a_reply_that_nobody_asked_for_never_answers_the_next_request(serve, apart):
    writes = KEPT_ALIVE, KEPT_ALIVE.replace(b'"a"', b'"b"')
    server, session = serve(slowly(*writes) if apart else slowly(b"".join(writes)))
    first = ask(session).result.text
    time.sleep(0.5)  # with no poll
    assert (first, ask(session).result.text, server.connections) == ("a", "a", 2)


def test_a_user_that_is_killed_once_its_reply_is_whole_still_closes_its_connection(serve, monkeypatch):
    def respond(link, _):
        link.sendall(KEPT_ALIVE)
        ends.append(link.recv(1))

    ends, (_, session) = [], serve(respond)
    wake = Turns.wake
    # The second wake-up is that of the whole reply.
    wakes = iter([wake, lambda *_: user.kill(block=False)])
    monkeypatch.setattr(Turns, "wake", lambda *arguments: next(wakes)(*arguments))
    (user := gevent.spawn(ask, session)).join()
    assert wait_until(lambda: ends) == [b""]


def test_a_connection_that_the_server_has_closed_costs_no_request(serve):
    _, session = serve(KEPT_ALIVE)
    ask(session)
    time.sleep(0.5)  # with no poll
    assert ask(session).result.text == "a"


def test_a_request_on_a_reused_connection_that_dies_is_not_sent_again(serve):
    def respond(link, _):
        if len(server.requests) != 2:
            link.sendall(KEPT_ALIVE)
            return True
        return False

    server, session = serve(respond)
    results = [ask(session).result for _ in range(3)]
    assert [getattr(each, "cause", None) for each in results] == [None, Cause.TRANSPORT, None]
    assert len(server.requests) == 3


def test_a_connection_that_has_idled_is_not_reused(serve):
    server, session = serve(slowly(KEPT_ALIVE))
    ask(session)
    time.sleep(2.1)
    assert ask(session).result.text == "a"
    assert server.connections == 2


def test_a_large_body_goes_without_expect_or_compression(serve):
    server, session = serve(KEPT_ALIVE)
    assert session.send(Request("r", {"x": "y" * 2**21}), Envelope()).result.text == "a"
    head = server.requests[0].partition(b"\r\n\r\n")[0].lower()
    assert b"expect" not in head
    assert b"accept-encoding" not in head


def test_without_keep_alive_each_request_gets_a_new_connection(serve):
    server, session = serve(lambda link, _: link.sendall(KEPT_ALIVE) or True, keep_alive=False)
    assert [ask(session).result.text for _ in range(3)] == ["a"] * 3
    assert server.connections == 3
