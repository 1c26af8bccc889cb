"""Makes every way in which Locust can start or end a start or an end of the run."""

import json
import logging
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gevent
from gevent.event import Event
from gevent.socket import wait_read
from locust.env import Environment
from locust.runners import MasterRunner

from metrale_load import gates, metrics
from metrale_load.errors import Halt
from metrale_load.live import Live
from metrale_load.plan import Plan, parse
from metrale_load.store.folder import new_folder
from metrale_load.swarm.conductor import Conductor

WORKER_PATIENCE = 300  # seconds, unless --expect-workers-max-wait says otherwise
_START_PATIENCE = 60


def plan_from_launcher() -> Plan:
    """The command sends the plan down our standard input, and holds that pipe open for as long as it lives."""
    return parse(json.loads(sys.stdin.readline()))


def begin(environment: Environment, plan: Plan) -> Callable[[], None]:
    """Start the run. Returns what the `init` event must call last."""
    runner, options, events = environment.runner, environment.parsed_options, environment.events
    assert runner and options
    gates.prepare(plan)
    live = Live()
    publishers = metrics.start(live, list(plan.gates), options.metrics, options.push)
    folder = Path(options.out) if options.out else new_folder()
    conductor = Conductor(runner, plan, folder, live)
    conductor.publishers += publishers
    launched = options.plan == "-"
    if not launched:
        _log_to(folder / "logs" / "locust.log")
    gathered, started = Event(), Event()
    headless = bool(options.headless)
    expected = options.expect_workers if isinstance(runner, MasterRunner) else 1
    patience = options.expect_workers_max_wait or WORKER_PATIENCE
    options.num_users, options.expect_workers_max_wait = 0, 0  # the plan sets the load, and we do the waiting

    def wait_for_start() -> None:
        if not headless:
            live.activity = "waiting for Start in Locust's web UI"
            started.wait()
        live.activity = f"waiting for {expected} workers"
        conductor.roster.gather(expected, patience)
        options.expect_workers = 1
        gathered.set()
        # Locust clears its statistics as it starts, so no request may go before that.
        if not started.wait(_START_PATIENCE):
            raise Halt("no-workers", "The workers left before the run began.")

    def stop(why: str) -> None:
        conductor.interrupt(why)
        conductor.finished.wait()
        environment.process_exit_code = conductor.exit_code

    def quit_when_finished() -> None:
        conductor.finished.wait()
        environment.process_exit_code = conductor.exit_code
        quit_now, runner.quit = runner.quit, lambda: None  # type: ignore[method-assign]  # each call waits 0.5 s
        quit_now()
        if environment.web_ui:
            environment.web_ui.stop()

    def wait_for_workers() -> None:
        """Locust's own wait polls once a second, and never ends."""
        if headless and isinstance(runner, MasterRunner):
            either: list[Any] = [gathered, quitter]
            gevent.wait(either, count=1)
            if not gathered.is_set():
                sys.exit(conductor.exit_code)

    events.spawning_complete.add_listener(lambda **_: started.set())
    events.test_stopping.add_listener(lambda **_: stop("Locust stopped, at --run-time, by hand or for lack of workers"))
    events.quitting.add_listener(lambda **_: stop("it was told to end"))
    _interrupt_on_signals(conductor)
    if launched:
        gevent.spawn(wait_read, 0).link(lambda _: conductor.interrupt("the command was told to end"))
    conductor.start(wait_for_start)
    quitter = gevent.spawn(quit_when_finished)
    return wait_for_workers


def _interrupt_on_signals(conductor: Conductor) -> None:
    loop = gevent.get_hub().loop

    def handle(number: int, _frame: object) -> None:
        loop.run_callback_threadsafe(conductor.interrupt, f"it got {signal.Signals(number).name}")

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
            signal.signal(number, handle)


def _log_to(path: Path) -> None:
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("[%(asctime)s] %(levelname)s/%(name)s: %(message)s"))
    for name in ("", "locust", "locust.stats_logger"):
        logging.getLogger(name).addHandler(handler)
