"""Check one server: locust -f locustfiles/check.py --headless -H URL [--require media,replay,tools]"""

from typing import Any

from locust import events

from metrale_load.recipes.check import check_plan
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]


def add_options(parser: Any) -> None:
    parser.add_argument("--require", action="append", help="What may not be skipped", include_in_web_ui=False)


events.init_command_line_parser.add_listener(add_options)
install(lambda options: check_plan(hosted(options), require=options.require))
