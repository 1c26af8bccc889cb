"""Runs the product as its users do: as processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import requests

ROOT = Path(__file__).parents[1]
TOOLS = Path(os.environ.get("METRALE_LOAD_TOOLS", ROOT / ".tools"))
COMMAND = [sys.executable, "-m", "metrale_load"]
LOCUST = [sys.executable, "-m", "locust"]
SIM = [sys.executable, "-m", "metrale_load.sim"]
PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, what="the condition", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        left = deadline - time.monotonic()
        assert left > 0, f"gave up waiting for {what}"
        time.sleep(min(0.03 + (patience - left) / 20, 0.25))  # some conditions start a program
    return value


def alive(family):
    living = []
    for each in family:
        try:
            living += [each.cmdline()] * (each.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return living


def need(path, how):
    """Skip where a real server or tool is absent, saying how to get it."""
    if not (path and Path(path).exists()):
        pytest.skip(f"{Path(path).name if path else 'a program'} is absent: {how}")
    return Path(path)


class Sim:
    """A simulated server, quick unless the arguments set a pace."""

    def __init__(self, *arguments):
        command = [*SIM, "--port", "0", "--ttft", "0.002", "--tpot", "0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]

    def stats(self):
        return requests.get(f"{self.url}/sim/stats", timeout=30).json()

    def stop(self):
        self.process.kill()
        self.process.communicate()


@dataclass
class Done:
    """A command that has ended. `output` is both of its streams."""

    code: int
    output: str
    folder: Path

    @property
    def verdict(self):
        assert (self.folder / "verdict.json").exists(), self.output
        return json.loads((self.folder / "verdict.json").read_text())

    def gate(self, name=None):
        gates = self.verdict["gates"]
        return gates[name or next(iter(gates))]

    def ruling(self, name=None):
        """The exit code, and a gate's status and code."""
        return self.code, self.gate(name)["status"], self.gate(name)["code"]


class Started:
    """A command that is still going."""

    def __init__(self, command, folder, cwd, env=None):
        self.folder = folder
        self._log = cwd / f"output-{time.monotonic_ns()}.txt"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [str(each) for each in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=cwd,
                env=os.environ | (env or {}),
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait(self, patience=PATIENCE):
        return Done(self.process.wait(patience), self.output, self.folder)
