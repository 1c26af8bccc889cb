"""Faults by which the streamed and the blocking path disagree."""

from ..answer import Token
from ..request import tokenize
from ..turn import Turn
from .fault import Fault, Stage


def _streamed(turn: Turn, rate: float) -> bool:
    return turn.request.path == "streamed" and turn.marked(rate)


def stop_leak(turn: Turn, rate: float = 1) -> None:
    """The beginning of a stop string leaks into the stream."""
    choice, answer = turn.choices[0], turn.answers[0]
    cut_short = len(choice.tokens) < len(tokenize(answer.reasoning)) + len(tokenize(answer.text)) + answer.prose
    if turn.request.stop and choice.finish == "stop" and cut_short and _streamed(turn, rate):
        choice.tokens.append(Token("text", tokenize(turn.request.stop[0])[0]))


def lost_arguments(turn: Turn, rate: float = 1) -> None:
    """A streamed tool call loses its arguments."""
    if _streamed(turn, rate):
        for choice in turn.choices:
            choice.tokens = [token for token in choice.tokens if token.channel != "arguments"]


def stream_finish(turn: Turn, rate: float = 1) -> None:
    """A stream ends with finish reason stop, whatever ended it."""
    if _streamed(turn, rate):
        for choice in turn.choices:
            choice.finish = "stop"


def stream_count(turn: Turn, rate: float = 1) -> None:
    """A stream reports one completion token too many."""
    if _streamed(turn, rate):
        turn.completion_tokens += 1


def broken_json(turn: Turn, rate: float = 0.5) -> None:
    """JSON under a schema loses its last token, but only in a request that shares a batch."""
    if turn.request.schema is not None and turn.batch_size > 1 and turn.chance(rate):
        turn.choices[0].tokens = turn.choices[0].tokens[:-1]


FAULTS = (
    Fault(Stage.DELIVERY, stop_leak),
    Fault(Stage.DELIVERY, lost_arguments),
    Fault(Stage.DELIVERY, stream_finish),
    Fault(Stage.DELIVERY, stream_count),
    Fault(Stage.DELIVERY, broken_json),
)
