"""Recalling facts planted in a document."""

import json
import re

from ..answer import Answer, Call
from ..request import Request
from .skill import Skill

_ASKED = re.compile(r"(What is the code of|Use (\w{1,64}) to open) the ([a-z ]{1,40})[?.]")


def recall(request: Request) -> Answer | None:
    """Finds the code in the conversation, and says it or passes it to the tool that is named."""
    if not (asked := _ASKED.search(request.question)):
        return None
    if not (planted := re.search(rf"The code of the {asked[3]} is (\d+)\.", request.text)):
        return None
    for tool in request.tools:
        if tool.name == asked[2]:
            arguments = dict.fromkeys(tool.parameters.get("properties", ()), planted[1])
            return Answer(calls=[Call(tool.name, json.dumps(arguments))])
    return Answer(planted[0])


SKILLS: tuple[Skill, ...] = (recall,)
