"""Faults of a checkpoint as a whole."""

from collections.abc import Sequence

from ..turn import Turn
from .fault import Fault, Stage
from .replies import wrong_weights


def wrong_model(turn: Turn) -> None:
    """Another checkpoint is loaded: /v1/models lists it, and its prose differs."""
    wrong_weights(turn)


def listed_model(model: str, faults: Sequence[Fault]) -> str:
    return f"not-{model}" if any(fault.act is wrong_model for fault in faults) else model


def slow_decode(turn: Turn, seconds: float = 0.005) -> None:
    """Every token after the first takes this much longer."""
    turn.tpot += seconds


FAULTS = (Fault(Stage.PREFILL, wrong_model), Fault(Stage.ARRIVAL, slow_decode))
