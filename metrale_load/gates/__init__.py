"""What to send: one module a gate, named in `scoring.gates.GATES`.

A module has `drive(run, config)`. It may have `prepare(plan, config)`, which raises InputError before anything is sent.
"""

import os
import ssl
from importlib import import_module
from typing import TYPE_CHECKING

from metrale_load.client.endpoint import proxy_for
from metrale_load.errors import InputError
from metrale_load.plan import Plan

if TYPE_CHECKING:
    from metrale_load.run import Run


def drive(run: "Run", gate: str) -> None:
    run.begin(gate)
    import_module(f"{__name__}.{gate}").drive(run, run.plan.gates[gate])


def prepare(plan: Plan) -> None:
    """Check all that the plan needs from outside itself: keys, certificates, proxies, datasets."""
    for name, target in plan.targets.items():
        if target.skip:
            continue
        try:
            if target.ca_file:
                ssl.create_default_context(cafile=target.ca_file)
        except OSError as error:
            raise InputError(
                f"targets.{name}.ca_file: cannot read certificates from {target.ca_file}: {error}"
            ) from None
        target.endpoint(plan.timeout).resolve_headers(os.environ)
        proxy_for(target.url)
    for gate, config in plan.gates.items():
        if (name := getattr(config, "target", "")) and not plan.targets[name].url:
            raise InputError(f"gates.{gate}.target: {name} has no url")
        if check := getattr(import_module(f"{__name__}.{gate}"), "prepare", None):
            check(plan, config)
