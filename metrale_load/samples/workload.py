"""The requests of a load stage, made on the workers from a seed and a position."""

from collections.abc import Callable
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from metrale_load.samples.canary import LONG_REPLY, canary
from metrale_load.samples.chat import Message, assistant, user
from metrale_load.samples.filler import filler
from scoring.gates.load.schedule import canaries_before
from scoring.records import Request

PROMPT_TOKENS = (128,)

_TASK = "Continue this story at length."
_FRAME = 20  # tokens of the tag and the task
_STORIES = 16  # so that not every reply is the same
_LONG = 16_000  # characters: a longer story gets a turn of its own, which saves copying it for each request
_GO_ON = assistant("Go on.")
_SCATTER = 0x9E3779B97F4B  # odd, so that no two numbers share a tag
_LONG_CANARY_EVERY = 4


class Workload(Struct, frozen=True):
    max_tokens: int
    stage: int = 1  # 0 is for the trials
    stages: int = 1
    seed: int = 0
    prompt_tokens: tuple[int, ...] = PROMPT_TOKENS
    shared_prefix: int = 0
    dataset: list[Request] = []
    canaries: float = 0.0
    canary_lead: int | None = 0  # tokens before a long canary's question; None where only short ones fit

    def maker(self, nonce: str) -> Callable[[int], Request]:
        """A function from a position in the stage to its request. It runs once for every request: keep it cheap."""
        random, run = Random(self.seed), Random(nonce).getrandbits(48)
        stories = self._stories(random)
        shared = [user(f"{run:012x}\n{filler(random, self.shared_prefix)}"), _GO_ON] if self.shared_prefix else []
        lead = None if self.canary_lead is None else filler(random, self.canary_lead)
        dataset, share, stage, stages = self.dataset, self.canaries, self.stage, self.stages + 1
        prefix, budget = f"s{stage}-", self.max_tokens

        def make(position: int) -> Request:
            name = f"{prefix}{position}"
            tag = ((run + position * stages + stage) * _SCATTER % 2**48).to_bytes(6).hex()
            before = canaries_before(position, share)
            if canaries_before(position + 1, share) > before:
                long = before % _LONG_CANARY_EVERY == 1
                return _canary(nonce, before * stages + stage, name, tag, lead if long else None, shared)
            if dataset:
                return dataset[(position - before) % len(dataset)]
            story = stories[(position - before) % len(stories)]
            turns = [user(f"{tag}\n{story}")] if len(story) < _LONG else [user(tag), _GO_ON, user(story)]
            return Request(name, {"messages": shared + turns, "temperature": 0, "max_tokens": budget})

        return make

    def trials(self, nonce: str, count: int) -> list[Request]:
        """Long canaries like those of the stages, and unlike any of them."""
        make = replace(self, stage=0, canaries=1.0).maker(nonce)
        return [make(n * _LONG_CANARY_EVERY + 1) for n in range(count)]

    def _stories(self, random: Random) -> list[str]:
        lengths = self.prompt_tokens
        rounds = [
            {length: f"{filler(random, length - _FRAME)}\n\n{_TASK}" for length in dict.fromkeys(lengths)}
            for _ in range(max(1, min(_STORIES, _LONG // sum(lengths))))
        ]
        return [each[length] for each in rounds for length in lengths]


def _canary(nonce: str, number: int, name: str, tag: str, lead: str | None, shared: list[Message]) -> Request:
    """A long one, which has a `lead`, reads the shared prefix too: cached blocks are where replies get mixed up."""
    made = canary(nonce, number, id=name, lead=lead or "", reply_sentences=0 if lead is None else LONG_REPLY)
    first, *rest = made.body["messages"]
    turns = [user(f"{tag}\n{first['content']}"), *rest]
    return replace(made, body=made.body | {"messages": turns if lead is None else shared + turns})
