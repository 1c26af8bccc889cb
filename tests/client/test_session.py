import ssl
import time

import pytest
import trustme

from metrale_load.client import reader
from scoring.history import Envelope
from scoring.records import HUNG_UP, Cause, Request

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
WORD = b'data: {"choices":[{"delta":{"content":"a"}}]}\n\n'
STOP = b'data: {"choices":[{"delta":{},"finish_reason":"stop"}]}\n\n'
KEPT_ALIVE = HEAD + b"Content-Length: %d\r\n\r\n" % len(WORD + STOP) + WORD + STOP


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
    response = HEAD + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(WORD), WORD)
    assert ask(serve(response)[1]).result.cause is Cause.TRANSPORT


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
    server, session = serve(lambda link, _: link.sendall(KEPT_ALIVE) or True)
    ask(session)
    time.sleep(3.1)
    assert ask(session).result.text == "a"
    assert server.connections == 2


def test_a_large_body_goes_without_expect_or_compression(serve):
    server, session = serve(KEPT_ALIVE)
    assert session.send(Request("r", {"x": "y" * 2**21}), Envelope()).result.text == "a"
    head = server.requests[0].partition(b"\r\n\r\n")[0].lower()
    assert b"expect" not in head
    assert b"accept-encoding" not in head


@pytest.mark.parametrize(
    ("name", "trusted", "ok"), [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("other.test", True, False)]
)
def test_tls_is_verified(serve, name, trusted, ok):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    server, session = serve(KEPT_ALIVE, context, ca_pem=authority.cert_pem.bytes().decode() if trusted else None)
    assert getattr(ask(session).result, "cause", None) is (None if ok else Cause.TRANSPORT)
    assert len(server.requests) == ok


def test_without_keep_alive_each_request_gets_a_new_connection(serve):
    server, session = serve(lambda link, _: link.sendall(KEPT_ALIVE) or True, keep_alive=False)
    assert [ask(session).result.text for _ in range(3)] == ["a"] * 3
    assert server.connections == 3
