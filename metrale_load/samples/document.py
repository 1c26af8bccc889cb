"""An invented document with codes planted in it, and the questions that ask for them."""

from dataclasses import dataclass
from random import Random

from metrale_load.samples.filler import SENTENCE_TOKENS, sentences
from scoring.wanted import Wanted

_THINGS = ("copper vault", "marble gate", "silver chest", "cedar cabinet")
_LEAST_TOKENS = 100


@dataclass(frozen=True)
class Fact:
    thing: str
    code: str

    @property
    def question(self) -> str:
        # Small models answer this in a steady 15 tokens or so, with no near-tie on the way.
        return f"What is the code of the {self.thing}? Answer in one full sentence."

    @property
    def wanted(self) -> Wanted:
        return Wanted((self.code,))


@dataclass(frozen=True)
class Document:
    text: str
    facts: tuple[Fact, ...]

    def prompt(self, title: str, question: str) -> str:
        """The title comes first, so that a new one makes all that follows new to a prefix cache."""
        return f"Report {title}.\n\n{self.text}\n\n{question}"


def document(seed: int, tokens: int, facts: int) -> Document:
    """About this many tokens, with the facts evenly spread."""
    random = Random(f"document/{seed}")
    codes = random.sample(range(10_000, 100_000), facts)
    planted = tuple(Fact(thing, str(code)) for thing, code in zip(_THINGS[:facts], codes, strict=True))
    each = max(1, (tokens // SENTENCE_TOKENS - 2 * facts) // (facts + 1))
    lines = [" ".join(sentences(random, each))]
    for fact in planted:
        lines += [f"The code of the {fact.thing} is {fact.code}.", " ".join(sentences(random, each))]
    return Document("\n".join(lines), planted)


def fitting(tokens: int, context: int | None, reserve: int) -> int:
    """`tokens`, or what the context has left, less a margin for a vocabulary that needs more than we reckon."""
    return tokens if context is None else min(tokens, max(_LEAST_TOKENS, (context - reserve) * 3 // 4))
