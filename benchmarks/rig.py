"""A near-free server on one core, and a measured client on another."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import requests

from tests.harness import free_port, wait_until

COMMAND = [str(Path(sys.executable).with_name("metrale-load"))]
_SCRATCH = tempfile.TemporaryDirectory(prefix="metrale-load-bench-")
SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


@cache
def compiled(name: str) -> Path:
    program = scratch() / name
    subprocess.run(["cc", "-O2", "-o", program, Path(__file__).with_name(f"{name}.c")], check=True)
    return program


def pinned(core: int, command: list) -> list[str]:
    return ["taskset", "-c", str(core), *map(str, command)]


@dataclass
class Firehose:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def stats(self) -> dict | None:
        """Since the last call."""
        try:
            return requests.get(f"{self.url}/stats", timeout=30).json()
        except requests.ConnectionError:
            return None


@contextmanager
def firehose(tokens: int, gap_ms: float) -> Iterator[Firehose]:
    server = Firehose(free_port())
    with subprocess.Popen(pinned(SERVER_CORE, [compiled("firehose"), server.port, tokens, gap_ms, 1800])) as process:
        try:
            wait_until(server.stats)
            yield server
        finally:
            process.kill()


@dataclass
class Cost:
    cpu: float  # seconds, of the whole process tree
    wall: float
    megabytes: float  # the peak of its largest process
    folder: Path

    def metrics(self, gate: str = "load") -> dict:
        return json.loads((self.folder / "run" / "verdict.json").read_text())["gates"][gate]["metrics"]


def measure(command: list, core: int | None = CLIENT_CORE) -> Cost:
    """Run it in a folder of its own, where `log` takes its output."""
    folder, bounded = scratch(), ["timeout", "900", *map(str, command)]
    with (folder / "log").open("wb") as log:
        meter = [sys.executable, "-S", Path(__file__).with_name("meter.py"), folder / "cost"]
        subprocess.run(meter + (bounded if core is None else pinned(core, bounded)), cwd=folder, stdout=log, stderr=log)
    return Cost(*map(float, (folder / "cost").read_text().split()), folder)


def plan_file(target: dict, gates: dict) -> Path:
    path = scratch() / "plan.json"
    path.write_text(json.dumps({"targets": {"t": target}, "gates": gates}))
    return path


def load_command(url: str, stage: dict, tokens: int, *more: object, **keys: object) -> list:
    """One stage, with the store, timing, the search for leaks and scoring all on. The firehose answers no canary."""
    gate = {"stages": [stage], "max_tokens": tokens, "canaries": 0, **keys}
    plan = plan_file({"url": url, "preflight": False}, {"load": gate})
    return [*COMMAND, "run", plan, "--out", "run", *more]
