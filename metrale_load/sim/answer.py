"""What the model says: first as a skill drafts it, then token by token."""

from dataclasses import dataclass, field
from typing import Literal

Channel = Literal["reasoning", "text", "name", "arguments"]


@dataclass(slots=True)
class Call:
    name: str
    arguments: str


@dataclass(slots=True)
class Answer:
    text: str = ""
    prose: int = 0  # tokens of filler after the text: the only part that rounding can fork
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""


@dataclass(slots=True)
class Token:
    channel: Channel  # a "name" token opens a tool call
    text: str
    logprob: float = 0.0
    rivals: tuple[tuple[str, float], ...] = ()


@dataclass(slots=True)
class Choice:
    tokens: list[Token]
    finish: str

    def said(self, channel: Channel) -> str:
        return "".join([token.text for token in self.tokens if token.channel == channel])

    @property
    def calls(self) -> list[Call]:
        calls: list[Call] = []
        for token in self.tokens:
            if token.channel == "name":
                calls.append(Call(token.text, ""))
            elif token.channel == "arguments":
                calls[-1].arguments += token.text
        return calls
