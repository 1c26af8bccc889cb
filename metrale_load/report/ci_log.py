"""CI runners take commands from a job's output: GitHub's start a line with `::`, others are `##name[` anywhere."""

import json
import re
from typing import Any

_LINE_START = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
_ANYWHERE = re.compile(r"#(?=#\w{0,12}\[)")


def inert(text: str) -> str:
    return _ANYWHERE.sub(r"#\\", _LINE_START.sub(r"\1\\:", text))


def inert_json(value: Any, indent: int | None = None) -> str:
    """ASCII, and the same value to any parser."""
    return _ANYWHERE.sub(r"\\u0023", json.dumps(value, indent=indent, allow_nan=False))
