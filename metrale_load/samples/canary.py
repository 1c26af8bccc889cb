"""Canaries: requests that carry a code of their own, and ask for it back inside a text to be copied."""

from random import Random

from metrale_load.samples.chat import chat
from metrale_load.samples.filler import SENTENCE_TOKENS, filler, sentences
from scoring.codes import LENGTH, NUMBERS, code
from scoring.records import Expect, Request

# No two canaries of a run may share a number. Load stages have all below these.
ISOLATION_NUMBERS = NUMBERS - 2**26
OPENING_NUMBERS = NUMBERS - 2**10

LONG_REPLY = 6
"""Sentences after the code in a long canary: about 75 tokens in all."""

_SLACK = 48  # tokens, for a talkative model, and so that a runaway shows


def canary(nonce: str, number: int, *, id: str = "", lead: str = "", reply_sentences: int = 0) -> Request:
    """A short canary: about 25 tokens of prompt and 15 of reply. `number` must be its own in the whole run.

    `lead` stands before the question, as a shared prefix or to lengthen the prompt. Each of `reply_sentences` adds ten
    tokens to both the prompt and the reply.
    """
    text = f"My code is {code(nonce, number)}"
    if reply_sentences:
        text = " ".join([f"{text}.", *sentences(Random(number), reply_sentences)]).removesuffix(".")
    question = f'Repeat this {"text" if reply_sentences else "sentence"} exactly: "{text}."'
    budget = LENGTH + _SLACK + 2 * SENTENCE_TOKENS * reply_sentences
    prompt = f"{lead}\n\n{question}" if lead else question
    return chat(id or f"c{number}", prompt, budget, thinking=False, expect=Expect(contains=text))


def long_canary(nonce: str, number: int, *, id: str = "", prompt_tokens: int = 0) -> Request:
    """A canary with a long reply, after about `prompt_tokens` of filler. It needs 300 tokens of context beside that."""
    return canary(
        nonce, number, id=id, lead=filler(Random(NUMBERS + number), prompt_tokens), reply_sentences=LONG_REPLY
    )
