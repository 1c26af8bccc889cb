"""When a server turned bad, from the figures alone: a run that is stopped never asks its closing canaries."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, MutableSequence
from dataclasses import dataclass, field
from math import log

from scoring.suspects import FALSE_FAIL

_FEWEST = 5  # bad replies


@dataclass(frozen=True)
class Turn:
    at: float  # when the first bad request was sent
    bad: int  # from then on,
    of: int  # among this many
    bad_before: int
    of_before: int
    sure: bool  # luck does not explain it, and it lasted to the end


@dataclass
class Timeline:
    """When the requests of one kind were sent, by how they turned out."""

    good: MutableSequence[float] = field(default_factory=lambda: array("d"))
    bad: MutableSequence[float] = field(default_factory=lambda: array("d"))

    def __len__(self) -> int:
        return len(self.good) + len(self.bad)

    @classmethod
    def joined(cls, parts: Iterable["Timeline"]) -> "Timeline":
        whole = cls()
        for each in parts:
            whole.good.extend(each.good)
            whole.bad.extend(each.bad)
        return whole

    def turn(self) -> Turn | None:
        """The time that best parts the replies into a sound run and one that is at least half bad.

        A weak model errs at one rate throughout, so two rates fit its replies little better than one.
        """
        if not self.bad:
            return None
        good, bad = array("d", sorted(self.good)), array("d", sorted(self.bad))
        best, seen = None, 0
        for bad_before, at in enumerate(bad):
            if (good_before := bisect_left(good, at, seen)) == seen:
                continue  # within a run of bad replies, only the first can be the turn
            seen = good_before
            bad_after, good_after = len(bad) - bad_before, len(good) - good_before
            if bad_after >= good_after and bad_before < good_before:
                fit = _fit(bad_before, good_before) + _fit(bad_after, good_after)
                if best is None or fit > best[0]:
                    best = fit, bad_before, good_before
        if best is None:
            return None
        fit, bad_before, good_before = best
        total, before, bad_after = len(good) + len(bad), bad_before + good_before, len(bad) - bad_before
        lasted = bad_after >= _FEWEST and len(good) - bisect_left(good, bad[-_FEWEST]) <= _FEWEST
        # Any of `total` places could have been the turn, so the odds must be that much longer.
        sure = lasted and fit - _fit(len(bad), len(good)) > log(total / FALSE_FAIL)
        return Turn(bad[bad_before], bad_after, total - before, bad_before, before, sure)


def _fit(bad: int, good: int) -> float:
    """The log-likelihood of these counts, at the rate that suits them best."""
    return sum(count * log(count / (bad + good)) for count in (bad, good) if count)
