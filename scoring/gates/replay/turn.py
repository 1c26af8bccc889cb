"""One turn of the conversation: its reference, its replays, and what it gives when no cache can serve it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from scoring.gates.replay.config import RETRIES, TOOL_TURN, TURNS
from scoring.records import Answer, Exchange
from scoring.transcript import empty, same
from scoring.wanted import measured, right


class Grade(StrEnum):
    """Worst first."""

    COLLAPSED = "collapsed"
    POISONED = "poisoned"
    UNMEASURED = "unmeasured"
    JITTERED = "jittered"
    INVARIANT = "invariant"


FAULTS = (Grade.COLLAPSED, Grade.POISONED)


def grade(reference: Exchange, other: Exchange) -> Grade:
    ours, theirs = measured(reference), measured(other)
    if ours is None or theirs is None or (empty(ours) and empty(theirs)):
        return Grade.UNMEASURED
    if same(ours, theirs):
        return Grade.INVARIANT
    if reference.request.id != TOOL_TURN:  # a call is judged by its argument alone
        usual, length, _ = lengths(ours, theirs)
        if ours.finish != theirs.finish or not usual / 2 <= length <= usual * 2:
            return Grade.COLLAPSED
    return Grade.POISONED if _lost(reference, other) else Grade.JITTERED


def _lost(reference: Exchange, other: Exchange) -> bool:
    return right(reference) and not right(other)


def lengths(one: Answer, other: Answer) -> tuple[float, float, str]:
    """Both answers' lengths, reasoning aside, and the unit: characters where the server counts no tokens."""
    if one.completion_tokens is None or other.completion_tokens is None:
        return len(one.text), len(other.text), "characters"
    return one.completion_tokens * _answer_share(one), other.completion_tokens * _answer_share(other), "tokens"


def _answer_share(answer: Answer) -> float:
    """Usage has one count for reasoning and answer together, so it is shared out by characters."""
    reasoning = len(answer.choices[0].reasoning)
    return len(answer.text) / (len(answer.text) + reasoning) if reasoning else 1


def from_cache(exchange: Exchange) -> bool:
    """The server says that at least half of the prompt came from its cache."""
    answer = exchange.answer
    if not (answer and answer.cached_tokens and answer.prompt_tokens):
        return False
    return 2 * answer.cached_tokens >= answer.prompt_tokens


def _sound(exchange: Exchange) -> bool:
    return right(exchange) and exchange.answer is not None and exchange.answer.finish != "length"


@dataclass(frozen=True)
class Turn:
    reference: Exchange
    replays: Mapping[int, Exchange] = field(default_factory=dict)  # by round
    retries: Sequence[Exchange] = ()

    @property
    def id(self) -> str:
        return self.reference.request.id

    @property
    def uncached(self) -> list[Exchange]:
        """The retries that are evidence: answered, and not by a cache that ignored our wish."""
        return [each for each in self.retries if measured(each) and not from_cache(each)]

    def grade(self, round: int) -> Grade:
        """Where the model strays as far without a cache too, a replay that strays proves nothing."""
        if round not in self.replays:
            return Grade.UNMEASURED
        reference, replay = self.reference, self.replays[round]
        first_sight = grade(reference, replay)
        if first_sight not in FAULTS or not any(grade(reference, each) in FAULTS for each in self.uncached):
            return first_sight
        still_lost = _lost(reference, replay) and not any(_lost(reference, each) for each in self.uncached)
        return Grade.POISONED if still_lost else Grade.UNMEASURED

    @property
    def _reference_suspect(self) -> bool:
        """The reference meets the cache too, and damage that it shares would replay as invariant."""
        cached = self.reference.answer is not None and bool(self.reference.answer.cached_tokens)
        return self.id in TURNS and cached and not _sound(self.reference) and all(map(_sound, self.uncached))

    @property
    def reference_unsettled(self) -> Exchange | None:
        """The try that left a suspect reference neither cleared nor shown to be damaged."""
        return next((each for each in self.retries if self._reference_suspect and not measured(each)), None)

    @property
    def reference_damage(self) -> Grade | None:
        if not self._reference_suspect or len(self.uncached) < RETRIES:
            return None
        damage = grade(self.retries[0], self.reference)
        return damage if damage in FAULTS else None

    @property
    def faulty(self) -> bool:
        return bool(self.reference_damage) or any(self.grade(round) in FAULTS for round in self.replays)

    def wants_retry(self, exact: bool) -> bool:
        """`exact` where the very same prompt can be sent uncached. No other can speak against the reference."""
        if len(self.retries) >= RETRIES or len(self.uncached) < len(self.retries):
            return False
        return self.faulty or (exact and self._reference_suspect)
