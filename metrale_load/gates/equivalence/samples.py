"""Which samples a lane is sent, and at which concurrencies."""

from msgspec.structs import replace

from metrale_load.errors import InputError
from metrale_load.gates.equivalence.recording import Recording
from metrale_load.samples.builtin import builtin_samples
from metrale_load.samples.chat import budget_key
from metrale_load.samples.dataset import load_dataset
from scoring.gates.equivalence import Config, Planned
from scoring.gates.equivalence.drift import TOP_LOGPROBS
from scoring.records import Request

_SAMPLES = 64
_CONCURRENCY = (1, 4, 16)


def settle(config: Config, recording: Recording | None) -> Planned:
    count = _count(config, recording)
    levels = recording.planned.concurrency if recording else _CONCURRENCY
    # Held against itself at its own concurrency, a server would only repeat the control.
    redundant = config.reference_concurrency if all(map(config.asks_about_load, config.lanes)) else None
    concurrency = config.concurrency or [each for each in levels if each <= count and each != redundant]
    concurrency = concurrency or [min(levels) if recording else count]
    for key, level in (("concurrency", max(concurrency)), ("reference_concurrency", config.reference_concurrency)):
        if level and level > count:
            raise InputError(f"gates.equivalence.{key}: {level} is above the number of samples, {count}")
    return Planned(count, concurrency)


def _count(config: Config, recording: Recording | None) -> int:
    if config.recorded_samples and recording:
        source, available, default = recording.folder, len(recording.samples), len(recording.samples)
    elif config.dataset:
        source, available = config.dataset, len(load_dataset(config.dataset))
        default = available if config.samples == "all" else min(_SAMPLES, available)
    else:
        return config.samples if isinstance(config.samples, int) else _SAMPLES
    count = config.samples if isinstance(config.samples, int) else default
    if count > available:
        raise InputError(f"gates.equivalence.samples: {count} were asked for, and {source} holds {available}")
    return count


def samples_of(
    config: Config, count: int, seed: int, context: int | None, recording: Recording | None
) -> list[Request]:
    if config.recorded_samples and recording:
        return recording.samples[:count]
    if config.dataset:
        samples = [
            replace(each, body={budget_key(each): config.max_tokens} | each.body | {"temperature": 0})
            for each in load_dataset(config.dataset)[:count]
        ]
    else:
        samples = builtin_samples(seed, count, config.max_tokens, context)
    return [_with_logprobs(each) for each in samples] if config.tolerant else samples


def one_token(sample: Request) -> Request:
    return replace(sample, body=sample.body | {budget_key(sample): 1}, expect=None)


def _with_logprobs(sample: Request) -> Request:
    """llama.cpp refuses logprobs with streamed tools."""
    body = sample.body | {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    return replace(sample, body=body, stream=sample.stream and "tools" not in body)
