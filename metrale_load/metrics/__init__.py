"""What the master tells Prometheus: --metrics while the run goes, and --push when it ends."""

from collections.abc import Callable
from functools import partial

from metrale_load.live import Live
from metrale_load.metrics.exporter import exporter_at
from metrale_load.metrics.push import group_url, push
from scoring.verdict import Outcome


def start(live: Live, gates: list[str], address: str | None, gateway: str | None) -> list[Callable[[Outcome], None]]:
    """Check both options and begin to serve. Returns what must be called with the outcome."""
    publishers: list[Callable[[Outcome], None]] = [partial(push, group_url(gateway))] if gateway else []
    if exporter := exporter_at(address, live, gates):
        publishers.append(exporter.publish)
    return publishers
