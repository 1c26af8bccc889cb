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
class Part:
    """Replies under load that are judged together."""

    suspects: Sequence[Exchange]  # those whose mark is in SUSPECT, as far as they were kept
    wrong: int  # how many there were in all
    checked: int
    what: str = "checked replies"
    among: int = 1


@dataclass(frozen=True)
class Suspects:
    """The rule for `corrupt-under-load`, on counts alone."""

    checked: int  # replies under load that could have been found wrong
    wrong: int  # those that were wrong or degenerate
    retried: int  # those of them whose tries alone gave a result
    counted: int  # those of them that were right in every try
    among: int = 1  # like parts of the load that are each judged, and so each give luck a chance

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
        return at_least(self.estimate, max(self.checked, self.wrong), CHANCE_RATE) < FALSE_FAIL / self.among


class Retrials:
    """What came of asking suspects again alone."""

    def __init__(self, suspects: Sequence[Exchange], tries: Sequence[Exchange], nonce: str) -> None:
        self.counted: list[tuple[Exchange, Exchange]] = []  # right in every try, each with its first
        self.undecided: list[Exchange] = []  # asked again, with too few replies to tell
        self._counts: dict[Place, bool] = {}
        by_suspect = defaultdict(list)
        for each in tries:
            by_suspect[each.request.told(Place)].append(each)
        for suspect in suspects:
            own = by_suspect[place := Place.of(suspect)]
            results = [right(suspect.request, each.result, nonce) for each in own]
            if False in results:
                self._counts[place] = False
            elif results.count(True) >= TRIES:
                self._counts[place] = True
                self.counted.append((suspect, own[results.index(True)]))
            elif own:
                self.undecided.append(suspect)

    @property
    def decided(self) -> int:
        return len(self._counts)

    def of(self, part: Part) -> Suspects:
        known = [self._counts[place] for each in part.suspects if (place := Place.of(each)) in self._counts]
        return Suspects(part.checked, part.wrong, len(known), sum(known), part.among)
