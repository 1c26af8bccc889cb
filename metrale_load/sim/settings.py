"""What kind of server is simulated."""

from dataclasses import dataclass

ENGINES = ("vllm", "llamacpp", "plain")
FEATURES = (
    "tools",
    "images",
    "video",
    "responses",
    "logprobs",
    "cache-counts",
    "n",
    "thinking",
    "template-kwargs",
    "schema",
)


@dataclass(frozen=True, slots=True)
class Settings:
    host: str
    port: int
    seed: int
    ttft: float
    tpot: float
    model: str
    context: int
    engine: str
    slots: int | None
    api_key: str | None
    without: list[str]
    noise: bool
