"""A fault that needs particular requests to meet."""

from ..turn import Turn
from .fault import Fault, Stage
from .replies import change_word


def bad_company(turn: Turn, others: int = 1) -> None:
    """One word differs in a request that says "flint" while this many others in its batch say "steel"."""
    strikers = {each.request.digest for each in turn.neighbours if "steel" in each.request.question}
    if "flint" in turn.request.question and len(strikers) >= others:
        change_word(turn.choices[0], turn.fixed_dice())


FAULTS = (Fault(Stage.DELIVERY, bad_company),)
