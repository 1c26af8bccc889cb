"""Answers in plain text."""

import operator
import re
from collections.abc import Callable
from random import Random

from ..answer import Answer
from ..prose import SENTENCE
from ..request import Request

_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    **dict.fromkeys(("+", "plus"), operator.add),
    **dict.fromkeys(("-", "minus"), operator.sub),
    **dict.fromkeys(("*", "x", "×", "times"), operator.mul),
}
_SUM = re.compile(r"(?:what is|compute|calculate) (-?\d{1,18}) ?([-+*x×]|plus|minus|times) ?(\d{1,18})\b")
_REPEAT = re.compile(r'\b(?:repeat|echo)\b[^:"\n]{0,80}(?::\s*"?|")(.+)', re.IGNORECASE | re.DOTALL)
_NON_ASCII_WORD = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f]{1,8}[A-Za-z]{0,12}")


def arithmetic(request: Request) -> Answer | None:
    question = request.question.lower()
    if not (asked := _SUM.search(question)):
        return None
    left, sign, right = asked.groups()
    result = _OPERATIONS[sign](int(left), int(right))
    return Answer(str(result) if "just" in question or "only" in question else f"{left} {sign} {right} = {result}")


def repeat(request: Request) -> Answer | None:
    """Says what follows the colon, or stands in quotes, after "repeat"."""
    if not (asked := _REPEAT.search(request.question)):
        return None
    quoted = request.question[asked.start(1) - 1] == '"'
    return Answer(asked[1].partition('"')[0] if quoted else asked[1])


def multi_byte(request: Request) -> Answer | None:
    if request.question.isascii():
        return None
    words = Random(request.digest).choices(_NON_ASCII_WORD.findall(request.question), k=6)
    return Answer(" ".join(words) + ".", prose=2 * len(SENTENCE))


def filler(request: Request) -> Answer:
    return Answer(prose=(6 + int(request.digest, 16) % 3) * len(SENTENCE))


SKILLS = (arithmetic, repeat, multi_byte)
