"""Which processes a run has, as Locust's arguments."""

import math
import os
import secrets
import socket

from metrale_load.addresses import MASTER_PORT, TOKEN, check_exposure, host_and_port
from metrale_load.cli.options import Launch
from metrale_load.errors import InputError
from metrale_load.plan import Plan

_STREAMS_PER_WORKER = 1000
_RATE_PER_WORKER = 200


def topology(plan: Plan, how: Launch, environment: dict[str, str]) -> list[str]:
    if how.expect_workers:
        if how.workers:
            raise InputError("Use --workers for this box or --expect-workers for others, not both.")
        host, port = host_and_port(how.listen or "127.0.0.1", MASTER_PORT)
        check_exposure(host, environment)
        return [
            "--master",
            f"--master-bind-host={host}",
            f"--master-bind-port={port}",
            f"--expect-workers={how.expect_workers}",
            f"--expect-workers-max-wait={how.worker_wait or 0}",
        ]
    if how.listen:
        raise InputError("--listen needs --expect-workers.")
    workers = how.workers or _workers_needed(plan)
    if not workers:
        return []
    environment[TOKEN] = secrets.token_hex(32)  # other users of this box can reach loopback too
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    allowed = [f"--allow-env={name}" for name in plan.variables]
    return [f"--processes={workers}", f"--master-bind-port={port}", f"--master-port={port}", *allowed]


def _workers_needed(plan: Plan) -> int:
    """0 where one process will do."""
    stages = getattr(plan.gates.get("load"), "stages", [])
    loads = [(each.concurrency or 0) / _STREAMS_PER_WORKER + (each.rate or 0) / _RATE_PER_WORKER for each in stages]
    workers = min(math.ceil(max(loads, default=0)), (os.cpu_count() or 1) - 1)
    return workers if workers > 1 else 0
