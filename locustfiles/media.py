"""Does every image reach the model? locust -f locustfiles/media.py --headless -H URL [--concurrency N] [--images N]"""

from argparse import ArgumentParser
from typing import Any

from locust import events

from metrale_load.recipes.media import media_plan
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]


def _add_options(parser: ArgumentParser) -> None:
    add: Any = parser.add_argument
    add("--concurrency", type=int, help="Requests in flight at once; default 8", include_in_web_ui=False)
    add("--images", type=int, help="Distinct images among them; default 16 or more", include_in_web_ui=False)


events.init_command_line_parser.add_listener(_add_options)
install(lambda options: media_plan(hosted(options), options.concurrency, options.images))
