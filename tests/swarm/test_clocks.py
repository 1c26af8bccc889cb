"""No figure depends on two boxes' clocks agreeing."""

from metrale_load.store.reader import open_run
from tests.harness import free_port

SKEWED = """
import time
from metrale_load.swarm import shift, worker
from metrale_load.client import connection
from metrale_load.swarm.locustfile import Asker
wall = time.time
time.time = lambda: wall() - 86400
for module in (shift, worker, connection):
    module.monotonic = lambda: time.monotonic() + 500_000
"""


def test_a_worker_whose_clocks_are_days_off_measures_the_same(cli, sim):
    (cli.cwd / "skewed.py").write_text(SKEWED)
    server, port = sim("--ttft", 0.1), free_port()
    plan = cli.plan({"t": server}, {"load": {"stages": [{"rate": 20, "requests": 20}], "canaries": 0, "max_tokens": 4}})
    master = cli.start("run", plan, "--listen", f"127.0.0.1:{port}", "--expect-workers", 2)
    cli.locust(cli.cwd / "skewed.py", "--worker", "--master-port", port)
    cli.start("worker", "--master", f"127.0.0.1:{port}")
    with open_run(master.wait().folder) as run:
        [stage] = [leg for leg in run.history("load").legs if leg.heading.pace.rate]
        rows = list(stage.figures)
    assert (len(rows), {row.worker for row in rows}) == (20, {0, 1})
    assert all(0.1 <= row.ttft < 60 and 0 <= row.start - stage.heading.start < 1.2 for row in rows)
