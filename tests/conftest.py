import itertools
import os
import signal
from contextlib import suppress

import pytest
import yaml
from hypothesis import settings

from tests.harness import COMMAND, LOCUST, ROOT, Sim, Started

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

MOSTLY_WAITING = ("tests/swarm/test_fleet.py", "tests/test_docs.py", "tests/repro/")


def pytest_collection_modifyitems(items):
    """Long tests are spread over the first half, where others fill their waits and none is left to run alone."""
    long = [each for each in items if each.nodeid.startswith(MOSTLY_WAITING) or each.get_closest_marker("real")]
    long = [each for each in long if "cli" in each.fixturenames]
    commands = [each for each in items if "cli" in each.fixturenames and each not in long]
    paired = [each for pair in itertools.zip_longest(long, commands) for each in pair if each]
    items[:] = paired + [each for each in items if "cli" not in each.fixturenames]


@pytest.fixture
def sim():
    """`sim("--fault", "empty")` starts a simulated server for this test."""
    started = []

    def start(*arguments):
        started.append(Sim(*arguments))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture(scope="session")
def healthy():
    """One healthy simulator, for tests that do not look at its counts or its cache."""
    server = Sim()
    yield server
    server.stop()


class Cli:
    """The command and plain `locust`, run in a scratch folder. Commands that run a plan get an --out of their own."""

    def __init__(self, cwd):
        self.cwd = cwd
        self.started = []
        self._numbers = itertools.count(1)

    def __call__(self, *arguments, env=None):
        return self.start(*arguments, env=env).wait()

    def start(self, *arguments, env=None):
        return self.spawn([*COMMAND, *arguments], arguments[0] in ("run", "compare", "check", "soak"), env)

    def locust(self, locustfile, *arguments, env=None):
        """Started, not waited for."""
        command = [*LOCUST, "-f", ROOT / "locustfiles" / locustfile, *arguments]
        return self.spawn(command, "--worker" not in arguments, env)

    def plan(self, targets, gates, **keys):
        """Write a plan. A target may be a Sim, a URL or its keys."""
        targets = {
            k: each if isinstance(each, dict) else {"url": getattr(each, "url", each)} for k, each in targets.items()
        }
        path = self.cwd / f"plan-{next(self._numbers)}.yaml"
        path.write_text(yaml.safe_dump({"targets": targets, "gates": gates, **keys}, sort_keys=False))
        return path

    def spawn(self, command, out=False, env=None):
        folder = self.cwd / f"run-{next(self._numbers)}"
        if out and "--out" not in command:
            command = [*command, "--out", folder]
        self.started.append(Started(command, folder, self.cwd, env))
        return self.started[-1]


@pytest.fixture
def cli(tmp_path):
    runner = Cli(tmp_path)
    yield runner
    for each in runner.started:
        if each.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(each.process.pid, signal.SIGKILL)
            each.process.wait()
