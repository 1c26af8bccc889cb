"""Sends requests to one endpoint, each at most once."""

import errno
from collections.abc import Mapping
from http.client import HTTPException

from httptools import HttpParserError, HttpParserUpgrade
from msgspec import Struct

from metrale_load import __version__, codec
from metrale_load.client.connection import Connection, Late
from metrale_load.client.endpoint import Endpoint, redact
from metrale_load.client.reader import Reader
from metrale_load.client.response import Response
from metrale_load.client.route import Route
from metrale_load.client.turns import Turns
from scoring.history import Envelope
from scoring.records import HUNG_UP, Cause, Failure, Request, Result

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses"}
_HEADERS = {"User-Agent": f"metrale-load/{__version__}", "Accept": "*/*", "Content-Type": "application/json"}
_DETAIL = 600
_OUR_LACK = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL}


class Reply(Struct, gc=False):
    """Times are this process's `time.monotonic`."""

    result: Result
    sent: float
    outputs: list[float]
    done: float
    size: int


class Session:
    def __init__(self, endpoint: Endpoint, environ: Mapping[str, str]) -> None:
        self.endpoint = endpoint
        self._route, self._turns = Route(endpoint), Turns()
        self._idle: list[Connection] = []
        self._secrets = endpoint.secrets(environ)
        headers = _HEADERS | endpoint.resolve_headers(environ)
        self._heads = {api: self._route.head(path, headers) for api, path in PATHS.items()}

    def send(self, request: Request, envelope: Envelope) -> Reply:
        body, reader = codec.encode(envelope.wrap(request)), Reader(request)
        message = b"%sContent-Length: %d\r\n\r\n%s" % (self._heads[request.api], len(body), body)
        connection = self._idle.pop() if self._idle else Connection(self._route, self._turns, self.endpoint.keep_alive)
        try:
            connection.exchange(message, reader, request.hang_up or self.endpoint.timeout)
        except (Late, OSError, HTTPException, HttpParserError, HttpParserUpgrade) as error:
            result = _by_status(connection.response, reader) or self._unfinished(error, request, reader)
        else:
            result = _by_status(connection.response, reader) or reader.result()
        if isinstance(result, Failure):
            result = Failure(result.cause, redact(result.detail, self._secrets)[:_DETAIL], result.status)
        self._idle.append(connection)
        return Reply(result, connection.sent, reader.outputs, connection.done, reader.size)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _unfinished(self, error: Exception, request: Request, reader: Reader) -> Result:
        if isinstance(error, Late):
            late = Failure(Cause.TIMEOUT, f"no whole reply within {self.endpoint.timeout:g} s")
            return reader.result(unfinished=HUNG_UP) if request.hang_up else late
        if not isinstance(error, OSError):
            return Failure(Cause.TRANSPORT, f"the reply is not HTTP/1.1: {error}")
        if error.errno in _OUR_LACK:
            return Failure(Cause.MISSING, f"the load box could not open a connection: {error.strerror}")
        return Failure(Cause.TRANSPORT, error.strerror or str(error))


def _by_status(response: Response, reader: Reader) -> Failure | None:
    if (status := response.status) <= 200:
        return None
    if status >= 400:
        cause = {4: Cause.HTTP_4XX, 5: Cause.HTTP_5XX}.get(status // 100, Cause.HTTP_OTHER)
        return Failure(cause, f"HTTP {status}: {reader.complaint()}", status)
    location = response.header(b"location").decode(errors="replace")
    return Failure(Cause.HTTP_OTHER, f"HTTP {status}" + f", a redirect to {location}" * bool(location), status)
