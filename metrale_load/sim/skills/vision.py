"""Reading images and clips. With nothing to look at, it guesses, as a real model does."""

import re

from ..answer import Answer
from ..request import Request
from .skill import Skill

_PRINTED = re.compile(r"\bnumbers? (?:is|are) printed\b|\bnumber in the image\b")
_CARD = re.compile(r"The number on this card is (\d+)\.")


def printed_numbers(request: Request) -> Answer | None:
    if not _PRINTED.search(request.question):
        return None
    from ..sight import digits

    read = list(filter(None, (digits(media.data) for media in request.media if media.kind == "image")))
    return Answer(f"It reads {' and then '.join(read or ['1000'])}.")


def clip_colours(request: Request) -> Answer | None:
    if "The video shows" not in request.question:
        return None
    from ..sight import colours

    seen = [name for media in request.media if media.kind == "video" for name in colours(media.data)]
    return Answer(", ".join(seen or ["blue"]).capitalize() + ".")


def card_number(request: Request) -> Answer | None:
    return Answer(f"It reads {told[1]}.") if (told := _CARD.search(request.question)) else None


SKILLS: tuple[Skill, ...] = (printed_numbers, clip_colours, card_number)
