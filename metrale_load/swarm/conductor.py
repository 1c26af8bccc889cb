"""The master's greenlet: drives the gates, then scores the folder, however the run ends."""

import logging
import secrets
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import gevent
import msgspec
from gevent.event import Event
from gevent.threadpool import ThreadPool
from locust.runners import Runner

from metrale_load import __version__, gates, report
from metrale_load.errors import Halt
from metrale_load.live import Live
from metrale_load.plan import Plan
from metrale_load.report.progress import Progress
from metrale_load.run import Run
from metrale_load.store.schema import Header
from metrale_load.store.writer import Writer
from metrale_load.swarm.dealer import Dealer
from metrale_load.swarm.roster import Roster
from scoring.history import INTERRUPTED, Ending
from scoring.verdict import EXIT_CODES, Outcome, Status

_COMMIT_EVERY = 0.25


class Conductor:
    def __init__(self, runner: Runner, plan: Plan, folder: Path, live: Live) -> None:
        self.finished = Event()
        self.exit_code = EXIT_CODES[Status.UNPROVEN]
        self.roster = Roster(runner, live, self.halt)
        self.publishers: list[Callable[[Outcome], None]] = []
        self._plan, self._folder, self._live = plan, folder, live
        started = datetime.now(UTC).isoformat(timespec="seconds")
        header = Header(_without_secrets(plan), secrets.token_hex(8), started, __version__)
        self._store = Writer(folder, header)
        self._disk = ThreadPool(1)  # SQLite would stall the event loop, and with it every timing
        self._run = Run(
            plan, header.nonce, folder, self._store, live, lambda job: Dealer(job, self.roster, live).play()
        )
        self._unfinished = list(plan.gates)
        self._driver: gevent.Greenlet[..., None] | None = None
        self._ending: Ending | None = None

    def start(self, wait_for_start: Callable[[], None]) -> None:
        self._driver = gevent.spawn(self._drive, wait_for_start)
        gevent.spawn(self._conduct)

    def interrupt(self, why: str) -> None:
        self.halt(Halt(INTERRUPTED, f"The run was interrupted: {why}."))

    def halt(self, halt: Halt) -> None:
        """Stop driving. Only the first reason counts."""
        if self._ending is None:
            self._ending = Ending(halt.code, str(halt))
            if self._driver is not None:
                self._driver.kill(block=False)

    def _drive(self, wait_for_start: Callable[[], None]) -> None:
        try:
            wait_for_start()
            while self._unfinished:
                gates.drive(self._run, self._unfinished[0])
                self._store.ending(self._unfinished.pop(0), Ending())
        except Halt as halt:
            self._ending = self._ending or Ending(halt.code, str(halt))
        except Exception as error:
            logging.exception("The run failed")
            reason = f"The run stopped on a bug in metrale-load ({error!r}). logs/locust.log has the traceback."
            self._ending = self._ending or Ending(INTERRUPTED, reason)

    def _conduct(self) -> None:
        try:
            with Progress(self._live) as progress:
                while self._driver is not None and not self._driver.dead:
                    self._driver.join(_COMMIT_EVERY)
                    self._commit()
                    progress.update()
                    if self._plan.deadline and self._live.now() > self._plan.deadline:
                        self.interrupt(f"it passed its deadline of {self._plan.deadline:g} s")
            self._close()
            outcome = self._disk.apply(report.conclude, (self._folder,))
            self.exit_code = EXIT_CODES[outcome.status]
            for publish in self.publishers:
                publish(outcome)
        finally:
            self._run.release()
            self.finished.set()

    def _commit(self) -> None:
        def attempt() -> sqlite3.Error | None:
            try:
                self._store.commit()
            except sqlite3.Error as error:
                return error
            return None

        if error := self._disk.apply(attempt):
            self._store.release_reserve()
            self.interrupt(f"{self._folder} cannot be written to ({error}). Free some space or choose another --out")

    def _close(self) -> None:
        self._live.heading, self._live.activity = None, "scoring"
        self._store.release_reserve()
        for place, gate in enumerate(self._unfinished):
            ending = self._ending or Ending(INTERRUPTED, "The run was interrupted.")
            if place and ending.code != INTERRUPTED:
                ending = Ending(ending.code, f"Not run, since the run stopped in {self._unfinished[0]}.")
            self._store.ending(gate, ending)
        self._commit()
        self._run.release()
        self._disk.apply(self._store.close)


def _without_secrets(plan: Plan) -> dict[str, Any]:
    """Commands go too: nothing reads them again, and they often set a token."""
    stored: dict[str, Any] = msgspec.to_builtins(plan)
    for target in stored["targets"].values():
        target["headers"] = dict.fromkeys(target["headers"], "[redacted]")
        target |= {key: "[redacted]" for key in ("serve", "stop") if target[key]}
    return stored
