"""One judge a gate. A gate named here has a module in this package and one in `metrale_load.gates`."""

from importlib import import_module
from typing import Any, Protocol

from scoring.history import History
from scoring.settings import Settings
from scoring.verdict import Verdict

GATES = ("equivalence", "replay", "media", "matrix", "isolation", "parity", "load")


class Judge(Protocol):
    """A gate's judging module. `judge` must cope with a history that stops anywhere, an empty one too."""

    Config: type[Settings]

    def judge(self, config: Any, history: History) -> Verdict: ...


def judge_of(gate: str) -> Judge:
    if gate not in GATES:
        raise LookupError(f"no gate is named {gate!r}")
    return import_module(f"{__name__}.{gate}")
