"""Users' own requests: a file, cut into numbered items."""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from stat import S_ISREG
from typing import Any

from metrale_load.errors import InputError
from metrale_load.samples.item import as_request
from scoring.records import Request

FILE_LIMIT = 2**30  # bytes
ITEM_LIMIT = 2**26  # characters

_VISIBLE = re.compile(r"[^ \t\n]")


class _Refusal(Exception):
    def __init__(self, line: int, reason: object) -> None:
        super().__init__(f"line {line}: {reason}")


@cache
def load_dataset(path: str) -> list[Request]:
    """Bodies come without a model or streaming fields."""
    samples = []
    lines: dict[str, int] = {}
    try:
        text = _read(Path(path))
        for line, number, item in _prompts(text) if path.lower().endswith(".txt") else _json_items(text):
            try:
                samples.append(sample := as_request(item, str(number)))
            except ValueError as error:
                raise _Refusal(line, error) from None
            if sample.id in lines:
                raise _Refusal(line, f"the id {sample.id!r} is already used on line {lines[sample.id]}")
            lines[sample.id] = line
    except _Refusal as refusal:
        raise InputError(f"{path}, {refusal}") from None
    if not samples:
        raise InputError(f"{path} holds no samples")
    return samples


def _read(path: Path) -> str:
    """With every kind of line ending as a line feed."""
    try:
        if not S_ISREG((status := path.stat()).st_mode):
            raise InputError(f"{path}: a dataset must be a file, not a folder or a pipe")
        if status.st_size > FILE_LIMIT:
            raise InputError(f"{path}: a dataset may be {FILE_LIMIT >> 20} MiB at most; keep only the samples you need")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. It was named as a dataset.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _prompts(text: str) -> Iterator[tuple[int, int, object]]:
    for line, prompt in enumerate(text.split("\n"), 1):
        _check_size(line, len(prompt))
        if "\0" in prompt:
            raise _Refusal(line, "a prompt holds a NUL character; save the file as UTF-8 text")
        if prompt.strip():
            yield line, line, prompt.strip()


def _json_items(text: str) -> Iterator[tuple[int, int, object]]:
    """Each item's line, its default id and its value. An array may be one long line, so there items are counted."""
    decode = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite).raw_decode
    at = _skip(text, 0)
    if in_array := text.startswith("[", at):
        at = _skip(text, at + 1)
    line, counted, number = 1, 0, 0
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted, number = line + text.count("\n", counted, at), at, number + 1
        try:
            item, end = decode(text, at)
        except json.JSONDecodeError as error:
            hint = "" if text[at] in '{"' else "; a dataset is JSON Lines, a JSON array, or prompts in a .txt file"
            where = f"line {error.lineno}, column {error.colno}"
            raise _Refusal(line, f"not valid JSON ({error.msg.removesuffix(' at')} at {where}){hint}") from None
        except RecursionError:
            raise _Refusal(line, "the item is nested too deeply") from None
        except ValueError as error:
            raise _Refusal(line, error) from None
        _check_size(line, end - at)
        yield line, number if in_array else line, item
        at = _skip(text, end)
        if text.startswith(",", at):
            at = _skip(text, at + 1)
    if in_array and at == len(text):
        raise _Refusal(line, "the array has no closing ]; the file may be cut short")
    if in_array and (at := _skip(text, at + 1)) < len(text):
        raise _Refusal(text.count("\n", 0, at) + 1, "more follows the array's closing ]; each item is an object")


def _skip(text: str, at: int) -> int:
    visible = _VISIBLE.search(text, at)
    return visible.start() if visible else len(text)


def _check_size(line: int, size: int) -> None:
    if size > ITEM_LIMIT:
        raise _Refusal(line, f"an item may have {ITEM_LIMIT:,} characters at most")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        raise ValueError(f"the key {next(a for a, b in pairwise(keys) if a == b)!r} is repeated")
    return fields


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a number that a request can hold")
    return number
