"""Faults on a hit in the prefix cache."""

from ..turn import Turn
from .fault import Fault, Stage

_NEXT_DIGIT = str.maketrans("0123456789", "1234567891")


def _struck(turn: Turn, rate: float) -> bool:
    return turn.cached_tokens > 0 and turn.chance(rate)


def cache_early_stop(turn: Turn, rate: float = 1) -> None:
    """On a cache hit, the reply stops after a quarter of its tokens."""
    if _struck(turn, rate):
        for choice in turn.choices:
            choice.tokens, choice.finish = choice.tokens[: len(choice.tokens) // 4], "stop"
        turn.completion_tokens = sum(len(choice.tokens) for choice in turn.choices)


def cache_runaway(turn: Turn, rate: float = 1) -> None:
    """On a cache hit, the reply runs on to its token budget."""
    if _struck(turn, rate):
        for answer in turn.answers:
            answer.prose = turn.world.settings.context


def cache_wrong_fact(turn: Turn, rate: float = 1) -> None:
    """On a cache hit, the reply has its usual length and the wrong numbers."""
    if _struck(turn, rate):
        for answer in turn.answers:
            answer.text = answer.text.translate(_NEXT_DIGIT)


def cache_tool_argument(turn: Turn, rate: float = 1) -> None:
    """On a cache hit, a tool call has the wrong numbers in its arguments."""
    if _struck(turn, rate):
        for call in (call for answer in turn.answers for call in answer.calls):
            call.arguments = call.arguments.translate(_NEXT_DIGIT)


FAULTS = (
    Fault(Stage.DELIVERY, cache_early_stop),
    Fault(Stage.DRAFT, cache_runaway),
    Fault(Stage.DRAFT, cache_wrong_fact),
    Fault(Stage.DRAFT, cache_tool_argument),
)
