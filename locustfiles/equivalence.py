"""Does load alone change a server's answers? locust -f locustfiles/equivalence.py --headless -H URL [--tolerant]"""

from argparse import ArgumentParser, Namespace

from locust import events

from metrale_load.plan import Plan
from metrale_load.recipes.compare import against_itself
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]


def _add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--tolerant", action="store_true", help="Allow what the logprobs show to be rounding")


def _plan(options: Namespace) -> Plan:
    return against_itself(hosted(options), {"compare": "tolerant" if options.tolerant else None})


events.init_command_line_parser.add_listener(_add_options)
install(_plan)
