"""Serves /metrics, and stays until its scrapers have had the verdict."""

import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gevent
from gevent.pywsgi import WSGIServer
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from metrale_load.addresses import host_and_port
from metrale_load.errors import InputError
from metrale_load.live import Live
from metrale_load.metrics.series import LiveCollector
from metrale_load.report.progress import notice
from metrale_load.report.prometheus import CONTENT_TYPE, PREFIX, VerdictCollector
from scoring.verdict import Outcome

_USUAL = "127.0.0.1:9646"
_LONGEST_WAIT = 65.0  # Prometheus scrapes once a minute unless told otherwise
_MOST_SCRAPERS = 32


@dataclass(frozen=True)
class _Visit:
    at: float
    patience: float  # how long after it the same scraper may be expected back


class Exporter:
    def __init__(self, live: Live, gates: list[str]) -> None:
        self._live = live
        self._verdict = VerdictCollector(None)
        self._registry = CollectorRegistry()
        self._registry.register(LiveCollector(live, gates))
        self._registry.register(self._verdict)
        ProcessCollector(f"{PREFIX}master", registry=self._registry)
        self._awaited: dict[tuple[str, str], _Visit] = {}

    def listen(self, address: str) -> None:
        host, port = host_and_port(address)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host.strip("[]"), port), family=family)
        except (OSError, TypeError) as error:  # the second for a name that cannot be encoded
            reason = str(getattr(error, "strerror", error)).partition(" (")[0]
            raise InputError(f"Cannot serve metrics on {host}:{port}: {reason}. Choose another --metrics.") from None
        WSGIServer(listener, self.answer, log=None).start()

    def answer(self, request: dict[str, Any], start_response: Callable[..., object]) -> Iterator[bytes]:
        if request["PATH_INFO"] not in ("/", "/metrics"):
            start_response("404 Not Found", [("Content-Type", "text/plain")])
            yield b"See /metrics\n"
            return
        final, body = self._verdict.outcome is not None, generate_latest(self._registry)
        scraper = request.get("REMOTE_ADDR", ""), request.get("HTTP_USER_AGENT", "")
        if not final:
            self._expect_back(scraper, "HTTP_X_PROMETHEUS_SCRAPE_TIMEOUT_SECONDS" in request)
        start_response("200 OK", [("Content-Type", CONTENT_TYPE), ("Content-Length", str(len(body)))])
        yield body
        if final:  # only now has it been written
            self._awaited.pop(scraper, None)

    def publish(self, outcome: Outcome) -> None:
        self._verdict.outcome = outcome
        if (left := self.wait_left()) > 2:
            notice(f"Waiting up to {left:.0f} s for the verdict to be scraped.")
        while self.wait_left():
            gevent.sleep(0.05)

    def wait_left(self) -> float:
        return max([0.0, *(visit.at + visit.patience - self._live.now() for visit in self._awaited.values())])

    def _expect_back(self, scraper: tuple[str, str], is_prometheus: bool) -> None:
        """Within two of its intervals. After one visit only Prometheus is expected: a curl delays nothing."""
        now = self._live.now()
        if before := self._awaited.pop(scraper, None):
            patience = min(2 * (now - before.at) + 1, _LONGEST_WAIT)
        else:
            patience = _LONGEST_WAIT if is_prometheus else 0
        self._awaited[scraper] = _Visit(now, patience)
        if len(self._awaited) > _MOST_SCRAPERS:
            del self._awaited[next(iter(self._awaited))]


def exporter_at(address: str | None, live: Live, gates: list[str]) -> Exporter | None:
    """`auto` is the usual address if that is free: a default must not keep a second run on this box from starting."""
    if not address or address == "off":
        return None
    exporter = Exporter(live, gates)
    try:
        exporter.listen(_USUAL if address == "auto" else address)
    except InputError as error:
        if address != "auto":
            raise
        notice(f"Warning: this run has no live metrics. {error}")
        return None
    return exporter
