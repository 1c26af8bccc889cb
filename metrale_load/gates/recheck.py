"""The canaries that `isolation` and `load` send alone, for `scoring.canary` to judge.

recheck = Recheck(run, server)
recheck.open()
recheck.retry(suspects)  # after the load, or after each part of it
recheck.close()
"""

import secrets
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from metrale_load.run import Run
from metrale_load.samples.canary import OPENING_NUMBERS, canary, long_canary
from metrale_load.servers.server import Server
from scoring.canary import CLOSING, OPENING, RECHECK, can_copy
from scoring.gates import GATES
from scoring.records import Exchange, Mark, Request
from scoring.suspects import TRIES, right
from scoring.verdict import Place

OPENERS = 8
_MOST_SUSPECTS = 24
_SPARE_TRIES = 3  # for those that fail, where a plan allows errors
# Rounding flips only a near-tie. At this temperature so do the dice, in a third of the tries or more.
_WARM = 0.4


class Recheck:
    def __init__(self, run: Run, server: Server) -> None:
        self._run, self._server = run, server
        first = OPENING_NUMBERS + OPENERS * GATES.index(run.gate)
        self._openers = [canary(run.nonce, first + n, id=f"opening-{n}") for n in range(1, OPENERS)]
        self._openers.append(long_canary(run.nonce, first, id=f"opening-{OPENERS}"))
        self.tries: list[Exchange] = []

    def open(self) -> bool:
        """Send the opening canaries, before any load. False when they show that the model cannot repeat a code."""
        sent = self._run.leg(self._server, self._openers, role=OPENING)
        results = [right(each.request, each.result, self._run.nonce) for each in sent]
        return can_copy(results.count(True), len(results) - results.count(None))

    def retry(self, suspects: Sequence[Exchange]) -> None:
        """Ask some of these again alone, spread evenly, each until it is wrong or has been right `TRIES` times.

        Call it while no load runs. A leak needs no second look, and is left out.
        """
        left = [each for each in suspects if each.figures.mark is not Mark.LEAK]
        if len(left) > _MOST_SUSPECTS:
            left = [left[n * len(left) // _MOST_SUSPECTS] for n in range(_MOST_SUSPECTS)]
        rights = [(each, 0) for each in left]
        for number in range(1, TRIES + _SPARE_TRIES + 1):
            if not rights:
                return
            requests = [_again(each, self._server.uncached(), warm=count > 0) for each, count in rights]
            sent = self._run.leg(self._server, requests, role=RECHECK, number=number)
            self.tries += sent
            rights = [
                (suspect, count + bool(held))
                for (suspect, count), each in zip(rights, sent, strict=True)
                if (held := right(suspect.request, each.result, self._run.nonce)) is not False
                if count + bool(held) < TRIES
            ]

    def close(self) -> None:
        """Send the opening canaries again, after all else."""
        self._run.leg(self._server, self._openers, role=CLOSING)


def _again(suspect: Exchange, uncached: dict[str, Any], warm: bool) -> Request:
    """`uncached` must be new for each request, or one suspect would fill the cache for the next."""
    body = suspect.request.body | uncached
    if not uncached:
        first, *rest = body["messages"]
        body["messages"] = [first | {"content": _tagged(first.get("content"))}, *rest]
    if warm:
        body["temperature"] = _WARM
        body.pop("seed", None)
    return replace(suspect.request, body=body, hang_up=None, about=Place.of(suspect))


def _tagged(content: str | list[Any] | None) -> str | list[Any]:
    """With a beginning that no cache has seen."""
    tag = f"Note {secrets.randbelow(10**6)}.\n\n"
    return [{"type": "text", "text": tag}, *content] if isinstance(content, list) else tag + (content or "")
