"""Plain sentences that say nothing, to make a prompt as long as it needs to be."""

from random import Random

WHO = (
    "baker",
    "pilot",
    "farmer",
    "teacher",
    "sailor",
    "doctor",
    "painter",
    "miner",
    "clerk",
    "driver",
    "cook",
    "guard",
)
WHAT = ("table", "wagon", "window", "basket", "ladder", "engine", "bridge", "lamp", "fence", "boat", "clock", "door")
WHERE = (
    "river",
    "market",
    "station",
    "school",
    "harbor",
    "forest",
    "garden",
    "tower",
    "village",
    "mill",
    "lake",
    "road",
)
_DID = (
    "cleaned",
    "moved",
    "painted",
    "checked",
    "fixed",
    "found",
    "sold",
    "opened",
    "watched",
    "carried",
    "built",
    "left",
)
_HOW = ("old", "small", "heavy", "new", "broken", "tall", "narrow", "quiet", "plain", "wide", "wet", "warm")

SENTENCE_TOKENS = 10
"""Each sentence is nine common words and a full stop: ten tokens in the usual vocabularies."""


def sentences(random: Random, count: int) -> list[str]:
    columns = [random.choices(words, k=count) for words in (WHO, _DID, _HOW, WHAT, WHERE)]
    return ["The {} {} the {} {} near the {}.".format(*words) for words in zip(*columns, strict=True)]


def filler(random: Random, tokens: int) -> str:
    """About this many tokens."""
    return " ".join(sentences(random, tokens // SENTENCE_TOKENS))
