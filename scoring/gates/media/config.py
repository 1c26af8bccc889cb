"""The gate's settings, and what it tells its judge about each request."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from scoring.settings import Settings, TargetName

MOST_IMAGES = 700
COLOURS = ("red", "green", "blue", "yellow", "purple", "black", "white")
OPENING = "opening"
"""The role of the first pictures, which ask whether the server takes images at all."""


class Check(StrEnum):
    HETEROGENEOUS = "heterogeneous-concurrency"
    CACHE = "prefix-cache-isolation"
    LONG_PROMPT = "long-prompt-splice"
    HISTORY = "media-in-history"
    TOOL_RESULT = "media-in-tool-result"
    PATHS = "stream-blocking-parity"
    CHOICES = "multi-choice-image"
    RESPONSES = "responses-parity"
    THINKING = "thinking-parity"
    VIDEO_ORDER = "video-order"
    VIDEO_CONCURRENCY = "video-concurrency"
    VIDEO_HISTORY = "video-in-history"
    CONTROL = "no-media-control"


VIDEO = (Check.VIDEO_ORDER, Check.VIDEO_CONCURRENCY, Check.VIDEO_HISTORY)


class Config(Settings, frozen=True):
    target: TargetName
    concurrency: Annotated[int, Meta(ge=1, le=MOST_IMAGES)] = 8
    images: Annotated[int, Meta(ge=2, le=MOST_IMAGES)] | None = None
    filler_tokens: Annotated[int, Meta(ge=500, le=10**6)] | None = None
    checks: list[str] | None = None

    def __post_init__(self) -> None:
        if self.images and self.images < self.concurrency:
            raise ValueError(f"concurrency {self.concurrency} is above the number of images, {self.images}")
        if unknown := [name for name in self.checks or () if name not in list(Check)]:
            raise ValueError(f"no check is named {unknown[0]!r}; the valid ones are {', '.join(Check)}")
        if self.checks is not None and not set(self.checks) - {Check.CONTROL}:
            raise ValueError(f"checks must name a check besides {Check.CONTROL}")

    @property
    def image_count(self) -> int:
        return self.images or min(max(16, 2 * self.concurrency), MOST_IMAGES)

    @property
    def planned(self) -> list[Check]:
        """In the order sent. The control always runs, and `video-order` before any other clip."""
        wanted = {*(self.checks or Check), Check.CONTROL}
        if wanted & set(VIDEO):
            wanted.add(Check.VIDEO_ORDER)
        return [check for check in Check if check in wanted]


class Form(StrEnum):
    """How a question is put, where that matters to its judge."""

    PLAIN = "plain"
    TEXT = "text"  # its number is in the prompt, and it has no image
    BURIED = "buried"  # in a long prompt or an earlier turn, where a small model may lose its way
    ALONE = "alone"  # a follow-up: the same picture in the plainest form, past every cache
    STRIPPED = "stripped"  # the same request without its media


class Shown(Struct, frozen=True, omit_defaults=True):
    """`answer` is the numbers, or a clip's colours, in order."""

    answer: tuple[str, ...]
    form: Form = Form.PLAIN
    follows: str = ""  # the request that this one is a follow-up of
    after: str = ""  # the request with the same text and other media that went just before

    @property
    def is_clip(self) -> bool:
        return self.answer[0] in COLOURS

    @property
    def is_pair(self) -> bool:
        return len(self.answer) == 2


class Omitted(Struct, frozen=True):
    """A planned check that could not be sent."""

    check: Check
    why: str
