import os
import socket
import ssl
import threading
from contextlib import closing

import gevent.socket
import pytest
import trustme

from metrale_load.client.endpoint import Endpoint, proxy_for
from metrale_load.client.session import Session
from metrale_load.errors import InputError
from scoring.history import Envelope
from scoring.records import Cause, Request
from tests.client.test_session import CHUNKED, HEAD, KEPT_ALIVE, STOP, WORD, ask, chunks, slowly

AUTHORITY = trustme.CA()
PEM = "# Főtanúsítvány\n" + AUTHORITY.cert_pem.bytes().decode()


def certified(name):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert(name).configure_cert(context)
    return context


def ask_once(url, **endpoint):
    with closing(Session(Endpoint(url, 60, **endpoint), {})) as session:
        return ask(session).result


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("name", "trusted", "ok"), [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("other.test", True, False)]
)
def test_tls_is_verified(serve, name, trusted, ok):
    server, session = serve(KEPT_ALIVE, certified(name), ca_pem=PEM if trusted else None)
    assert getattr(ask(session).result, "cause", None) is (None if ok else Cause.TRANSPORT)
    assert len(server.requests) == ok


def test_large_bodies_cross_tls_both_ways_on_one_connection(serve):
    response = b"".join([CHUNKED, *chunks(*[WORD] * 20_000, STOP, b"")])
    server, session = serve(slowly(response), certified("127.0.0.1"), ca_pem=PEM)
    for _ in range(2):
        assert session.send(Request("r", {"x": "y" * 2**23}), Envelope()).result.text == "a" * 20_000
    assert (server.connections, server.requests[1].count(b"y") >= 2**23) == (1, True)


def test_tls_records_that_have_all_arrived_are_timed_together_and_its_own_goodbye_ends_a_body(serve):
    def respond(link, _):
        paused.wait(60)
        for each in (HEAD + b"\r\n", *[WORD] * 20, STOP):
            link.sendall(each)
        written.set()
        link.unwrap()

    paused, written = threading.Event(), threading.Event()
    server, session = serve(respond, certified("127.0.0.1"), ca_pem=PEM)
    user = gevent.spawn(ask, session)
    while not server.requests:
        gevent.sleep(0.001)
    paused.set()
    written.wait(60)
    assert user.get().result.text == "a" * 20
    assert len(set(user.get().outputs)) < 10


def test_a_refusal_is_read_though_the_server_took_only_part_of_the_request():
    def refuse():
        with door.accept()[0] as link:
            link.recv(100)
            link.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as door:
        threading.Thread(target=refuse, daemon=True).start()
        session = Session(Endpoint(f"http://127.0.0.1:{door.getsockname()[1]}", 60), {})
        assert session.send(Request("r", {"x": "y" * 2**25}), Envelope()).result.status == 413


def test_each_address_of_a_name_is_tried_and_the_name_is_looked_up_once(serve, monkeypatch):
    server, _ = serve(KEPT_ALIVE)
    port, asked = int(server.url.rpartition(":")[2]), []
    found = [(socket.AF_INET, 0, 0, "", (address, port)) for address in ("127.0.0.2", "127.0.0.1")]
    monkeypatch.setattr(gevent.socket, "getaddrinfo", lambda name, *_, **__: asked.append(name) or found)
    session = Session(Endpoint(f"http://server.test:{port}/base", 60, keep_alive=False), {})
    assert [ask(session).result.text for _ in range(2)] == ["a", "a"]
    assert asked == ["server.test"]
    assert server.requests[0].startswith(b"POST /base/v1/chat/completions HTTP/1.1\r\nHost: server.test:%d\r\n" % port)


def test_a_plan_s_header_replaces_ours_in_any_letter_case(serve):
    server, session = serve(KEPT_ALIVE, headers={"user-agent": "mine", "HOST": "front.test"})
    ask(session)
    lines = server.requests[0].lower().split(b"\r\n")
    assert [each for each in lines if each.startswith((b"host", b"user"))] == [b"host: front.test", b"user-agent: mine"]


def test_plain_http_goes_through_the_proxy(serve, monkeypatch):
    proxy, _ = serve(KEPT_ALIVE)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "me:p%40ss@"))
    assert ask_once("http://server.test:8000").text == "a"
    assert proxy.requests[0].startswith(b"POST http://server.test:8000/v1/chat/completions HTTP/1.1\r\n")
    assert b"Proxy-Authorization: Basic bWU6cEBzcw==\r\n" in proxy.requests[0]


def test_tls_is_tunnelled_so_that_the_proxy_sees_no_key_and_the_server_no_password(serve, monkeypatch):
    inside = []

    def tunnel(link, _):
        link.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with certified("server.test").wrap_socket(link, server_side=True) as secured:
            inside.append(secured.recv(2**16))
            secured.sendall(KEPT_ALIVE)

    proxy, _ = serve(tunnel)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//me:pass@"))
    assert ask_once("https://server.test", ca_pem=PEM, headers={"X-Key": "hush"}).text == "a"
    assert proxy.requests[0].startswith(b"CONNECT server.test:443 HTTP/1.1\r\n")
    assert [(b"hush" in each, b"Proxy-Authorization" in each) for each in (*proxy.requests, *inside)] == [
        (False, True),
        (True, False),
    ]


def test_a_proxy_s_refusal_is_not_the_server_s(serve, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", serve(b"HTTP/1.1 407 Who\r\n\r\n")[0].url)
    result = ask_once("https://server.test")
    assert (result.cause, result.detail) == (Cause.TRANSPORT, "the proxy answered HTTP 407")


@pytest.mark.parametrize(
    "proxy", ["socks5://me:hush@127.0.0.1:1080", "https://me:hush@127.0.0.1", "http://me:hush@a:b"]
)
def test_a_proxy_of_another_kind_is_refused_by_its_variable_s_name(monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(InputError, match="ALL_PROXY must be") as refusal:
        proxy_for("http://server.test")
    assert "hush" not in str(refusal.value)
    assert proxy_for("http://127.0.0.1:8000") == ""
