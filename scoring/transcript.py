"""When two replies are the same, and when one says nothing."""

import os.path
import unicodedata

from scoring.records import Answer

_UNSEEN = {"Cc", "Cf", "Zl", "Zp", "Zs"}


def transcript(answer: Answer) -> tuple[object, ...]:
    """All that counts in a comparison, but for the token count."""
    return tuple((each.reasoning, each.text, each.tool_calls, each.finish) for each in answer.choices)


def same(one: Answer, other: Answer) -> bool:
    counts = {one.completion_tokens, other.completion_tokens} - {None}
    return len(counts) < 2 and transcript(one) == transcript(other)


def empty(answer: Answer) -> bool:
    """Nothing visible on any channel. A finish reason is not content."""
    for choice in answer.choices:
        texts = [choice.reasoning, choice.text, *(call.name + call.arguments for call in choice.tool_calls)]
        if any(unicodedata.category(character) not in _UNSEEN for text in texts for character in text):
            return False
    return True


def written(answer: Answer) -> str:
    """All that the model wrote, in every choice."""
    return "\n".join([choice.written for choice in answer.choices])


def common_prefix(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (by character is what we want)


def difference(reference: Answer, other: Answer) -> str:
    """Where two unequal replies part, for a sentence."""
    ours, theirs = written(reference), written(other)
    if ours != theirs:
        at = common_prefix(ours, theirs)
        shown = slice(max(at - 20, 0), at + 30)
        return f"after {at} equal characters, {ours[shown]!r} became {theirs[shown]!r}"
    finishes = ["/".join(choice.finish for choice in each.choices) for each in (reference, other)]
    if finishes[0] != finishes[1]:
        return f"the same text, but finish reason {finishes[0]} became {finishes[1]}"
    if transcript(reference) != transcript(other):
        return "the same text, split differently between reasoning, answer and tool calls"
    return f"the same text, but {reference.completion_tokens} completion tokens became {other.completion_tokens}"
