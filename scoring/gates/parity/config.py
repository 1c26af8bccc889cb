"""The gate's settings, and what its requests tell its judge."""

from enum import StrEnum

from msgspec import Struct

from scoring.settings import Count, Settings, TargetName

REPEATS = 5
"""How often each path must repeat itself before a difference between the two is blamed on the path."""


class Config(Settings, frozen=True):
    target: TargetName
    concurrency: Count = 8  # of the schema requests; pairs go one at a time
    schema_requests: Count = 16

    def __post_init__(self) -> None:
        if self.concurrency > self.schema_requests:
            raise ValueError("concurrency is above schema_requests")


class Role(StrEnum):
    PAIRS = "pairs"
    SCHEMA = "schema"


class Check(StrEnum):
    TEXT = "text"
    MULTI_BYTE = "multi-byte"
    STOP = "stop"
    CUT = "max-tokens"
    REASONING = "reasoning"
    TOOLS = "tools"
    CUT_TOOL = "cut-tool-call"
    N = "n"
    SCHEMA = "schema"


class Case(Struct, frozen=True):
    """One request, sent on both paths. A warm-up has no `about`."""

    check: Check
    name: str


class Planned(Struct, frozen=True):
    """The gate has sent all that it meant to. A check with no case by then had nothing to build on."""

    warm: bool
