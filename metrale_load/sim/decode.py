"""An answer to tokens: logprobs, rounding and its forks, the budget and stop strings."""

import math
from dataclasses import dataclass
from random import Random

from .answer import Answer, Channel, Choice, Token
from .prose import pick
from .request import Request, tokenize

# By how much the best token's logprob leads the next. In prose, near-ties are then about as common as in a small model.
MEAN_PROSE_LEAD = 1.7
SURE_LEAD = 4.0
RANK_STEP = 0.7
_UNLIKELY = tuple(f"<unused{rank}>" for rank in range(1, 21))


@dataclass(frozen=True, slots=True)
class Drift:
    """An error in every logprob of a reply, of at most `size`, that moves a token's lead by at most `swing`."""

    seed: str
    size: float
    swing: float

    @classmethod
    def draw(cls, seed: str, least: float, most: float, swing: float) -> "Drift":
        """Most replies drift little, and a few much more."""
        return cls(seed, least + (most - least) * Random(f"{seed}/size").random() ** 4, swing)


class _Sampler:
    def __init__(self, seed: str, drifts: list[Drift], top: int | None) -> None:
        self.dice = Random(seed)
        self._top = top
        # The lower ranks have dice of their own, so that asking for logprobs never changes the text.
        self._drifts = [(drift, Random(drift.seed), Random(f"{drift.seed}/tail")) for drift in drifts]

    def sure(self, channel: Channel, text: str) -> Token:
        return self._sample(channel, text, _UNLIKELY, SURE_LEAD + 2 * self.dice.random())

    def free(self, position: int) -> Token:
        fitting, best = pick(position, self.dice)
        if fitting[best] == ".":
            return self.sure("text", ".")
        lead = self.dice.expovariate(1 / MEAN_PROSE_LEAD)
        return self._sample("text", fitting[best], fitting[best + 1 :] + fitting[:best], lead)

    def _sample(self, channel: Channel, best: str, others: tuple[str, ...], lead: float) -> Token:
        first, second = 0.0, -lead
        for drift, dice, _ in self._drifts:
            shift = dice.uniform(-drift.size, drift.size)
            first += shift
            second += shift + max(-drift.swing, min(drift.swing, dice.uniform(-drift.size, drift.size) - shift))
        runner_up = others[0]
        if second > first:
            best, runner_up, first, second = runner_up, best, second, first
            self.dice.seed(f"{self.dice.random()}{best}")  # nothing after a fork is the same
        if self._top is None:
            return Token(channel, best)
        total = 0.2 + math.log1p(2 * math.exp(-lead))
        rivals = [(runner_up, second)]
        for rank, other in enumerate((others + _UNLIKELY)[1 : max(1, self._top - 1)], 1):
            shift = sum(tail.uniform(-drift.size, drift.size) for drift, _, tail in self._drifts)
            rivals.append((other, min(second, shift - lead - rank * RANK_STEP)))
        rivals.sort(key=lambda rival: -rival[1])
        total = max(total, first)
        return Token(channel, best, first - total, tuple((text, score - total) for text, score in rivals))


def decode(answer: Answer, request: Request, budget: int, seed: str, drifts: list[Drift]) -> Choice:
    sampler = _Sampler(seed, drifts, request.top_logprobs)
    tokens = [sampler.sure("reasoning", text) for text in tokenize(answer.reasoning)]
    tokens += [sampler.sure("text", text) for text in tokenize(answer.text)]
    # One token past the budget is enough to know that the reply was cut.
    room = budget + 1 - len(tokens)
    filler = [sampler.free(position) for position in range(room if request.ignore_eos else min(room, answer.prose))]
    if filler and not answer.text:
        opener = filler[0]
        opener.text, opener.rivals = opener.text.lstrip(), tuple((t.lstrip(), score) for t, score in opener.rivals)
    tokens += filler
    for call in answer.calls:
        tokens.append(sampler.sure("name", call.name))
        tokens += [sampler.sure("arguments", text) for text in tokenize(call.arguments)]
    choice = Choice(tokens[:budget], "length" if len(tokens) > budget else "tool_calls" if answer.calls else "stop")
    if request.stop:
        _stop(choice, request.stop)
    return choice


def _stop(choice: Choice, strings: tuple[str, ...]) -> None:
    text = choice.said("text")
    left = min((text.index(string) for string in strings if string in text), default=None)
    if left is None:
        return
    for index, token in enumerate(choice.tokens):
        if token.channel != "text":
            continue
        if left < len(token.text):
            token.text = token.text[:left]
            choice.tokens, choice.finish = choice.tokens[: index + bool(left)], "stop"
            return
        left -= len(token.text)
