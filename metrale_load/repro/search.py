"""Finds an arrangement in which a finding recurs, shrinks it, and checks what is left."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from metrale_load.repro.noise import weigh_noise
from metrale_load.repro.scene import Arrangement, Scene
from metrale_load.repro.sender import Sender, Spent, Try
from metrale_load.repro.signs import Examiner, Sign
from scoring.records import Failure

_LOOKS = 4  # the first tries of each arrangement
MOST_LOOKS = 60  # enough to see a fault that comes once in 20
_COUNTED = 10  # tries of what is left, for its rate
_MISS = 0.05  # the chance that shrinking keeps a request only because the fault stayed away
_MOST_TRIES = 8


@dataclass
class Found:
    sign: Sign
    arrangement: Arrangement
    hits: list[Try]
    tries: int
    noisy: bool  # rounding may be all that changed its reply, until a control shows otherwise
    minimal: bool = False
    cautions: list[str] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return len(self.hits) / self.tries


def tries_to_see(rate: float, most: int = _MOST_TRIES) -> int:
    """How many tries show a fault of this rate all but surely."""
    return 1 if rate == 1 else min(most, math.ceil(math.log(_MISS) / math.log(1 - rate)))


class Search:
    """Whatever stops it, `found` holds the best so far and `doubts` say why finding nothing would prove nothing."""

    def __init__(self, scene: Scene, sender: Sender, tell: Callable[[str], None]) -> None:
        self.found: Found | None = None
        self.doubts: list[str] = []
        self.looked = 0  # tries that every arrangement has had
        self.examiner = Examiner(scene, [])
        self._scene, self._sender, self._tell = scene, sender, tell

    def run(self) -> None:
        try:
            self._look()
            if (found := self.found) and found.sign is not Sign.OLD_LEAK:
                with suppress(Spent):
                    self._shrink(found)
                self._count(found)
                self._control(found)
        except Spent:
            self.doubts.append(f"The budget of {self._sender.budget} requests ran out. Raise --budget.")
        except KeyboardInterrupt:
            self.doubts.append("It was interrupted.")

    @property
    def bound(self) -> float:
        """A fault that came more often than this would all but surely have shown."""
        return float(1 - _MISS ** (1 / self.looked))

    def _look(self) -> None:
        """Every arrangement a few times, and again for a rare fault, while half of the budget is left to shrink it."""
        looks: dict[Arrangement, list[Try]] = {each: [] for each in self._scene.arrangements()}
        times, cost = _LOOKS, sum(len(each.others) + 1 for each in looks)
        while times > 0:
            for arrangement, tries in looks.items():
                tries += self._repeat(arrangement, times)
                if not arrangement.others:
                    self.examiner = Examiner(self._scene, tries)
                if not (signs := self.examiner.signs()):
                    self.doubts.append("The faulty reply reads like the sound one, so repro cannot recognise it.")
                    return
                self.found = found = self._first_seen(signs, tries)
                self._tell(f"Sent {arrangement}: recurred in {len(found.hits) if found else 0} of {len(tries)}")
                if found:
                    return
            self.looked += times
            failing = any(isinstance(each.result, Failure) or each.failures for its in looks.values() for each in its)
            room = (self._sender.budget // 2 - self._sender.sent) // cost
            times = 0 if failing else min(3 * self.looked, MOST_LOOKS - self.looked, room)
        for tries in looks.values() if Sign.LEAK in signs else ():
            if found := self._first_seen([Sign.OLD_LEAK], tries):
                found.cautions.append("That request is not in the script. Restart the server and try again to find it.")
                self.found = found
                return
        self._doubt([each for tries in looks.values() for each in tries], signs)

    def _first_seen(self, signs: list[Sign], tries: list[Try]) -> Found | None:
        arrangement = tries[0].arrangement
        # Other gates record a reply for being wrong; equivalence does for merely being different.
        mere = [Sign.CHANGE, *[Sign.RECORDED] * (self._scene.heading.gate == "equivalence")]
        seen = ((sign, self._hits(sign, tries)) for sign in signs)
        return next((Found(sign, arrangement, hits, len(tries), sign in mere) for sign, hits in seen if hits), None)

    def _doubt(self, tries: list[Try], signs: list[Sign]) -> None:
        results = [result for each in tries for result in (each.result, *each.failures)]
        if failures := [each for each in results if isinstance(each, Failure)]:
            self.doubts.append(f"{len(failures)} requests failed, the first with {failures[0]}.")
        if self._scene.lost:
            self.doubts.append(f"{self._scene.lost} of the requests around it are not in the run, and were not sent.")
        if Sign.RECORDED in signs and self.examiner.alone:
            if not self.examiner.steady:
                self.doubts.append("Alone it gets a different reply from try to try, so a changed one proves nothing.")
            elif self.examiner.third_reply and not self._scene.beside:
                self.doubts.append("Alone it gets neither the faulty reply nor the one that the run held against it.")

    def _shrink(self, found: Found) -> None:
        """Drop halves, then quarters, down to single requests, for as long as the fault stays."""
        # A few good tries do not show that it always recurs, so a request is kept only after two misses.
        patience = max(2, tries_to_see(found.rate))
        size = len(found.arrangement.others)
        while len(others := found.arrangement.others) > 1:
            size, dropped = max(1, min(size, len(others)) // 2), False
            for at in range(0, len(others), size):
                smaller = found.arrangement.without(others[at : at + size])
                tries = (self._sender.attempt(smaller, self._sender.budget // 5) for _ in range(patience))
                for number, attempt in enumerate(tries if smaller.others else (), 1):
                    if self.examiner.shows(found.sign, attempt):
                        found.arrangement, found.hits, found.tries, dropped = smaller, [attempt], number, True
                        self._tell(f"Sent {smaller}: recurred")
                        break
            if size == 1 and not dropped:
                break
        found.minimal = True
        if patience == _MOST_TRIES and len(found.arrangement.others) > 1:
            found.cautions.append("It is rare, so some of these may have been kept by chance.")

    def _count(self, found: Found) -> None:
        """Fresh tries, since those that guided the search were picked for showing the fault."""
        room = (self._sender.budget - self._sender.sent) // (len(found.arrangement.others) + 1)
        tries = self._repeat(found.arrangement, max(1, min(_COUNTED, room // 2)))
        if hits := self._hits(found.sign, tries):
            found.hits, found.tries = hits, len(tries)
        else:
            found.tries += len(tries)
            found.cautions.append(f"It stayed away in the last {len(tries)} tries: it is rare, or needs more.")

    def _control(self, found: Found) -> None:
        """Are these requests to blame, or would it happen anyway?"""
        if not found.arrangement.others:
            if found.rate < 1:
                found.cautions.append("It comes and goes alone. Check that nothing else is using the server.")
            return
        if found.noisy:
            found.noisy, told = weigh_noise(self._scene, self._sender, self.examiner, found.arrangement, found.rate)
            found.cautions += told
        if hits := self._hits(found.sign, self._repeat(Arrangement(), _COUNTED)):
            found.cautions.append(
                f"Afterwards it recurred alone too, in {len(hits)} of {_COUNTED} tries: the server stays damaged, "
                "or needs no other request. Restart it before you trust these."
            )

    def _repeat(self, arrangement: Arrangement, times: int) -> list[Try]:
        return [self._sender.attempt(arrangement) for _ in range(times)]

    def _hits(self, sign: Sign, tries: list[Try]) -> list[Try]:
        return [each for each in tries if self.examiner.shows(sign, each)]
