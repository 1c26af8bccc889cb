"""Whether a reply gives a known answer."""

import re
from typing import Any

import msgspec

from scoring.records import Answer, Choice, Expect


def meets(answer: Answer, expect: Expect) -> bool:
    """Every choice has it, in its text or in the arguments of a tool call. Reasoning is not an answer."""
    return all(any(_holds(said, expect) for said in _sayings(choice)) for choice in answer.choices)


def flaw(expect: Expect) -> str:
    """Why this expectation cannot be used, or nothing. Ask before a run, so that `meets` is given only sound ones."""
    try:
        re.compile(expect.regex or "")
    except re.error as error:
        return f"regex: {error}"
    if expect.json_schema is not None:
        from jsonschema import SchemaError

        try:
            _validator(expect.json_schema).check_schema(expect.json_schema)
        except SchemaError as error:
            return f"json_schema: {error.message}"
    return ""


def fits(text: str, schema: dict[str, Any]) -> bool:
    """The text is JSON that this schema accepts. A `$ref` to another document is never fetched, and accepts nothing."""
    from referencing.exceptions import Unresolvable

    try:
        return bool(_validator(schema).is_valid(msgspec.json.decode(text)))
    except (ValueError, RecursionError, Unresolvable):
        return False


def _sayings(choice: Choice) -> list[str]:
    return [choice.text, *[call.arguments for call in choice.tool_calls]]


def _holds(said: str, expect: Expect) -> bool:
    return (
        (expect.contains is None or expect.contains in said)
        and (expect.regex is None or re.search(expect.regex, said) is not None)
        and (expect.json_schema is None or fits(said, expect.json_schema))
    )


def _validator(schema: dict[str, Any]) -> Any:
    # Imported here, since it takes longer than all the rest of the scorer and most runs have no schema.
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    return validator_for(schema, Draft202012Validator)(schema, registry=Registry())
