"""Canaries: requests that carry a code of their own, and ask for it back inside a text to be copied."""

from random import Random

from metrale_load.samples.chat import assistant, chat, user
from metrale_load.samples.filler import SENTENCE_TOKENS, filler, sentences
from scoring.codes import LENGTH, NUMBERS, code
from scoring.records import Expect, Request

# No two canaries of a run may share a number. Load stages have all below these.
ISOLATION_NUMBERS = NUMBERS - 2**26
OPENING_NUMBERS = NUMBERS - 2**10

LONG_REPLY = 5
"""Sentences after the code in a long canary: about 60 tokens in all."""

CODE_WORD = "Code"
_SLACK = 48  # tokens, for a talkative model, and so that a runaway shows
# Shown the task once, a very small model does it. All canaries share this beginning, so it is mostly cached.
_EXAMPLE = f"{CODE_WORD} QWZRTKBMXHPLVDS"
_SHOWN = (user(f"Repeat: {_EXAMPLE}"), assistant(_EXAMPLE))


def canary(nonce: str, number: int, *, id: str = "", lead: str = "", reply_sentences: int = 0) -> Request:
    """A short canary: about 60 tokens of prompt and 12 of reply. `number` must be its own in the whole run.

    `lead` stands before the question, as a shared prefix or to lengthen the prompt. Each of `reply_sentences` adds ten
    tokens to both the prompt and the reply.
    """
    text = f"{CODE_WORD} {code(nonce, number)}"
    if reply_sentences:
        text = " ".join([f"{text}.", *sentences(Random(number), reply_sentences)])
    question = user(f"{lead}\n\nRepeat: {text}" if lead else f"Repeat: {text}")
    budget = LENGTH + _SLACK + 2 * SENTENCE_TOKENS * reply_sentences
    expect = Expect(contains=text.removesuffix("."))
    return chat(id or f"c{number}", [*_SHOWN, question], budget, thinking=False, expect=expect)


def long_canary(nonce: str, number: int, *, id: str = "", prompt_tokens: int = 0) -> Request:
    """A canary with a long reply, after about `prompt_tokens` of filler. It needs 300 tokens of context beside that."""
    lead = filler(Random(NUMBERS + number), prompt_tokens)
    return canary(nonce, number, id=id, lead=lead, reply_sentences=LONG_REPLY)
