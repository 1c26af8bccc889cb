"""Does every image reach the model? locust -f locustfiles/media.py --headless -H URL [--concurrency N] [--images N]"""

from metrale_load.recipes.media import media_plan
from metrale_load.swarm.hooks import Asker, hosted, install

__all__ = ["Asker"]
install(
    lambda options: media_plan(hosted(options), options.concurrency, options.images),
    {
        "--concurrency": {"type": int, "help": "Requests in flight at once; default 8"},
        "--images": {"type": int, "help": "Distinct images among them; default 16 or more"},
    },
)
