"""Answers one request, letting the faults act between the steps."""

from collections.abc import Sequence

from .cache import block_keys
from .decode import Drift, decode
from .faults.fault import Fault, Stage
from .request import Refusal
from .skills import draft
from .turn import Turn


def respond(turn: Turn, faults: Sequence[Fault]) -> None:
    def act(stage: Stage) -> None:
        for fault in faults:
            if fault.stage is stage:
                fault.apply(turn)

    act(Stage.ARRIVAL)
    _prefill(turn)
    act(Stage.PREFILL)
    turn.answers = [draft(turn.seen) for _ in range(turn.seen.n)]
    act(Stage.DRAFT)
    room = turn.world.settings.context - turn.prompt_tokens
    budget = min(room, turn.seen.max_tokens or room)
    turn.choices = [
        decode(answer, turn.seen, budget, _sampling_seed(turn, index), turn.drifts)
        for index, answer in enumerate(turn.answers)
    ]
    turn.completion_tokens = sum(len(choice.tokens) for choice in turn.choices)
    act(Stage.DELIVERY)


def _prefill(turn: Turn) -> None:
    request, cache, settings = turn.seen, turn.world.cache, turn.world.settings
    turn.prompt_tokens = len(request.tokens)
    if turn.prompt_tokens >= settings.context:
        raise Refusal(400, f"the prompt has {turn.prompt_tokens} tokens, and the context holds {settings.context}")
    turn.blocks = block_keys(request.tokens, request.cache_salt)
    turn.cached_tokens = cache.cached_tokens(turn.blocks) if request.read_cache else 0
    cache.store(turn.blocks)
    if settings.noise and (turn.cached_tokens or turn.batch_size > 1):
        # Two noisy replies can swing opposite ways, and the gap at their fork still stays under 0.5.
        turn.drifts.append(Drift.draw(f"noise/{settings.seed}/{request.digest}/{turn.number}", 0.06, 0.18, 0.24))


def _sampling_seed(turn: Turn, index: int) -> str:
    request = turn.seen
    if request.temperature == 0:
        return request.digest
    seed = f"unseeded {turn.number}" if request.seed is None else request.seed
    return f"{request.digest}/{request.temperature}/{seed}/{index}"
