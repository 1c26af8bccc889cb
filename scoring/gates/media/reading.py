"""What a reply says that it saw."""

import re

from scoring.gates.media.config import COLOURS, Shown

_SPELT = re.compile(r"(?<!\d)\d(?:,\d{3}|(?:[ ,-]+\d){3})(?!\d)", re.ASCII)  # 4,821 and 4 8 2 1
_NUMBER = re.compile(r"\d{3,}", re.ASCII)
_SYNONYMS = {"violet": "purple", "magenta": "purple"}
_COLOUR = re.compile(rf"\b(?:{'|'.join([*COLOURS, *_SYNONYMS])})\b")


def said(text: str, shown: Shown) -> tuple[str, ...]:
    """The numbers or colours in a reply, each where it first stands. Reasoning left in the text does not count."""
    text = text.rpartition("</think>")[2].lower()
    if shown.is_clip:
        return tuple(dict.fromkeys(_SYNONYMS.get(word, word) for word in _COLOUR.findall(text)))
    joined = _SPELT.sub(lambda match: "".join(filter(str.isdigit, match[0])), text)
    return tuple(dict.fromkeys(_NUMBER.findall(joined)))


def is_slip(seen: tuple[str, ...], shown: Shown) -> bool:
    """So close that the model must have had the picture: one digit or colour off, or right with more beside it."""
    if shown.is_clip:
        return _one_apart(seen, shown.answer)
    return any(_one_apart(tuple(number), tuple(shown.answer[0])) for number in seen)


def _one_apart(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Equal once each has lost at most one item, which also covers two neighbours that changed places."""

    def shortened(items: tuple[str, ...]) -> set[tuple[str, ...]]:
        return {items[:at] + items[at + 1 :] for at in range(len(items) + 1)}

    return abs(len(one) - len(other)) < 2 and bool(shortened(one) & shortened(other))
