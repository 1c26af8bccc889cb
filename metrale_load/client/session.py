"""Sends requests to one endpoint, each at most once."""

import errno
import os
from collections.abc import Mapping
from time import monotonic

import certifi
import pycurl
from msgspec import Struct

from metrale_load import __version__, codec
from metrale_load.client.endpoint import Endpoint, redact
from metrale_load.client.multi import Multi
from metrale_load.client.reader import Reader
from scoring.history import Envelope
from scoring.records import HUNG_UP, Cause, Failure, Request, Result

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses"}
_IDLE_SECONDS = 2  # servers close an idle connection after 5
_DETAIL = 600
_OUR_LACK = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL}


class Reply(Struct, gc=False):
    """Times are this process's `time.monotonic`."""

    result: Result
    sent: float
    outputs: list[float]
    done: float
    size: int


class _Handle:
    """A libcurl handle, set up once and used for one request at a time."""

    __slots__ = ("curl", "route", "sends")

    def __init__(self) -> None:
        self.curl = pycurl.Curl()
        self.route: tuple[str, float | None] | None = None
        self.sends: list[float] = []  # when the request went out
        sends = self.sends

        def once(*_addresses: object) -> int:
            # When a reused connection dies, libcurl sends the request again, which would hide a crash.
            sends.append(monotonic())
            return pycurl.PREREQFUNC_OK if len(sends) == 1 else pycurl.PREREQFUNC_ABORT

        self.curl.setopt(pycurl.PREREQFUNCTION, once)

    def began(self, queued: float) -> float:
        """Connecting counts towards the server's latency. Waiting for our own loop's turn does not."""
        if not self.sends:
            return queued
        connecting: float = self.curl.getinfo(pycurl.APPCONNECT_TIME) or self.curl.getinfo(pycurl.CONNECT_TIME)
        return max(queued, self.sends[0] - connecting)


class Session:
    def __init__(self, multi: Multi, endpoint: Endpoint, environ: Mapping[str, str]) -> None:
        self.endpoint = endpoint
        self._multi = multi
        self._idle: list[_Handle] = []
        self._secrets = endpoint.secrets(environ)
        headers = {"Content-Type": "application/json"} | endpoint.resolve_headers(environ)
        self._options: dict[int, object] = {
            pycurl.HTTPHEADER: [*(f"{name}: {value}" for name, value in headers.items()), "Expect:"],
            pycurl.USERAGENT: f"metrale-load/{__version__}",
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,  # HTTP/2 would put every user on one connection
            pycurl.MAXAGE_CONN: _IDLE_SECONDS,
            pycurl.FORBID_REUSE: not endpoint.keep_alive,
            pycurl.PROXY: endpoint.proxy(),
            pycurl.NOPROXY: "",
            pycurl.NOSIGNAL: 1,
            pycurl.BUFFERSIZE: 2**18,  # one for the whole multi handle. Fewer reads then end inside an event.
            pycurl.CAPATH: None,
        }
        if endpoint.ca_pem:
            self._options[pycurl.CAINFO_BLOB] = endpoint.ca_pem.encode()
        else:
            self._options[pycurl.CAINFO] = certifi.where()

    def send(self, request: Request, envelope: Envelope) -> Reply:
        handle = self._idle.pop() if self._idle else self._new_handle()
        curl, reader = handle.curl, Reader(request)
        if handle.route != (route := (request.api, request.hang_up)):
            handle.route = route
            curl.setopt(pycurl.URL, self.endpoint.url + PATHS[request.api])
            curl.setopt(pycurl.TIMEOUT_MS, max(1, round(1000 * (request.hang_up or self.endpoint.timeout))))
        curl.setopt(pycurl.POSTFIELDS, codec.encode(envelope.wrap(request)))
        curl.setopt(pycurl.WRITEFUNCTION, reader.feed)
        handle.sends.clear()
        queued = monotonic()
        number, message, done = self._multi.perform(curl)
        result = self._conclude(request, curl, reader, number, message)
        if isinstance(result, Failure):
            result = Failure(result.cause, redact(result.detail, self._secrets)[:_DETAIL], result.status)
        self._idle.append(handle)
        return Reply(result, handle.began(queued), reader.outputs, done, reader.size)

    def _new_handle(self) -> _Handle:
        handle = _Handle()
        for option, value in self._options.items():
            handle.curl.setopt(option, value)
        return handle

    def _conclude(self, request: Request, curl: pycurl.Curl, reader: Reader, number: int, message: str) -> Result:
        status = curl.getinfo(pycurl.RESPONSE_CODE)
        if status >= 400:
            cause = {4: Cause.HTTP_4XX, 5: Cause.HTTP_5XX}.get(status // 100, Cause.HTTP_OTHER)
            return Failure(cause, f"HTTP {status}: {reader.complaint()}", status)
        if status > 200:
            location = curl.getinfo(pycurl.REDIRECT_URL)
            return Failure(
                Cause.HTTP_OTHER, f"HTTP {status}" + (f", a redirect to {location}" * bool(location)), status
            )
        if number in (pycurl.E_OK, pycurl.E_WRITE_ERROR):  # the reader ends a transfer that is past its limit
            return reader.result()
        if number == pycurl.E_OPERATION_TIMEDOUT:
            if request.hang_up:
                return reader.result(unfinished=HUNG_UP)
            return Failure(Cause.TIMEOUT, f"no whole reply within {self.endpoint.timeout:g} s")
        if number == pycurl.E_COULDNT_CONNECT and (code := curl.getinfo(pycurl.OS_ERRNO)) in _OUR_LACK:
            return Failure(Cause.MISSING, f"the load box could not open a connection: {os.strerror(code)}")
        if number == pycurl.E_ABORTED_BY_CALLBACK:
            message = "the server closed the connection without a reply"
        return Failure(Cause.TRANSPORT, message)
