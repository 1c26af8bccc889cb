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
    compare: Literal["exact", "tolerant"] = "exact"
    reference_concurrency: Count | None = None
    recorded_samples: bool = False  # send what the recorded target was sent
    cache: Literal["cold", "warm"] = "cold"
    diagnostics: list[str] = []
    required_diagnostics: list[str] = []

    def __post_init__(self) -> None:
        if not self.lanes or self.concurrency == []:
            raise ValueError("lanes and concurrency cannot be empty")
        if self.concurrency and len(set(self.concurrency)) < len(self.concurrency):
            raise ValueError("a concurrency is repeated")
        if self.samples == "all" and not (self.dataset or self.recorded_samples):
            raise ValueError("samples: all needs a dataset")
        if self.dataset and self.recorded_samples:
            raise ValueError("dataset and recorded_samples exclude each other")

    @property
    def tolerant(self) -> bool:
        return self.compare == "tolerant"

    def asks_about_load(self, lane: str) -> bool:
        """Nothing but the load differs between this lane's sides."""
        return bool(self.reference_concurrency) and self.lanes[lane].sync == self.lanes[lane].async_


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
