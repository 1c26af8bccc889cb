"""The parity gate's requests. Most ask for a copy, which leaves rounding few near-ties to flip."""

import re
from random import Random
from typing import Any

from metrale_load.samples.chat import chat, tool
from metrale_load.samples.filler import WHAT, WHERE, WHO, sentences
from scoring.gates.parity import Case, Check
from scoring.records import Answer, Request

_COPY = "Repeat this text exactly: {}"
_TOOLS = [tool("get_forecast", "Look up the forecast for one city", city="string", days="integer")]
_CITIES = ("Lisbon", "Nairobi", "Osaka", "Quito", "Perth", "Hanoi")
_KEYS = ("quay_tag", "berth_mark", "hold_label", "mast_sign", "keel_badge")  # no model would think of these unasked
_CUT_BY = 6  # tokens: past the call's closing marks, into its arguments


def _case(check: Check, number: int, prompt: str, max_tokens: int, **fields: Any) -> Request:
    name = f"{check}-{number}"
    return chat(name, prompt, max_tokens, thinking=check is Check.REASONING, about=Case(check, name), **fields)


def first_cases(seed: int) -> list[Request]:
    random = Random(seed)
    one, two, three, four, five = sentences(random, 5)
    city, other = random.sample(_CITIES, 2)
    who, what, where = (random.choice(words) for words in (WHO, WHAT, WHERE))
    return [
        _case(Check.TEXT, 1, _COPY.format(f"{one} {two}"), 40),
        _case(Check.TEXT, 2, f"Write one sentence about a {who} who finds a {what} by the {where}.", 24),
        _case(Check.MULTI_BYTE, 1, _COPY.format("Zoë's café in Tromsø sells crème brûlée for 5 €."), 40),
        _case(Check.MULTI_BYTE, 2, _COPY.format("山の上に小さな村があります。🌊 Море рядом."), 64),
        _case(Check.CUT, 1, _COPY.format(f"{three} {four}"), 7),
        _case(Check.CUT, 2, _COPY.format(five), 1),
        _case(Check.REASONING, 1, f"What is {random.randint(11, 49)} plus {random.randint(11, 49)}?", 48),
        _case(Check.TOOLS, 1, f'Get the forecast for "{city}" for 3 days.', 96, tools=_TOOLS),
        _case(Check.TOOLS, 2, f'Get the forecast for "{city}" and for "{other}", for 2 days.', 128, tools=_TOOLS),
        # vLLM refuses n above 1 at temperature 0.
        _case(Check.N, 1, _COPY.format(three), 24, n=2, temperature=0.01, seed=abs(seed) % 2**31),
        _case(Check.SCHEMA, 1, *_schema_question(random, 0), response_format=_format(random, 0)),
    ]


def derived_cases(request: Request, answer: Answer) -> list[Request]:
    """Cases built on what the model is known to write, so that a stop string or a budget is sure to bite."""
    case = request.told(Case)
    number, prompt = int(case.name.rpartition("-")[2]), request.body["messages"][0]["content"]
    if case.check is Check.TEXT and (stop := _stop_in(answer.text)):
        return [_case(Check.STOP, number, prompt, request.body["max_tokens"], stop=[stop])]
    budget = (answer.completion_tokens or 0) - _CUT_BY
    if case.check is Check.TOOLS and number == 1 and answer.choices[0].tool_calls and budget > 0:
        return [_case(Check.CUT_TOOL, number, prompt, budget, tools=_TOOLS)]
    return []


def _stop_in(text: str) -> str:
    """Three words from the middle of the text, which do not stand at its start as well."""
    words = re.findall(r"\s*\S+", text)
    middle = len(words) // 2
    stop = "".join(words[middle : middle + 3])
    return stop if len(words) >= 4 and text.index(stop) > 0 else ""


def schema_requests(seed: int, count: int) -> list[Request]:
    """Neighbours have different schemas, so that one's grammar cannot pass for another's."""
    random = Random(f"{seed}/schema")
    return [
        chat(
            f"schema-load-{n}",
            *_schema_question(random, n),
            stream=n % 2 == 0,
            thinking=False,
            response_format=_format(random, n),
        )
        for n in range(1, count + 1)
    ]


def _schema_question(random: Random, number: int) -> tuple[str, int]:
    return f"Describe crate {number}, which holds a {random.choice(WHAT)}.", 64


def _format(random: Random, number: int) -> dict[str, Any]:
    properties = {
        _KEYS[number % len(_KEYS)]: {"type": "string", "enum": random.sample(WHERE, 3)},
        "is_stowed": {"type": "boolean"},
    }
    schema = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "crate", "strict": True, "schema": schema}}
