"""Tool calls, and JSON for a schema, filled with what the prompt mentions."""

import json
import math
import re
from collections import deque
from random import Random
from typing import Any

from ..answer import Answer, Call
from ..prose import SENTENCE
from ..request import Refusal, Request, Schema, Tool

MOST_CALLS = 8
MOST_VALUES = 2000
_QUOTED = re.compile(r"""["“`]([^"”`\n]{1,200})["”`]|(?<!\w)'([^'\n]{1,200})'(?!\w)""")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+(?: [A-Z][\w-]+)*")
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,15}(?:\.\d+)?\b")
_COMMON = {"get", "set", "the", "for", "and", "with", "from", "that", "this", "given", "current", "tool", "what"}


class _Filler:
    """Makes values for schemas, using up the prompt's strings and numbers in order, then inventing some."""

    def __init__(self, request: Request) -> None:
        self._question = request.question
        self._dice = Random(request.digest)
        quoted = [double or single for double, single in _QUOTED.findall(self._question)]
        self.strings = deque(quoted or _NAME.findall(self._question))
        self._numbers = deque(map(float, _NUMBER.findall(_QUOTED.sub("", self._question))))
        self._made = 0

    def json(self, schema: Schema) -> str:
        try:
            return json.dumps(self._value(schema, schema), ensure_ascii=False)
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise Refusal(400, f"unsupported schema: {error!r}") from None

    def _value(self, schema: Schema, root: Schema) -> Any:
        self._made += 1
        if self._made > MOST_VALUES:
            raise ValueError("it needs too many values")
        if "$ref" in schema:
            target = root
            for key in schema["$ref"].split("/")[1:]:
                target = target[key]
            return self._value(target, root)
        if "const" in schema:
            return schema["const"]
        if options := schema.get("enum"):
            return self._dice.choice([o for o in options if str(o).lower() in self._question.lower()] or options)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self._value(options[0], root)
        kind = schema.get("type", "object")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                return {name: self._value(inner, root) for name, inner in schema.get("properties", {}).items()}
            case "array":
                count = min(schema.get("maxItems", math.inf), max(schema.get("minItems", 0), 2))
                return [self._value(schema.get("items", {"type": "string"}), root) for _ in range(count)]
            case "string":
                text = self.strings.popleft() if self.strings else self._dice.choice(SENTENCE[-2]).strip()
                return text.ljust(min(schema.get("minLength", 0), MOST_VALUES), "x")[: schema.get("maxLength")]
            case "integer" | "number" as kind:
                number = self._numbers.popleft() if self._numbers else self._dice.randint(1, 99)
                number = max(number, schema.get("minimum", schema.get("exclusiveMinimum", -math.inf) + 1))
                number = min(number, schema.get("maximum", schema.get("exclusiveMaximum", math.inf) - 1))
                return int(number) if kind == "integer" or number == int(number) else number
            case "boolean":
                return self._dice.random() < 0.5
        return None


def _stems(text: str) -> set[str]:
    return {word[:6].rstrip("s") for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in _COMMON}


def _relevant(request: Request) -> list[Tool]:
    """The tools whose names the question mentions, or else the one whose description it shares most words with."""
    asked = _stems(_QUOTED.sub("", request.question))
    if named := [tool for tool in request.tools if tool.name in request.question]:
        return named
    if mentioned := [tool for tool in request.tools if _stems(tool.name) & asked]:
        return mentioned
    best = max(request.tools, key=lambda tool: len(_stems(tool.description) & asked))
    return [best] if request.must_call or len(_stems(best.description) & asked) >= 2 else []


def tool_calls(request: Request) -> Answer | None:
    if not request.tools or (request.messages[-1].role == "tool" and not request.must_call):
        return None
    filler, calls = _Filler(request), []
    for tool in _relevant(request):
        before = len(filler.strings)
        calls.append(Call(tool.name, filler.json(tool.parameters)))
        used = before - len(filler.strings)
    # Values left over ask for the last tool again: the weather in "Oslo" and in "Lima".
    while calls and 0 < used <= len(filler.strings) and len(calls) < MOST_CALLS:
        calls.append(Call(tool.name, filler.json(tool.parameters)))
    return Answer(calls=calls if request.parallel_calls else calls[:1]) if calls else None


def json_for_schema(request: Request) -> Answer | None:
    if request.schema is None:
        return None
    return Answer(_Filler(request).json(request.schema or {"properties": {"answer": {"type": "string"}}}))


SKILLS = (tool_calls, json_for_schema)
