"""Replies under a JSON schema: does the server take it, and does it hold under load?"""

from collections.abc import Sequence
from typing import Any

from scoring.expect import fits
from scoring.records import Exchange


def schema_of(exchange: Exchange) -> dict[str, Any]:
    schema: dict[str, Any] = exchange.request.body["response_format"]["json_schema"]["schema"]
    return schema


def heeded(exchanges: Sequence[Exchange]) -> bool:
    """The prompt names none of the keys, so a reply that has one was steered by the schema."""
    return any(
        f'"{key}"' in each.answer.text for each in exchanges if each.answer for key in schema_of(each)["properties"]
    )


def ended(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """A reply that its budget cut cannot be expected to validate."""
    return [each for each in exchanges if each.answer and each.answer.finish == "stop"]


def broken(exchanges: Sequence[Exchange]) -> list[Exchange]:
    return [each for each in ended(exchanges) if each.answer and not fits(each.answer.text, schema_of(each))]
