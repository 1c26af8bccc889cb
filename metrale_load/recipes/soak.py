"""The plan of a soak: one long stage against one server."""

from typing import Any

from metrale_load.errors import InputError
from metrale_load.plan import Plan, build

_DURATION = "10m"
_CONCURRENCY = 16


def soak_plan(
    target: dict[str, Any],
    duration: str | None,
    concurrency: str | None,
    rate: str | None,
    gate: dict[str, Any],
    **keys: Any,
) -> Plan:
    """`target`, `gate` and `keys` are plan keys, None where they were not given."""
    if concurrency is not None and rate is not None:
        raise InputError("Use --concurrency for a closed loop or --rate for an open one, not both.")
    load = {"rate": rate} if rate is not None else {"concurrency": _CONCURRENCY if concurrency is None else concurrency}
    stage = {**load, "duration": _DURATION if duration is None else duration}
    return build(targets={"server": target}, gates={"load": {"stages": [stage], **gate}}, **keys)
