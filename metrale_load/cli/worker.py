import os
from typing import Annotated

from typer import Option


def worker(
    master: Annotated[str, Option(metavar="HOST[:PORT]", help="The master's --listen address.")],
    allow_env: Annotated[
        list[str] | None, Option(metavar="NAME", help="A variable that the plan may name for a key. Repeatable.")
    ] = None,
    processes: Annotated[int | None, Option(min=1, max=256, help="Start this many workers, one for each core.")] = None,
) -> None:
    """Send requests for a master on another box, until its run ends."""
    from metrale_load.addresses import MASTER_PORT, check_exposure, host_and_port
    from metrale_load.cli.launch import locust_command, locust_environment

    host, port = host_and_port(master, MASTER_PORT)
    check_exposure(host, os.environ)
    arguments = [f"--allow-env={name}" for name in allow_env or ()] + [f"--processes={processes}"] * bool(processes)
    command = locust_command("--worker", f"--master-host={host}", f"--master-port={port}", *arguments)
    os.execve(command[0], command, locust_environment())
