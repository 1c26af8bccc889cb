"""Giving back a code from an earlier turn. One in the question itself is given back by `text.repeat`."""

from dataclasses import replace

from ..answer import Answer
from ..request import Request
from .skill import Skill
from .text import repeat


def again(request: Request) -> Answer | None:
    """Does once more what the previous user turn asked it to repeat."""
    asked = [message for message in request.messages if message.role == "user"]
    if len(asked) < 2 or not request.question.lower().startswith("again"):
        return None
    return repeat(replace(request, messages=(asked[-2],)))


SKILLS: tuple[Skill, ...] = (again,)
