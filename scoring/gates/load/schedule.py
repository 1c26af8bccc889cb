"""Which requests of a stage are canaries. They are spread evenly, and a stage begins with one."""

from math import ceil

from scoring.records import Figures, Mark


def canaries_before(position: int, share: float) -> int:
    return ceil(position * share)


def is_canary(position: int, share: float) -> bool:
    return canaries_before(position + 1, share) > canaries_before(position, share)


def is_flood(row: Figures, share: float) -> bool:
    """A degenerate reply to an ordinary request."""
    return row.mark is Mark.DEGENERATE and not is_canary(row.position, share)
