"""A target's `serve` command, run under a keeper."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from metrale_load.errors import Halt
from metrale_load.plan.model import Target, words


class Served:
    def __init__(self, name: str, target: Target, secrets: list[str], logs: Path) -> None:
        if _answers(target.url):
            raise Halt(
                "address-in-use",
                f"Something already answers at {target.url}, so target {name} was not started: the run would "
                "measure that server instead. Stop it, or use another port.",
            )
        self._log = logs / f"target-{re.sub(r'[^A-Za-z0-9_.-]', '_', name)[:100]}.log"
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", "-m", "metrale_load.servers.keeper"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        assert self._keeper.stdin
        self._tie = self._keeper.stdin
        job = {"serve": words(target.serve or ""), "stop": words(target.stop or ""), "secrets": secrets}
        self._tie.write(json.dumps(job).encode() + b"\n")
        self._tie.flush()

    @property
    def exit_code(self) -> int | None:
        return self._keeper.poll()

    def last_lines(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(self._log_start, self._log.stat().st_size - 1500))
            return "\n".join(log.read().decode(errors="replace").strip().splitlines()[-6:])

    def stop(self) -> None:
        self._tie.close()
        self._keeper.wait()


def _answers(url: str) -> bool:
    parts = urlsplit(url)
    try:
        socket.create_connection((parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 2).close()
    except OSError:
        return False
    return True
