"""Whose fault a wrong reply is: the server's, the model's, or rounding's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from scoring.chance import at_least, at_most
from scoring.marks import checkable, mark
from scoring.records import SUSPECT, Answer, Exchange, Mark, Request, Result
from scoring.verdict import Place

TRIES = 5
"""How often a suspect is asked again alone: once as it was, then sampled a little warm."""

FALSE_FAIL = 0.002  # the most that luck may explain, each time that the count is judged
CHANCE_RATE = 0.001  # the share of checked replies that we let rounding make count
CHANCE_SHARE = 0.2  # the share of a healthy server's suspects that may be right in every try
SOUGHT_RATE = 0.01  # a fault this common must not be missed,
MISS = 0.02  # more often than this
_DOUBT = 0.05


def right(request: Request, result: Result, nonce: str) -> bool | None:
    """Whether this is a sound reply to that request. None when it says nothing either way."""
    if not isinstance(result, Answer):
        return None
    marked = mark(request, result, nonce)
    if marked is Mark.UNCHECKED and checkable(request):
        return None
    return marked not in SUSPECT


@dataclass(frozen=True)
class Tally:
    """The rule for `corrupt-under-load`, on counts alone."""

    checked: int  # replies under load that could have been found wrong
    wrong: int  # those that were wrong or degenerate
    retried: int  # those of them whose tries alone gave a result
    counted: int  # those of them that were right in every try

    @property
    def estimate(self) -> int:
        """How many would count, had every suspect been asked again."""
        return round(self.wrong * self.counted / self.retried) if self.retried else 0

    @property
    def corrupt(self) -> bool:
        """Luck explains the count neither as a share of all replies, nor as a share of the suspects.

        The first test protects a long run on a good model. The second protects a weak model, whose many mistakes
        bring many borderline ones with them.
        """
        return self._too_common and at_least(self.counted, self.retried, CHANCE_SHARE) < FALSE_FAIL

    @property
    def unsettled(self) -> bool:
        """It looks like a fault, with too few suspects to be sure. That is neither a fail nor a pass."""
        return self._too_common and not self.corrupt and at_least(self.counted, self.retried, CHANCE_SHARE) < _DOUBT

    @property
    def just_short(self) -> bool:
        """Something counted: too little to fail, and too much to rule out a fault in 1% of replies."""
        if self.corrupt or self.counted <= CHANCE_SHARE * self.retried:
            return False
        return self.unsettled or at_most(self.estimate, self.checked, SOUGHT_RATE) > MISS

    @property
    def _too_common(self) -> bool:
        return at_least(self.estimate, max(self.checked, self.wrong), CHANCE_RATE) < FALSE_FAIL


def retrials(
    suspects: Sequence[Exchange], tries: Sequence[Exchange], nonce: str
) -> tuple[list[tuple[Exchange, Exchange]], list[Exchange]]:
    """The suspects that were right in every try, each with its first; and those that were wrong alone too."""
    by_suspect = defaultdict(list)
    for each in tries:
        by_suspect[each.request.told(Place)].append(each)
    counted, excused = [], []
    for suspect in suspects:
        own = by_suspect[Place(suspect.leg, suspect.figures.position)]
        results = [right(suspect.request, each.result, nonce) for each in own]
        if False in results:
            excused.append(suspect)
        elif results.count(True) >= TRIES:
            counted.append((suspect, own[0]))
    return counted, excused
