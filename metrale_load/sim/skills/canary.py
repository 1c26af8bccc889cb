"""Giving back a code from an earlier turn. One in the question itself is given back by `text.repeat`."""

import re

from ..answer import Answer
from ..request import Request
from .skill import Skill

_CODE = re.compile(r"\b[Cc]ode (?:is )?([A-Z0-9]{5,})")


def last_code(request: Request) -> Answer | None:
    if "last code" not in request.question or not (codes := _CODE.findall(request.text)):
        return None
    return Answer(f"The last code is {codes[-1]}.")


SKILLS: tuple[Skill, ...] = (last_code,)
