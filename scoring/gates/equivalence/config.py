"""The gate's settings, and what it notes beside its legs."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

from scoring.settings import Count, File, Settings, TargetName


class Role(StrEnum):
    WARM_UP = "warm-up"
    SYNC = "sync"
    CONTROL = "control"
    ASYNC = "async"


class Lane(Settings, frozen=True):
    sync: TargetName
    async_: TargetName = field(name="async")


class Config(Settings, frozen=True):
    lanes: dict[str, Lane] = field(default_factory=lambda: {"default": Lane("sync", "async")})
    concurrency: list[Count] | None = None
    samples: Count | Literal["all"] | None = None
    dataset: File | None = None
    max_tokens: Count = 1024
    control: bool = True
    compare: Literal["exact"] = "exact"
    cache: Literal["cold", "warm"] = "cold"
    diagnostics: list[str] = []
    required_diagnostics: list[str] = []

    def __post_init__(self) -> None:
        if not self.lanes or self.concurrency == []:
            raise ValueError("lanes and concurrency cannot be empty")
        if self.concurrency and len(set(self.concurrency)) < len(self.concurrency):
            raise ValueError("a concurrency is repeated")
        if self.samples == "all" and not self.dataset:
            raise ValueError("samples: all needs a dataset")


class Planned(Struct, frozen=True):
    """Each lane's size, once the dataset and the defaults are settled."""

    samples: int
    concurrency: list[int]


class Kind(Struct, frozen=True):
    """What a built-in sample is."""

    name: str


class Diagnostics(Struct, frozen=True):
    """How far the async server's series moved over one lane's legs. One that was not reported is absent."""

    lane: str
    moved: dict[str, float]
