"""Where a run goes."""

import itertools
import os
import time
from contextlib import suppress
from pathlib import Path

from metrale_load.errors import InputError
from metrale_load.store import schema

_RUNS = Path("runs")


def new_folder() -> Path:
    """`runs/<time>`, made here so that two runs in one second each get their own."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    try:
        _RUNS.mkdir(exist_ok=True)
        for attempt in itertools.count(1):
            with suppress(FileExistsError):
                (folder := _RUNS / (stamp if attempt == 1 else f"{stamp}-{attempt}")).mkdir()
                break
    except OSError as error:
        raise InputError(f"Cannot make a folder in {_RUNS}: {error.strerror}. Choose one with --out.") from None
    return folder


def refuse_earlier_run(folder: Path) -> None:
    if any(os.path.exists(folder / name) for name in (schema.FILE, "verdict.json")):  # noqa: PTH110 (never raises)
        raise InputError(f"{folder} holds an earlier run, which is never overwritten. Choose another --out.")
