"""Soak one server: locust -f locustfiles/soak.py --headless -H URL --duration 8h --concurrency 64"""

from argparse import ArgumentParser, Namespace
from typing import Any

from locust import events

from metrale_load.plan import Plan
from metrale_load.recipes.soak import soak_plan
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]


def add_options(parser: ArgumentParser) -> None:
    add: Any = parser.add_argument
    for name, text in {
        "--duration": "How long to soak, such as 90s or 8h; default 10m",
        "--concurrency": "Requests in flight; default 16",
        "--rate": "Instead of --concurrency: requests a second, answered or not",
        "--max-tokens": "The token budget of a reply; default 256",
    }.items():
        add(name, help=text, include_in_web_ui=False)


def recipe(options: Namespace) -> Plan:
    gate = {"max_tokens": options.max_tokens}
    return soak_plan(hosted(options), options.duration, options.concurrency, options.rate, gate)


events.init_command_line_parser.add_listener(add_options)
install(recipe)
