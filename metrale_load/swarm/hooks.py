"""Ties a plan to Locust's life cycle. A locustfile calls `install` with a function from its options to a plan."""

import gc
import os
import resource
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import gevent
from locust import events, runners
from locust.env import Environment
from locust.runners import LocalRunner, WorkerRunner

from metrale_load.errors import InputError
from metrale_load.plan import Plan, load
from metrale_load.swarm import channel, master, messages
from metrale_load.swarm.users import Asker
from metrale_load.swarm.worker import Worker

__all__ = ["Asker", "hosted", "install", "planned"]

Recipe = Callable[[Namespace], Plan]
Option = dict[str, Any]
"""What argparse's `add_argument` takes."""

_OPTIONS: dict[str, Option] = {
    "--plan": {"help": "The plan to run (plan.py)"},
    "--out": {"help": "The run folder; default runs/<time>"},
    "--metrics": {"help": "Serve live Prometheus metrics on [HOST:]PORT"},
    "--push": {"help": "Send the final metrics to this Pushgateway"},
    "--model": {"help": "The model at -H; default: the only one that it lists"},
    "--api-key-env": {"help": "The variable that holds the key for -H"},
    "--allow-env": {"help": "A key variable that a worker may read", "action": "append", "default": []},
}


def install(recipe: Recipe, own: Mapping[str, Option] = {}) -> None:
    """`own` are the locustfile's own options."""
    channel.secure()
    gevent.spawn(_end_when_orphaned, os.getpid())
    runners.HEARTBEAT_LIVENESS = round(messages.WORKER_LOST * messages.BEAT)
    runners.CONNECT_RETRY_COUNT = 720  # five seconds each: a worker waits an hour for its master
    events.init_command_line_parser.add_listener(lambda parser: _add_options(parser, {**_OPTIONS, **own}))
    events.init.add_listener(lambda environment, **_: _init(environment, recipe))


def planned(options: Namespace) -> Plan:
    """The recipe that reads --plan."""
    if not options.plan:
        raise InputError("Name a plan with --plan.")
    return master.plan_from_launcher() if options.plan == "-" and not options.worker else load(Path(options.plan))


def hosted(options: Namespace) -> dict[str, Any]:
    """The target that -H names, as plan keys."""
    if not options.host:
        raise InputError("Name the server with -H URL.")
    return {"url": options.host, "model": options.model, "api_key_env": options.api_key_env}


def _add_options(parser: Any, options: Mapping[str, Option]) -> None:
    parser.set_defaults(master_bind_host="127.0.0.1", web_host="127.0.0.1")
    for name, option in options.items():
        parser.add_argument(name, **option, include_in_web_ui=False)


def _init(environment: Environment, recipe: Recipe) -> None:
    runner, options = environment.runner, environment.parsed_options
    assert runner and options
    _raise_open_file_limit()
    if isinstance(runner, WorkerRunner):
        allowed = [name for names in options.allow_env for name in names.split(",")]
        with suppress(InputError):  # a plan on the worker's own command line is its operator's leave too
            allowed += recipe(options).variables
        environment.process_exit_code = 0
        _start_worker(runner, allowed)
    else:
        environment.process_exit_code = 3  # Locust would exit 0 when it is interrupted
        try:
            plan = recipe(options)
            wait = master.begin(environment, plan)
        except InputError as error:
            print(error.line, file=sys.stderr)
            runner.quit()
            sys.exit(2)
        if isinstance(runner, LocalRunner):
            _start_worker(runner, plan.variables)
        wait()
    # Collections stall every stream's timing, and little here makes cycles.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    gc.enable()


def _start_worker(runner: LocalRunner | WorkerRunner, allowed: list[str]) -> None:
    worker = Worker(runner, allowed)

    def count_users(data: dict[str, Any], **_: object) -> None:
        data["user_classes_count"], data["user_count"] = {Asker.__name__: worker.users}, worker.users

    if isinstance(runner, WorkerRunner):
        events.report_to_master.add_listener(count_users)
        events.quitting.add_listener(lambda **_: worker.leave())
    else:
        LocalRunner.user_count = property(lambda _: worker.users)  # type: ignore[assignment,method-assign]


def _end_when_orphaned(parent: int) -> None:
    """`--processes` copies this greenlet into each worker that it forks."""
    while parent in (os.getpid(), os.getppid()):
        gevent.sleep(messages.BEAT)
    sys.exit(3)


def _raise_open_file_limit() -> None:
    """Each stream is a socket, and Locust stops at 10,000."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2**16 if hard < 0 else min(hard, 2**16)), hard))
