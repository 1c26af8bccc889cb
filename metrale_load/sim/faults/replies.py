"""Faults that make one server's replies differ from another's."""

from random import Random

from ..answer import Answer, Choice, Token
from ..decode import Drift
from ..turn import Turn
from .fault import Fault, Stage


def change_word(choice: Choice, dice: Random) -> None:
    """Swaps one word or number that the reader would see for another."""
    visible = [token for token in choice.tokens if token.channel != "reasoning"] or choice.tokens
    if words := [token for token in visible if token.channel != "name" and token.text.strip().isalnum()] or visible:
        _swap(dice.choice(words), dice)


def _swap(token: Token, dice: Random) -> None:
    old = token.text.strip()
    others = ("17", "58", "93", "260") if old.isdigit() else ("pickle", "trombone", "walrus", "umbrella")
    token.text = " " * token.text.startswith(" ") + dice.choice([other for other in others if other != old])


def changed_reply(turn: Turn, rate: float = 0.1) -> None:
    """One word differs, in the same requests every time."""
    if turn.marked(rate):
        change_word(turn.choices[0], turn.fixed_dice())


def nth_reply(turn: Turn, n: int) -> None:
    """One word differs in the reply to the Nth request, counting the preflight."""
    if turn.number == n:
        change_word(turn.choices[0], turn.dice())


def flaky(turn: Turn, rate: float = 0.5) -> None:
    """One word differs, at random each time."""
    if turn.chance(rate):
        change_word(turn.choices[0], turn.dice())


def load_dependent(turn: Turn, rate: float = 0.5) -> None:
    """One word differs, but only in a request that shares a batch."""
    if turn.batch_size > 1:
        changed_reply(turn, rate)


def token_count(turn: Turn, rate: float = 1) -> None:
    """Only completion_tokens differs."""
    if turn.marked(rate):
        turn.completion_tokens += 1


def tool_argument(turn: Turn, rate: float = 1) -> None:
    """Only one argument of a tool call differs."""
    tokens, in_value = turn.choices[0].tokens, False
    if not turn.marked(rate):
        return
    for token in (token for token in tokens if token.channel == "arguments"):
        word = token.text.strip()
        if in_value and word.isalnum() and word not in ("true", "false", "null"):
            _swap(token, turn.fixed_dice())
            return
        in_value = word == ":" or (in_value and word != ",")


def empty(turn: Turn) -> None:
    """Every reply but the preflight's is empty, with finish reason stop."""
    if not turn.request.is_preflight:
        turn.choices, turn.completion_tokens = [Choice([], "stop") for _ in turn.choices], 0


def constant(turn: Turn) -> None:
    """Everything but the preflight gets one and the same reply."""
    if not turn.request.is_preflight:
        turn.answers = [Answer("I am glad to help with that.") for _ in turn.answers]


def bad_preflight(turn: Turn) -> None:
    """Two and two make 42."""
    if turn.request.is_preflight:
        turn.answers = [Answer("42") for _ in turn.answers]


def wrong_weights(turn: Turn, rate: float = 1) -> None:
    """Logprobs are off by far more than rounding, the same way every time, and prose forks."""
    if turn.marked(rate):
        turn.drifts.append(Drift.draw(f"weights/{turn.fixed_dice().random()}", 0.58, 1.2, 1.7))


FAULTS = (
    Fault(Stage.DELIVERY, changed_reply),
    Fault(Stage.DELIVERY, nth_reply),
    Fault(Stage.DELIVERY, flaky),
    Fault(Stage.DELIVERY, load_dependent),
    Fault(Stage.DELIVERY, token_count),
    Fault(Stage.DELIVERY, tool_argument),
    Fault(Stage.DELIVERY, empty),
    Fault(Stage.DRAFT, constant),
    Fault(Stage.DRAFT, bad_preflight),
    Fault(Stage.PREFILL, wrong_weights),
)
