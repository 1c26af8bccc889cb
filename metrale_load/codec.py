"""JSON for servers, workers and the store.

Models do emit lone surrogates, and servers `-Infinity`. msgspec takes neither, so those documents go through `json`.
A number that is not finite is read as unknown.
"""

import json
from collections.abc import Callable
from typing import Any

import msgspec

_encode = msgspec.json.Encoder().encode


def encode(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def decoder(kind: Any) -> Callable[[bytes], Any]:
    """A function from JSON to `kind`, which raises ValueError for anything else."""
    fast = msgspec.json.Decoder(kind).decode

    def decode(data: bytes) -> Any:
        try:
            try:
                return fast(data)
            except msgspec.ValidationError:
                raise
            except ValueError:
                return msgspec.convert(json.loads(data, parse_constant=lambda _: None), kind, str_keys=True)
        except RecursionError:
            raise ValueError("JSON is nested too deeply") from None

    return decode
