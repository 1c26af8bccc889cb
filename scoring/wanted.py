"""A known answer that is one word: in the reply's text, or as the argument of a tool call."""

import json
import re

from msgspec import Struct

from scoring.records import Answer, Exchange, ToolCall


class Wanted(Struct, frozen=True, omit_defaults=True):
    """Any one of `words` will do, in any letter case. With a `tool`, it belongs in that tool's `argument`."""

    words: tuple[str, ...]
    tool: str = ""
    argument: str = ""

    def __str__(self) -> str:
        return f"{self.tool}({self.argument}={self.words[0]})" if self.tool else self.words[0]

    def found_in(self, answer: Answer) -> bool:
        if not self.tool:
            return self._said(answer.text)
        calls = answer.choices[0].tool_calls
        return bool(calls) and all(map(self._passed, calls))

    def _said(self, text: str) -> bool:
        return any(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", text, re.I) for word in self.words)

    def _passed(self, call: ToolCall) -> bool:
        try:
            value = json.loads(call.arguments)[self.argument]
        except (ValueError, TypeError, KeyError, RecursionError):
            return False
        return call.name == self.tool and isinstance(value, str | int) and self._said(str(value))


def measured(exchange: Exchange) -> Answer | None:
    """The reply, unless the request failed or reasoning used up its budget."""
    answer = exchange.answer
    return None if answer is None or answer.spent_on_reasoning else answer


def why_unmeasured(exchange: Exchange) -> str:
    return "reasoning used up the token budget" if exchange.answer else str(exchange.result)


def right(exchange: Exchange) -> bool:
    return exchange.answer is not None and exchange.request.told(Wanted).found_in(exchange.answer)


def said(exchange: Exchange) -> str:
    """The start of a reply, reasoning aside, quoted for a sentence."""
    if not exchange.answer:
        return "nothing"
    choice = exchange.answer.choices[0]
    return repr(choice.written.removeprefix(choice.reasoning).strip()[:120])
