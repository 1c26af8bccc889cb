"""Check one server: locust -f locustfiles/check.py --headless -H URL [--require media,replay,tools]"""

from metrale_load.recipes.check import check_plan
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]
install(
    lambda options: check_plan(hosted(options), require=options.require),
    {"--require": {"action": "append", "help": "What may not be skipped"}},
)
