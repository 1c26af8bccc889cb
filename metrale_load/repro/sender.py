"""Sends one arrangement after another to a server, within a budget."""

import os
import secrets
from dataclasses import dataclass

import gevent
from msgspec.structs import replace

from metrale_load.client.session import Session
from metrale_load.repro.scene import Arrangement, Call
from metrale_load.servers.server import Server
from scoring.history import Envelope
from scoring.records import Failure, Request, Result


class Spent(Exception):
    """The budget does not cover another try."""


@dataclass(frozen=True)
class Try:
    arrangement: Arrangement
    result: Result  # of the finding's request
    failures: list[Failure]  # of the others, where they had not failed in the run


class Sender:
    def __init__(self, server: Server, subject: Call, budget: int) -> None:
        self.server = server
        self.subject = subject
        self.budget = budget
        self.sent = 0
        # Without a cache of its own, each try would find what the last one left.
        self.salted = "cache_salt" in server.uncached()
        self._session = Session(server.endpoint, os.environ)

    def outgoing(self, call: Call, salt: str) -> Request:
        """Requests that could share a cache in the run still can, and no others."""
        body = call.request.body | {"model": self.server.model}
        if self.salted or "cache_salt" in body:
            body["cache_salt"] = f"{salt}{body.get('cache_salt') or ''}"
        return replace(call.request, body=body)

    def attempt(self, arrangement: Arrangement, reserve: int = 0, subject: Call | None = None) -> Try:
        """`reserve` is how much of the budget to leave. `subject` stands in for the finding's request."""
        if self.sent + (cost := len(arrangement.others) + 1) > self.budget - reserve:
            raise Spent
        self.sent += cost
        salt = secrets.token_hex(8)

        def send(call: Call) -> Result:
            return self._session.send(self.outgoing(call, salt), Envelope()).result

        results = [send(each) for each in arrangement.before]
        gevent.get_hub().loop.update_now()
        sending = [
            gevent.spawn_later(delay, send, call) if delay else gevent.spawn(send, call)
            for delay, call in arrangement.delays(subject or self.subject)
        ]
        results += [each.get() for each in sending]
        others = zip(arrangement.others, results, strict=False)
        failures = [result for call, result in others if isinstance(result, Failure) and not call.failed]
        return Try(arrangement, results[-1], failures)
