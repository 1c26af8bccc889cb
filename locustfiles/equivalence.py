"""Does load alone change a server's answers? locust -f locustfiles/equivalence.py --headless -H URL [--tolerant]"""

from metrale_load.recipes.compare import against_itself
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]
install(
    lambda options: against_itself(hosted(options), {"compare": "tolerant" if options.tolerant else None}),
    {"--tolerant": {"action": "store_true", "help": "Allow what the logprobs show to be rounding"}},
)
