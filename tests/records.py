"""Literal records, for testing judges."""

import itertools

from msgspec.structs import replace

from scoring.history import Heading, History, Leg, Note, Pace
from scoring.records import Answer, Cause, Choice, Exchange, Failure, Figures, Request

_legs = itertools.count(1)

SERVER_ERROR = Failure(Cause.HTTP_5XX, "HTTP 500: broken", 500)
REFUSED = Failure(Cause.HTTP_4XX, "HTTP 400: not supported", 400)


def answer(text="", *, tokens=None, prompt=None, cached=None, **choice):
    return Answer((Choice(text, **choice),), prompt, tokens, cached)


def exchange(request, result, **figures):
    """`request` may be an id and `result` a text. Unless `figures` say otherwise, all are in flight together."""
    if isinstance(request, str):
        request = Request(request, {"messages": [{"role": "user", "content": request}]})
    if isinstance(result, str):
        result = answer(result)
    timing = {"cause": result.cause} if isinstance(result, Failure) else {"ttft": 0.1, "streaming": 0.8}
    return Exchange(request, result, Figures(0, **{"duration": 1.0, **timing, **figures}))


def leg(exchanges, role="", group="", number=0, concurrency=1, target="t", pace=None, efforts=()):
    heading = Heading(
        next(_legs), "gate", target, pace or Pace(concurrency, requests=len(exchanges)), role, group, number
    )
    placed = [
        replace(each, leg=heading.id, figures=replace(each.figures, position=n)) for n, each in enumerate(exchanges)
    ]
    return Leg(heading, placed, [each.figures for each in placed], efforts)


def history(*items, **more):
    """Legs, and structs as notes."""
    legs = [each for each in items if isinstance(each, Leg)]
    return History(legs, [Note.of(each) for each in items if not isinstance(each, Leg)], **more)
