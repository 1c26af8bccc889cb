"""The HTTP routes."""

import signal
import socket
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import gevent
from gevent.pywsgi import WSGIHandler, WSGIServer

from .faults.fault import Fault
from .faults.matrix import listed_model
from .request import Refusal
from .scheduler import Scheduler
from .settings import Settings
from .wire import Json, encode

BACKLOG = 4096
CLIENT = "sim.client"


class _Handler(WSGIHandler):
    def handle(self) -> None:
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().handle()

    def get_environ(self) -> WSGIEnvironment:
        return {**super().get_environ(), CLIENT: self.socket}

    def log_request(self) -> None:
        """Even with no log, the line would be formatted."""


class _App:
    def __init__(self, settings: Settings, faults: Sequence[Fault]) -> None:
        self._settings = settings
        self._scheduler = Scheduler(settings, faults)
        self._listed = listed_model(settings.model, faults)

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterator[bytes]:
        def begin(content_type: str, status: int = 200) -> None:
            start(f"{status} {HTTPStatus(status).phrase}", [("Content-Type", content_type)])

        route = f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}"
        responses = route == "POST /v1/responses" and "responses" not in self._settings.without
        try:
            self._authorise(environ)
            if responses or route == "POST /v1/chat/completions":
                yield from self._scheduler.serve(environ["wsgi.input"].read(), responses, environ[CLIENT], begin)
            elif route == "GET /metrics":
                begin("text/plain; version=0.0.4")
                yield self._metrics().encode()
            else:
                document = self._document(route)
                begin("application/json")
                yield encode(document)
        except Refusal as refusal:
            begin("application/json", refusal.status)
            kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
            yield encode({"error": {"message": str(refusal), "type": kind, "code": refusal.status}})

    def _authorise(self, environ: WSGIEnvironment) -> None:
        key = environ.get("HTTP_AUTHORIZATION", "").removeprefix("Bearer ")
        if self._settings.api_key not in (None, key) and environ["PATH_INFO"].startswith("/v1/"):
            # Some real servers echo the key, and a client must not store it.
            raise Refusal(401, f"wrong API key: {key}")

    def _document(self, route: str) -> Json:
        settings, stats = self._settings, self._scheduler.stats
        match route:
            case "GET /health":
                return {"status": "ok"}
            case "GET /v1/models":
                model: Json = {"id": self._listed, "object": "model", "owned_by": settings.engine}
                return {"object": "list", "data": [{**model, "max_model_len": settings.context}]}
            case "POST /reset_prefix_cache":
                self._scheduler.world.cache.clear()
                return {}
            case "GET /sim/stats":
                return stats.report()
            case "POST /sim/stats":
                stats.zero()
                return stats.report()
        raise Refusal(404, f"no such route: {route}")

    def _metrics(self) -> str:
        world = self._scheduler.world
        series = (
            ("sim_requests_total", "counter", "Requests received.", world.received),
            ("sim_hang_ups_total", "counter", "Requests whose client left early.", world.hang_ups),
            ("sim_preemptions_total", "counter", "Never moves: the simulator preempts nothing.", 0),
            ("sim_requests_running", "gauge", "Requests in the batch.", len(world.running)),
            ("sim_requests_waiting", "gauge", "Requests queued.", self._scheduler.stats.in_flight - len(world.running)),
        )
        return "".join(f"# HELP {name} {text}\n# TYPE {name} {kind}\n{name} {n}\n" for name, kind, text, n in series)


def listen(settings: Settings, faults: Sequence[Fault]) -> WSGIServer:
    app: Any = _App(settings, faults)
    server = WSGIServer((settings.host, settings.port), app, backlog=BACKLOG, log=None, handler_class=_Handler)
    server.start()
    gevent.signal_handler(signal.SIGINT, server.close)
    return server
