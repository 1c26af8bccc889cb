"""The prefix cache: whole blocks of tokens, the least recently used going first."""

from collections import OrderedDict
from itertools import takewhile

BLOCK_TOKENS = 16
CAPACITY_BLOCKS = 8192


def block_keys(tokens: list[str], salt: str) -> list[int]:
    """A key for each block, which depends on all before it. The last token is always computed afresh."""
    key, keys = hash(salt), []
    for end in range(BLOCK_TOKENS, len(tokens), BLOCK_TOKENS):
        key = hash((key, *tokens[end - BLOCK_TOKENS : end]))
        keys.append(key)
    return keys


class PrefixCache:
    def __init__(self) -> None:
        self._blocks: OrderedDict[int, None] = OrderedDict()

    def cached_tokens(self, keys: list[int]) -> int:
        return BLOCK_TOKENS * len(list(takewhile(self._blocks.__contains__, keys)))

    def store(self, keys: list[int]) -> None:
        # Backwards, so that a prompt loses its tail before its head.
        for key in reversed(keys):
            self._blocks[key] = None
            self._blocks.move_to_end(key)
        while len(self._blocks) > CAPACITY_BLOCKS:
            self._blocks.popitem(last=False)

    def clear(self) -> None:
        self._blocks.clear()
