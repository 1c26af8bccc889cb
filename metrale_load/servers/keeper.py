"""Runs one served target, and ends it when its own standard input closes.

The master holds the other end of that pipe, so the server goes however the master does, SIGKILL included.
The first line of input is a JSON object: serve, stop, secrets. All output goes to standard output, redacted.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from metrale_load.client.endpoint import redact

GRACE = 15  # seconds from SIGTERM to SIGKILL
STOP_TIMEOUT = 60


def _say(text: str, secrets: list[str]) -> None:
    with suppress(OSError):  # a full disk must not block the server
        os.write(1, redact(text, secrets).encode(errors="replace"))


def _start(command: list[str], secrets: list[str]) -> tuple["subprocess.Popen[bytes]", threading.Thread]:
    def copy(output: IO[bytes]) -> None:
        for line in output:
            _say(line.decode(errors="replace"), secrets)

    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, process_group=0
    )
    copier = threading.Thread(target=copy, args=(process.stdout,), daemon=True)
    copier.start()
    return process, copier


def _end(process: "subprocess.Popen[bytes]", copier: threading.Thread) -> None:
    """End the whole process group: servers leave engine processes that hold the GPU."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + GRACE
        while time.monotonic() < deadline and (process.poll() is None or copier.is_alive()):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    copier.join(1)


def main() -> int:
    job = json.loads(sys.stdin.buffer.readline())
    secrets = job["secrets"]
    released = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: released.set())

    def await_release() -> None:
        os.read(0, 1)
        released.set()

    threading.Thread(target=await_release, daemon=True).start()
    try:
        process, copier = _start(job["serve"], secrets)
    except OSError as error:
        _say(f"{job['serve'][0]}: {error.strerror}\n", secrets)
        return 127
    # A command that exits with 0 has started the server elsewhere, as `docker run -d` does.
    while not released.wait(0.05) and not process.poll():
        pass
    code = process.poll() or 0
    try:
        if job["stop"]:
            stopper, stop_copier = _start(job["stop"], secrets)
            with suppress(subprocess.TimeoutExpired):
                stopper.wait(STOP_TIMEOUT)
            _end(stopper, stop_copier)
    except OSError as error:
        _say(f"{job['stop'][0]}: {error.strerror}\n", secrets)
    finally:
        _end(process, copier)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
