"""Soak one server: locust -f locustfiles/soak.py --headless -H URL --duration 8h --concurrency 64"""

from metrale_load.recipes.soak import soak_plan
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]
install(
    lambda given: soak_plan(
        hosted(given), given.duration, given.concurrency, given.rate, {"max_tokens": given.max_tokens}
    ),
    {
        "--duration": {"help": "How long to soak, such as 90s or 8h; default 10m"},
        "--concurrency": {"help": "Requests in flight; default 16"},
        "--rate": {"help": "Instead of --concurrency: requests a second, answered or not"},
        "--max-tokens": {"help": "The token budget of a reply; default 256"},
    },
)
