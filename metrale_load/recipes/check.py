"""The plan of `check`: every gate that needs only one server, each skipping what that server cannot do."""

from typing import Any

from metrale_load.plan import Plan, build

_REPLAY_ROUNDS = 6


def check_plan(
    target: dict[str, Any],
    concurrency: int | None = None,
    requests: int | None = None,
    require: list[str] | None = None,
    **keys: Any,
) -> Plan:
    """`target` and `keys` are plan keys, None where they were not given."""
    usual = max(448, 2 * (concurrency or 0))
    gates = {
        "isolation": {"concurrency": concurrency, "requests": usual if requests is None else requests},
        "parity": {},
        "replay": {"rounds": _REPLAY_ROUNDS},
        "media": {},
    }
    required = [name.strip() for names in require or () for name in names.split(",") if name.strip()]
    return build(targets={"server": target}, gates=gates, skippable=True, require=required, **keys)
