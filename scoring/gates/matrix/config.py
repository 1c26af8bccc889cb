"""The gate's settings, and what it notes beside its legs."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from scoring.settings import File, Settings, TargetName

FUNCTION = "add_numbers"
"""The function that the codegen probe asks for."""


class Probe(StrEnum):
    """The role of a leg, whose group is its round."""

    COHERENCE = "coherence"
    CODEGEN = "codegen"
    TOOL_CALL = "tool_call"
    SPEED = "speed"
    LONG_CONTEXT = "long_context"


class Config(Settings, frozen=True):
    targets: list[TargetName] | None = None  # None is all of the plan's
    include: str = ""
    baseline: File | None = None
    update_baseline: bool = False
    long_context_tokens: Annotated[int, Meta(ge=100, le=2_000_000)] = 4000

    def __post_init__(self) -> None:
        if self.targets == []:
            raise ValueError("targets cannot be empty")
        if self.targets and len(set(self.targets)) < len(self.targets):
            raise ValueError("a target is repeated")
        if self.update_baseline and not self.baseline:
            raise ValueError("there is no baseline to update; name its file with the key baseline")


class Roster(Struct, frozen=True):
    """What became of each target, and the baselines in force, in tokens a second."""

    planned: list[str]
    skipped: dict[str, str] = {}
    excluded: list[str] = []
    baselines: dict[str, float] = {}


class Boot(Struct, frozen=True):
    """A round that came up, or the `problem` that kept it down. `model` is the one that the plan names, if any."""

    round: str
    model: str | None = None
    listed: list[str] | None = []  # None where the server has no such list
    problem: str = ""


class Updated(Struct, frozen=True):
    """The speeds that were written to the baseline file."""

    speeds: dict[str, float]
