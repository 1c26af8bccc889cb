"""The gate's settings, and how it labels its legs and requests."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from scoring.settings import Settings, TargetName


class Config(Settings, frozen=True):
    target: TargetName
    concurrency: Annotated[int, Meta(ge=2)] = 32
    requests: Annotated[int, Meta(ge=1, le=100_000)] = 512

    def __post_init__(self) -> None:
        if self.requests < 2 * self.concurrency:
            raise ValueError(f"requests must be at least twice the concurrency: {2 * self.concurrency} or more")


class Role(StrEnum):
    PROBE = "probe"
    LOAD = "load"
    LENGTH = "length"


class Kind(StrEnum):
    """What a request of the mix is."""

    SHORT = "short"
    LONG = "long"
    HOT = "hot"
    STOPPED = "stopped"
    CUT = "cut"
    HUNG_UP = "hung-up"
    TOOL = "tool"
    THINKING = "thinking"
    FIRST_TURN = "talk"
    RETURN = "return"


class Rung(Struct, frozen=True):
    """One of a few prompts that differ only in how much filler they hold."""

    sentences: int


class TooSlow(Struct, frozen=True):
    """The prompts stopped growing short of the context."""

    tokens: int
    context: int
