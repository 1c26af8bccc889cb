"""The gate's settings, and the names of its legs and requests."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from scoring.settings import Settings, TargetName

TURNS = ("turn-1", "turn-2", "turn-3", "turn-4")
TOOL_TURN = "tool-call"

RETRIES = 12
"""How often a suspect turn is asked again uncached. A near-tie that holds 6 times in 10 holds in all 1 time in 500."""


class Role(StrEnum):
    REFERENCE = "reference"
    REPLAY = "replay"  # the leg's number is its round
    BRANCH = "branch"  # other questions on the tool call's prefix
    RETRY = "uncached"


class Config(Settings, frozen=True):
    target: TargetName
    rounds: Annotated[int, Meta(ge=1, le=10_000)] = 12
    document_tokens: Annotated[int, Meta(ge=100, le=2_000_000)] = 4000


class NoCounts(Struct, frozen=True):
    """No rounds were sent, since no turn of the reference reported cached tokens and the plan allows a skip."""
