"""The way to an endpoint: its address, its proxy and verified TLS."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import ExitStack
from http.client import HTTPResponse
from time import monotonic
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlsplit

import certifi
from gevent import socket, ssl
from gevent.lock import Semaphore
from gevent.monkey import get_original

from metrale_load.client.endpoint import Endpoint, proxy_for

_PORTS = {"http": 80, "https": 443}
_LOOKUP_SECONDS = 60
_BareSocket = get_original("socket", "SocketType")  # whose calls run no Python


class Route:
    def __init__(self, endpoint: Endpoint) -> None:
        url, proxy = urlsplit(endpoint.url), urlsplit(proxy_for(endpoint.url))
        self._name = url.hostname or ""
        host = f"[{self._name}]" if ":" in self._name else self._name
        self._headers = {"Host": f"{host}:{url.port}" if url.port else host}
        self._root = quote(url.path, safe="/%:@!$&'()*+,;=")
        self._tls = _verifying(endpoint.ca_pem) if url.scheme == "https" else None
        self._tunnel = b""
        if proxy.netloc and self._tls:
            far_end = f"{host}:{url.port or 443}"
            self._tunnel = _head(f"CONNECT {far_end}", {"Host": far_end} | _credentials(proxy)) + b"\r\n"
        elif proxy.netloc:
            self._root = f"http://{self._headers['Host']}{self._root}"
            self._headers |= _credentials(proxy)
        near_end = proxy if proxy.netloc else url
        self._near_end = near_end.hostname, near_end.port or _PORTS[near_end.scheme]
        self._addresses: list[Any] = []
        self._stale_at = 0.0
        self._looking_up = Semaphore()

    @property
    def secure(self) -> bool:
        return self._tls is not None

    def head(self, path: str, headers: Mapping[str, str]) -> bytes:
        """The lines of a POST, without the blank one."""
        return _head(f"POST {self._root}{path}", {**self._headers, **headers})

    def addresses(self) -> list[Any]:
        with self._looking_up:
            if monotonic() > self._stale_at:
                self._addresses = socket.getaddrinfo(*self._near_end, type=socket.SOCK_STREAM)
                self._stale_at = monotonic() + _LOOKUP_SECONDS
        return self._addresses

    def open(self, addresses: list[Any]) -> Any:
        """A socket that does not block, through the first of these that takes a connection."""
        with ExitStack() as unless_opened:
            for tried, (family, *_, address) in enumerate(addresses, 1):
                try:
                    link = unless_opened.enter_context(socket.socket(family))
                    link.connect(address)
                    break
                except OSError:
                    unless_opened.close()
                    if tried == len(addresses):
                        raise
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tunnel:
                link.sendall(self._tunnel)
                with HTTPResponse(link, method="CONNECT") as response:
                    response.begin()
                if response.status != 200:
                    raise ConnectionError(f"the proxy answered HTTP {response.status}")
            if self._tls:
                link = self._tls.wrap_socket(link, server_hostname=self._name, do_handshake_on_connect=False)
                unless_opened.enter_context(link).do_handshake()
            unless_opened.pop_all()
        if not self._tls:
            link = _BareSocket(fileno=link.detach())
        link.setblocking(False)
        return link


def _head(line: str, headers: Mapping[str, str]) -> bytes:
    """Of two names that differ only in case, the later counts."""
    lines = {name.lower(): f"{name}: {value}\r\n" for name, value in headers.items()}
    return f"{line} HTTP/1.1\r\n{''.join(lines.values())}".encode()


def _credentials(proxy: SplitResult) -> dict[str, str]:
    pair = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {b64encode(pair.encode()).decode()}"} if proxy.username else {}


def _verifying(ca_pem: str | None) -> Any:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(
        None if ca_pem else certifi.where(), cadata=ca_pem and ca_pem.encode("ascii", "ignore").decode()
    )
    return context
