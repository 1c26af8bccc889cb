"""A request as the model sees it, whichever API it came through."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Path = Literal["streamed", "blocking", "responses"]
Schema = dict[str, Any]

_TOKEN = re.compile(r" ?[A-Za-z]{1,12}| ?[0-9]{1,3}|.", re.DOTALL)


def tokenize(text: str) -> list[str]:
    """Words, short runs of digits and single characters, which join back to the text."""
    return _TOKEN.findall(text)


class Refusal(Exception):
    """Ends a request with an HTTP error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Media:
    kind: Literal["image", "video"]
    data: bytes
    key: str  # stands for it in the prefix cache
    tokens: int


@dataclass(frozen=True)
class Message:
    role: str
    parts: tuple[str | Media, ...]

    @cached_property
    def text(self) -> str:
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if isinstance(part, Media)]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Schema


@dataclass(frozen=True)
class Request:
    path: Path
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...]  # those that tool_choice leaves open
    must_call: bool
    parallel_calls: bool
    schema: Schema | None
    thinking: bool
    max_tokens: int | None
    ignore_eos: bool
    stop: tuple[str, ...]
    n: int
    temperature: float
    seed: int | None
    top_logprobs: int | None  # None when no logprobs are wanted
    stream_usage: bool
    cache_salt: str
    read_cache: bool

    @cached_property
    def question(self) -> str:
        """The text of the last user turn."""
        return next((message.text for message in reversed(self.messages) if message.role == "user"), "")

    @cached_property
    def text(self) -> str:
        """The text of the whole conversation."""
        return "\n".join(message.text for message in self.messages)

    @property
    def media(self) -> list[Media]:
        return [media for message in self.messages for media in message.media]

    @property
    def is_preflight(self) -> bool:
        return self.question == "What is 2+2? Respond with just the number."

    @cached_property
    def tokens(self) -> list[str]:
        """The prompt, as a chat template would lay it out."""
        tokens = [
            token for tool in self.tools for token in tokenize(f"{tool.name} {tool.description} {tool.parameters}")
        ]
        for message in self.messages:
            tokens.append(f"<{message.role}>")
            for part in message.parts:
                tokens += tokenize(part) if isinstance(part, str) else [f"<{part.key}>"] * part.tokens
            tokens.append("<end>")
        tokens.append("<assistant>")
        if self.thinking:
            tokens.append("<think>")
        return tokens

    @cached_property
    def digest(self) -> str:
        """Names what was asked, apart from the path, the budget, the sampling and the cache settings."""
        asked = "\0".join(self.tokens) + repr(self.schema)
        return hashlib.blake2b(asked.encode(errors="surrogatepass"), digest_size=12).hexdigest()
