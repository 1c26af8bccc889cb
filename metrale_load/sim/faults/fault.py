"""What a fault is: a function of a Turn that acts at one stage.

The function's name is the fault's, and the first line of its docstring is its line in `--help`. Its further parameters
are the numbers after the colon, typed `int` or `float`; one named `rate` lies between 0 and 1. At any stage it may
raise Refusal to answer with an HTTP error, or change the turn's `ttft` and `tpot`.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Concatenate

from ..turn import Turn


class Stage(Enum):
    ARRIVAL = auto()  # a change to `seen` reaches the cache key, the prompt's count and the model
    PREFILL = auto()  # the cache has been read; a change to `seen` or `drifts` reaches only the model
    DRAFT = auto()  # `answers` are drafted; the budget and stop strings have yet to cut them
    DELIVERY = auto()  # `choices` and the counts go out as they are left


@dataclass(frozen=True, slots=True)
class Fault:
    stage: Stage
    act: Callable[Concatenate[Turn, ...], None]
    values: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        return self.act.__name__.replace("_", "-")

    @property
    def usage(self) -> str:
        parameters = self._parameters
        names = ",".join(parameter.name.upper() for parameter in parameters)
        if not parameters:
            return self.name
        return f"{self.name}:{names}" if parameters[0].default is parameters[0].empty else f"{self.name}[:{names}]"

    @property
    def summary(self) -> str:
        line = (self.act.__doc__ or "").partition("\n")[0]
        defaults = ",".join(f"{p.default:g}" for p in self._parameters if p.default is not p.empty)
        return f"{line} ({defaults})" if defaults else line

    @property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.act, eval_str=True).parameters.values())[1:]

    def given(self, text: str) -> "Fault":
        """This fault with the comma-separated values of a command line, or ValueError."""
        words, parameters = text.split(",") if text else [], self._parameters
        if not sum(p.default is p.empty for p in parameters) <= len(words) <= len(parameters):
            raise ValueError("wrong number of values")
        values = tuple(parameter.annotation(word) for parameter, word in zip(parameters, words, strict=False))
        for parameter, value in zip(parameters, values, strict=False):
            if not (math.isfinite(value) and 0 <= value <= (1 if parameter.name == "rate" else math.inf)):
                raise ValueError(f"{parameter.name.upper()} is out of range")
        return replace(self, values=values)

    def apply(self, turn: Turn) -> None:
        turn.acting = self.name
        self.act(turn, *self.values)
