"""Canaries: requests that carry a code of their own, and ask for it back inside a text to be copied."""

from random import Random

from metrale_load.samples.chat import assistant, chat, user
from metrale_load.samples.filler import SENTENCE_TOKENS, filler
from scoring.codes import LENGTH, NUMBERS, code
from scoring.records import Expect, Request

# No two canaries of a run may share a number. Load stages have all below these.
ISOLATION_NUMBERS = NUMBERS - 2**26
OPENING_NUMBERS = NUMBERS - 2**10

# Unlike each other and unlike filler, or a small model would slip from one into another.
_SENTENCES = (
    "Cold wind blew across our hills all last night.",
    "By morning, snow had covered every single roof.",
    "Two children ran outside with a red wooden sled.",
    "Their dog barked happily and chased them downhill.",
    "Afterwards everyone drank hot tea beside a fire.",
)

LONG_REPLY = len(_SENTENCES)
"""Sentences after the code in a long canary: about 60 tokens in all."""

CANARY_ROOM = 400
"""Tokens of context that a long canary needs beside its lead."""

CODE_WORD = "Code"
_SLACK = 48  # tokens, for a talkative model, and so that a runaway shows
_EXAMPLE = "QWZRTKBMXHPLVDS"


def canary(nonce: str, number: int, *, id: str = "", lead: str = "", reply_sentences: int = 0) -> Request:
    """A short canary: about 60 tokens of prompt and 12 of reply. `number` must be its own in the whole run.

    `lead` stands before the question, as a shared prefix or to lengthen the prompt. Each of `reply_sentences`, up to
    LONG_REPLY, adds ten tokens to the reply and thirty to the prompt.
    """
    rest = " ".join([".", *_SENTENCES[:reply_sentences]]) if reply_sentences else ""
    # Shown the task once, a very small model does it. Canaries share that beginning, so it is mostly cached.
    example, text = f"{CODE_WORD} {_EXAMPLE}{rest}", f"{CODE_WORD} {code(nonce, number)}{rest}"
    question = f"{lead}\n\nRepeat: {text}" if lead else f"Repeat: {text}"
    messages = [user(f"Repeat: {example}"), assistant(example), user(question)]
    budget = LENGTH + _SLACK + SENTENCE_TOKENS * reply_sentences
    return chat(id or f"c{number}", messages, budget, thinking=False, expect=Expect(contains=text.removesuffix(".")))


def long_canary(nonce: str, number: int, *, id: str = "", prompt_tokens: int = 0) -> Request:
    """A canary with a long reply, after about `prompt_tokens` of filler."""
    lead = filler(Random(NUMBERS + number), prompt_tokens)
    return canary(nonce, number, id=id, lead=lead, reply_sentences=LONG_REPLY)
