"""Times, for a sentence."""

from datetime import timedelta


def latency(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    return f"{round(seconds * 1000, 3):.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def moment(seconds: float) -> str:
    """A time on the run's clock."""
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))
