"""The plan that runs the media gate against one server."""

from typing import Any

from metrale_load.plan import Plan, build


def media_plan(target: dict[str, Any], concurrency: int | None = None, images: int | None = None) -> Plan:
    return build(targets={"server": target}, gates={"media": {"concurrency": concurrency, "images": images}})
