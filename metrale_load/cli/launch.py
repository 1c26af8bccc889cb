"""Runs a plan in a Locust child process, and sees to it that the folder ends up scored."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from metrale_load.cli.options import Launch
from metrale_load.cli.topology import topology
from metrale_load.errors import InputError
from metrale_load.plan import Plan, dump
from metrale_load.store import schema
from metrale_load.store.folder import new_folder, refuse_earlier_run
from scoring.verdict import EXIT_CODES, Status


def locust_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "metrale_load.swarm", *arguments]


def locust_environment() -> dict[str, str]:
    """Ours, without the settings of whatever else is run with Locust here."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LOCUST_")}


def launch(plan: Plan, how: Launch) -> int:
    environment = locust_environment()
    arguments = topology(plan, how, environment)
    folder = how.out or new_folder()
    refuse_earlier_run(folder)
    log_path = folder / "logs" / "locust.log"
    made = [each for each in (log_path.parent, folder) if not each.exists() or not how.out]
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        log = log_path.open("xb")  # which claims the folder against a run that starts at the same moment
    except OSError as error:
        raise InputError(f"Cannot start a run in {folder}: {error.strerror}") from None
    arguments += [f"--{name}={value}" for name, value in (("metrics", how.metrics), ("push", how.push)) if value]
    with log:
        child = subprocess.Popen(
            locust_command("--headless", "--only-summary", "--plan=-", f"--out={folder}", *arguments),
            stdin=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,
            bufsize=0,
        )
    _supervise(child, json.dumps(dump(plan)).encode() + b"\n")
    said = log_path.read_text(encoding="utf-8", errors="replace")
    refused = child.returncode == 2 and InputError.PREFIX in said
    if (folder / schema.FILE).exists() and not refused:
        return _exit_code(folder)
    log_path.unlink()
    for each in made:
        with suppress(OSError):
            each.rmdir()
    if refused:
        raise InputError(said.partition(InputError.PREFIX)[2].splitlines()[0])
    print(f"Locust ended before the run began:\n{said}", file=sys.stderr)
    return EXIT_CODES[Status.UNPROVEN]


def _supervise(child: "subprocess.Popen[bytes]", plan: bytes) -> None:
    """Closing the child's input interrupts it, which our death does too. A third signal kills it."""
    assert child.stdin
    tie, signals = child.stdin, []

    def interrupt(number: int, _frame: object) -> None:
        signals.append(number)
        tie.close()
        if len(signals) > 2:
            child.kill()

    watched = [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)]
    earlier = {number: signal.signal(number, interrupt) for number in watched}
    with suppress(OSError, ValueError):
        while plan:
            plan = plan[tie.write(plan) :]
    child.wait()
    tie.close()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)  # local workers, had the master been killed
    for number, handler in earlier.items():
        signal.signal(number, handler)


def _exit_code(folder: Path) -> int:
    """From the verdict and never from Locust, whose own failures exit with 1 as well."""
    try:
        return EXIT_CODES[Status(json.loads((folder / "verdict.json").read_bytes())["status"])]
    except OSError:
        from metrale_load.report import conclude

        return EXIT_CODES[conclude(folder).status]
