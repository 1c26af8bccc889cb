"""How far two replies' logprobs lie apart, up to and including their first differing token."""

import re
from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

from scoring.records import Answer, Choice, Token
from scoring.transcript import same

TOP_LOGPROBS = 5
_RANKS = 3  # fewer than are asked for, so that a token is still listed after it slips a rank or two
_FLOOR = -20.0  # below this a token is ruled out, and servers write that in ways of their own
_TIE = 2.0
_END = re.compile(r"|<.+>|\[.+\]|token_id:\d+")  # how servers write a token that ends the text

Ranked = dict[tuple[str, int], float]


@dataclass
class Drift:
    steps: list[float] = field(default_factory=list)  # one for each token compared
    gap: float = 0.0  # at the fork: how much each side preferred its own token, summed
    lead: float = 0.0  # at a steered fork or an early end: by how much the logprobs favoured one side
    hidden: bool = False  # the replies part where neither shows its logprobs
    blind: bool = False  # the replies differ, and one has no logprobs to tell why
    unexplained: bool = False  # the replies differ in a way that their tokens do not account for

    @property
    def mean(self) -> float:
        return fmean(self.steps) if self.steps else 0.0


def measure(reference: Answer, other: Answer, steered: bool = False, stops: bool = False) -> Drift:
    """`steered`: a penalty or a grammar acts after the logprobs, so the token chosen need not be the likeliest.

    `stops`: the request has stop strings, so any token may have ended a reply.
    """
    drift, differ = Drift(), not same(reference, other)
    if len(reference.choices) != len(other.choices) or _cut_early(reference, other) or _cut_early(other, reference):
        return Drift(unexplained=True)
    forked = False
    for ours, theirs in zip(reference.choices, other.choices, strict=True):
        shown = _shows_logprobs(ours), _shows_logprobs(theirs)
        if all(shown) or (any(shown) and not (ours.written and theirs.written)):  # one side may have stopped at once
            forked |= _follow(drift, ours, theirs, differ, steered, stops)
        else:
            drift.blind |= differ
    if differ and not forked and not drift.blind:
        drift.hidden = _omits_tokens(reference) and _omits_tokens(other) and reference.text != other.text
        drift.unexplained = not drift.hidden
    return drift


def steering(answer: Answer) -> float:
    """The furthest that a chosen token lay below the likeliest."""
    return max([0.0, *(-_preference(token, None) for each in answer.choices for token in each.tokens if _shown(token))])


def _follow(drift: Drift, ours: Choice, theirs: Choice, differ: bool, steered: bool, stops: bool) -> bool:
    """Walk both choices to their fork, and say whether there was one."""
    at = 0
    for one, two in zip(ours.tokens, theirs.tokens, strict=False):
        if one.text != two.text or _shown(one) != _shown(two):
            break
        if one.top and two.top:
            drift.steps.append(_distance(_ranked(one), _ranked(two)))
        if differ and _has_namesake(one):
            drift.hidden = True
            return True
        at += 1
    if at == len(ours.tokens) == len(theirs.tokens):
        return False
    spelt = "".join(token.text for token in ours.tokens[:at])
    drift.unexplained |= {_spells(ours, spelt), _spells(theirs, spelt)} == {True, False}
    match [each.tokens[at] for each in (ours, theirs) if at < len(each.tokens) and _shown(each.tokens[at])]:
        case [one, two]:
            drift.steps.append(_distance(_ranked(one), _ranked(two)))
            first, second = _preference(one, two.text), _preference(two, one.text)
            # Steering shifts both sides alike, and so cancels in the signed sum.
            drift.gap = max(drift.gap, abs(first + second) if steered else abs(first) + abs(second))
            drift.lead = max(drift.lead, steered * min(abs(first), abs(second)))
        case [only] if not stops and any(at == len(each.tokens) and each.finish == "stop" for each in (ours, theirs)):
            end = next((text for text, _ in _ranked(only) if _END.fullmatch(text) and text != only.text), "")
            drift.lead = max(drift.lead, abs(_preference(only, end)))
            drift.gap = max(drift.gap, 0 if steered else drift.lead)
        case [only] if not steered:  # the other side's token was at best this side's runner-up
            drift.gap = max(drift.gap, abs(_preference(only, None)))
        case _:
            drift.hidden = True
    return True


def _ranked(token: Token) -> Ranked:
    """Best first. Parts of a character can share one text, and are then told apart by their order."""
    seen: Counter[str] = Counter()
    ranked = {}
    for text, logprob in sorted(((text, _level(value)) for text, value in token.top), key=lambda each: -each[1]):
        ranked[text, seen[text]] = logprob
        seen[text] += 1
    return ranked


def _level(logprob: float | None) -> float:
    return _FLOOR if logprob is None else max(logprob, _FLOOR)


def _distance(one: Ranked, two: Ranked) -> float:
    """A token that one side does not list is at most as likely as the last that it does."""
    moves = [
        abs(level - theirs[name]) if name in theirs else max(0.0, level - min(theirs.values()))
        for ours, theirs in ((one, two), (two, one))
        for name, level in list(ours.items())[:_RANKS]
    ]
    return fmean(moves)


def _preference(token: Token, rival: str | None) -> float:
    """The least by which this token led `rival`, or else its best rival."""
    ranked = _ranked(token)
    if rival is not None:
        return ranked[token.text, 0] - ranked.get((rival, 0), min(ranked.values()))
    own = ranked.pop((token.text, 0))
    return own - max(ranked.values(), default=own)


def _shown(token: Token) -> bool:
    """llama.cpp joins the tokens of one character in a single entry, which has only the last one's logprobs."""
    return any(text == token.text for text, _ in token.top)


def _has_namesake(token: Token) -> bool:
    """A near rival has the same text, so the other side may have chosen that one unseen."""
    ranked = _ranked(token)
    return (token.text, 1) in ranked and ranked[token.text, 0] - ranked[token.text, 1] < _TIE


def _shows_logprobs(choice: Choice) -> bool:
    """Some servers give none for reasoning, and an answer's mean nothing after unseen thoughts that may differ."""
    if choice.reasoning and choice.reasoning.strip()[:8] not in "".join(token.text for token in choice.tokens):
        return False
    return any(len(token.top) > 1 for token in choice.tokens)


def _spells(choice: Choice, spelt: str) -> bool | None:
    """Whether the text begins as its tokens do. None where a parser stood between them."""
    if choice.reasoning or choice.tool_calls:
        return None
    text, spelt = choice.text.strip(), spelt.strip()
    return text.startswith(spelt) or spelt.startswith(text)


def _omits_tokens(answer: Answer) -> bool:
    """More entries are missing than the one for the end of the text."""
    return (answer.completion_tokens or 0) > 1 + sum(len(choice.tokens) for choice in answer.choices)


def _cut_early(one: Answer, other: Answer) -> bool:
    """Both had the same budget, so no rounding lets one run out of it sooner."""
    ours, theirs = one.completion_tokens, other.completion_tokens
    return len(one.choices) == 1 and one.finish == "length" and bool(ours and theirs and ours < theirs)
