"""The gate's settings, and what it notes beside its legs."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from scoring.history import Pace
from scoring.settings import Count, File, Seconds, Settings, Share, TargetName

LATENCIES = ("ttft", "tpot", "duration")
PERCENTILES = (50, 95, 99)

_MOST_TOKENS = 2_000_000


class Role(StrEnum):
    TRIAL = "trial"  # long canaries, alone, to learn whether the model can do them
    STAGE = "stage"


class Stage(Settings, frozen=True):
    concurrency: Annotated[int, Meta(ge=1, le=10**6)] | None = None
    rate: Annotated[float, Meta(ge=0.001, le=10**6)] | None = None
    duration: Seconds | None = None
    requests: Count | None = None

    def __post_init__(self) -> None:
        if (self.concurrency is None) == (self.rate is None):
            raise ValueError("a stage has either concurrency or rate")
        if (self.duration is None) == (self.requests is None):
            raise ValueError("a stage has either duration or requests")
        if self.concurrency and self.requests and self.concurrency > self.requests:
            raise ValueError(f"{self.requests} requests cannot reach a concurrency of {self.concurrency}")

    @property
    def pace(self) -> Pace:
        return Pace(self.concurrency, self.rate, self.requests, self.duration)


class Limits(Settings, frozen=True):
    """Each holds for every stage on its own."""

    ttft_p50: Seconds | None = None
    ttft_p95: Seconds | None = None
    ttft_p99: Seconds | None = None
    tpot_p50: Seconds | None = None
    tpot_p95: Seconds | None = None
    tpot_p99: Seconds | None = None
    duration_p50: Seconds | None = None
    duration_p95: Seconds | None = None
    duration_p99: Seconds | None = None
    error_rate: Share = 0.01

    def on(self, latency: str) -> dict[int, float]:
        """The limits on one of LATENCIES, by percentile."""
        return {each: limit for each in PERCENTILES if (limit := getattr(self, f"{latency}_p{each}"))}


class Config(Settings, frozen=True):
    target: TargetName
    stages: list[Stage]
    max_tokens: Count = 256
    prompt_tokens: list[Count] | None = None  # taken in turn
    shared_prefix: Annotated[int, Meta(ge=0)] = 0  # tokens, before those
    dataset: File | None = None
    canaries: Share = 0.05
    slo: Limits = Limits()

    def __post_init__(self) -> None:
        if not self.stages or self.prompt_tokens == []:
            raise ValueError("stages and prompt_tokens cannot be empty")
        if self.dataset and (self.prompt_tokens or self.shared_prefix):
            raise ValueError("a dataset is sent as it is, without prompt_tokens or shared_prefix")
        if self.shared_prefix + sum(set(self.prompt_tokens or ())) > _MOST_TOKENS:
            raise ValueError(f"shared_prefix and prompt_tokens may come to {_MOST_TOKENS:,} at most")


class ShortOnly(Struct, frozen=True):
    """The stages have no long canaries."""

    why: str


class Completed(Struct, frozen=True):
    """This stage, counted from 1, ran to its end."""

    stage: int
