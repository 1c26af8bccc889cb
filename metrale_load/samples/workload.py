"""The requests of a load stage, made on the workers from a seed and a position."""

from collections.abc import Callable

from msgspec import Struct

from metrale_load.samples.chat import chat
from scoring.records import Request


class Workload(Struct, frozen=True):
    max_tokens: int

    def maker(self, nonce: str) -> Callable[[int], Request]:
        """A function from a position in the stage to its request. It runs once for every request: keep it cheap."""
        return lambda position: chat(f"r{position}", f"{nonce} {position}. Tell a story.", self.max_tokens)
