"""Users' own requests."""

from functools import cache
from pathlib import Path
from typing import Any

from metrale_load import codec
from metrale_load.errors import InputError
from metrale_load.samples.chat import user
from scoring.records import Request

_decode = codec.decoder(dict[str, Any])


@cache
def load_dataset(path: str) -> list[Request]:
    """Bodies come without a model or streaming fields."""
    try:
        lines = Path(path).read_bytes().splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    samples = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            item = _decode(line)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if "prompt" in item:
            item["messages"] = [user(item.pop("prompt"))]
        if "messages" not in item:
            raise InputError(f"{path}, line {number}: an item needs messages or a prompt")
        name = str(item.pop("id", number))
        samples.append(Request(name, {k: v for k, v in item.items() if k not in ("model", "stream", "stream_options")}))
    if not samples:
        raise InputError(f"{path} holds no samples")
    return samples
