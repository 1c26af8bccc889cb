"""The matrix's baseline file: each round's decode speed, in tokens a second."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from metrale_load.errors import InputError
from metrale_load.files import read_small, write_whole

FORMAT = 1


class _Version(Struct):
    format: Annotated[int, Meta(ge=1)]


class _File(_Version, forbid_unknown_fields=True):
    decode_tokens_per_s: dict[str, Annotated[float, Meta(gt=0)]]


def read(path: Path, *, may_be_missing: bool) -> dict[str, float]:
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        if may_be_missing:
            return {}
        raise InputError(f"{path}: there is no such baseline file; --update-baseline makes one")
    data = read_small(path, "a baseline file").removeprefix(BOM_UTF8)
    try:
        if (version := msgspec.json.decode(data, type=_Version).format) > FORMAT:
            raise InputError(f"{path}: the baseline file has format {version}; this metrale-load reads up to {FORMAT}")
        return msgspec.json.decode(data, type=_File).decode_tokens_per_s
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a baseline file: {error}") from None


def check_writable(path: Path) -> None:
    if not os.access(folder := path.resolve().parent, os.W_OK):
        raise InputError(f"{path}: cannot write the baseline file, since {folder} is missing or read-only")


def update(path: Path, speeds: dict[str, float]) -> None:
    """Set these entries and keep the rest, whole or not at all. It is read afresh: a matrix can take hours."""
    entries = dict(sorted((read(path, may_be_missing=True) | speeds).items()))
    try:
        write_whole(path.resolve(), msgspec.json.format(msgspec.json.encode(_File(FORMAT, entries))) + b"\n")
    except OSError as error:
        raise InputError(f"{path}: cannot write the baseline file: {error.strerror}") from None
