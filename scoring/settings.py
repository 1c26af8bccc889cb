"""The vocabulary of a gate's settings. The plan reader acts on these annotations."""

from typing import Annotated

from msgspec import Meta, Struct


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A section of the plan. Raise ValueError in `__post_init__` to refuse a combination of keys."""


Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]

Seconds = Annotated[float, Meta(gt=0, le=10**8, extra={"is": "duration"})]
"""Written as `90`, `90s`, `50ms` or `1h30m`."""

File = Annotated[str, Meta(extra={"is": "path"})]
"""Relative to the plan."""

TargetName = Annotated[str, Meta(extra={"is": "target"})]
"""One of the plan's targets. A required one may be left out when the plan has only one."""
