"""Whether a long prompt was read whole, by the server's own count."""

from collections.abc import Sequence

from scoring.gates.isolation.config import Rung
from scoring.records import Exchange
from scoring.verdict import Finding

_WHOLE = 0.8  # of what its twin implies; filler varies by a few percent


def counted(rungs: Sequence[Exchange]) -> list[tuple[Exchange, int, int]]:
    """Each prompt that the server counted, with its sentences and its tokens."""
    return [
        (each, each.request.told(Rung).sentences, each.answer.prompt_tokens)
        for each in rungs
        if each.answer and each.answer.prompt_tokens
    ]


def cut_prompts(rungs: Sequence[Exchange]) -> list[Finding]:
    """The first two prompts give the tokens of a sentence, and so what each longer one should count."""
    if len(known := counted(rungs)) < 3:
        return []
    (_, fewest, base), (twin, sentences, tokens), *longer = known
    findings = []
    for each, its_sentences, its_tokens in longer:
        implied = round(base + (tokens - base) * (its_sentences - fewest) / (sentences - fewest))
        if its_tokens < _WHOLE * implied:
            detail = f"was counted as {its_tokens} tokens, where its shorter twin implies about {implied}"
            findings.append(Finding.of("prompt-cut", f"the prompt {detail}", each, twin))
    return findings
