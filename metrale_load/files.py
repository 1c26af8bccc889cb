"""Small files, read within a limit and written whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path

from metrale_load.errors import InputError

SIZE_LIMIT = 2**20


def read_small(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. It was named as {what}.") from None
    if len(data) > SIZE_LIMIT:
        raise InputError(f"{path}: {what} may be {SIZE_LIMIT >> 20} MiB at most")
    return data


def write_whole(path: Path, data: bytes) -> None:
    """A link in its place is replaced, not followed. Raises OSError."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.is_file() and not path.is_symlink():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
