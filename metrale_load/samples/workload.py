"""The requests of a load stage, made on the workers from a seed and a position."""

from collections.abc import Callable
from random import Random

from msgspec import Struct

from metrale_load.samples.chat import assistant, user
from metrale_load.samples.filler import filler
from scoring.records import Request

_TASK = "Continue this story at length."
_FRAME = 20  # tokens of the tag and the task
_STORIES = 16  # in all, so that not every reply is the same
_LONG = 16_000  # characters: a longer story gets a turn of its own, which saves copying it for each request
_GO_ON = assistant("Go on.")
_SCATTER = 0x9E3779B97F4B  # odd, so that no two numbers share a tag

Maker = Callable[[int], Request]


class Workload(Struct, frozen=True):
    max_tokens: int
    stage: int = 1
    seed: int = 0
    prompt_tokens: tuple[int, ...] = (128,)
    shared_prefix: int = 0
    dataset: list[Request] = []

    def maker(self, nonce: str) -> Maker:
        """A function from a position in the stage to its request. It runs once for every request: keep it cheap."""
        return self._from_dataset() if self.dataset else self._stories(nonce)

    def _stories(self, nonce: str) -> Maker:
        random, lengths = Random(self.seed), self.prompt_tokens
        texts = [
            {length: f"{filler(random, length - _FRAME)}\n\n{_TASK}" for length in dict.fromkeys(lengths)}
            for _ in range(max(1, min(_STORIES, _LONG // sum(lengths))))
        ]
        stories = [each[length] for each in texts for length in lengths]
        run = Random(nonce).getrandbits(48)
        shared = [user(f"{run:012x}\n{filler(random, self.shared_prefix)}"), _GO_ON] if self.shared_prefix else []
        first, name, budget = run + (self.stage << 36), f"s{self.stage}-", self.max_tokens

        def make(position: int) -> Request:
            tag = ((first + position) * _SCATTER % 2**48).to_bytes(6).hex()
            story = stories[position % len(stories)]
            turns = [user(f"{tag}\n{story}")] if len(story) < _LONG else [user(tag), _GO_ON, user(story)]
            return Request(f"{name}{position}", {"messages": shared + turns, "temperature": 0, "max_tokens": budget})

        return make

    def _from_dataset(self) -> Maker:
        samples = self.dataset
        return lambda position: samples[position % len(samples)]
