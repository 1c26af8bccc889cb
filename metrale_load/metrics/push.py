"""Sends the verdict to a Pushgateway."""

from urllib.parse import urlsplit

import gevent
import requests
from prometheus_client import generate_latest

from metrale_load.client.endpoint import proxy_for
from metrale_load.errors import InputError, root_cause
from metrale_load.report.progress import notice
from metrale_load.report.prometheus import CONTENT_TYPE, VerdictCollector
from scoring.verdict import Outcome

_PATIENCE = 15


def group_url(gateway: str) -> str:
    """A bare gateway gets our job's name. An address that names its own group is kept."""
    url = gateway.rstrip("/") if "://" in gateway else f"http://{gateway.rstrip('/')}"
    if "@" in url.partition("://")[2].partition("/")[0]:  # Locust shows its options to every worker and in its web UI
        raise InputError("--push takes no user or password. Put them in ~/.netrc.")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or not url.isprintable() or " " in url:
        raise InputError(f"--push: {gateway!r} is not an address such as http://127.0.0.1:9091.")
    proxy_for(url)  # a proxy that cannot be used is told before the run, not after it
    return url if "/metrics/job" in parts.path else f"{url.removesuffix('/metrics')}/metrics/job/metrale-load"


def push(url: str, outcome: Outcome) -> None:
    """PUT replaces the whole group, so that no gate of an earlier run stays behind."""
    try:
        with gevent.Timeout(_PATIENCE, TimeoutError(f"no answer in {_PATIENCE} s")):
            reply = requests.put(
                url,
                generate_latest(VerdictCollector(outcome)),
                headers={"Content-Type": CONTENT_TYPE},
                proxies={urlsplit(url).scheme: proxy_for(url), "all": ""},
                allow_redirects=False,
            )
        trouble = "" if reply.status_code // 100 == 2 else f"HTTP {reply.status_code} {reply.text[:200].strip()}"
    except (OSError, ValueError) as error:
        trouble = root_cause(error)
    if trouble:
        notice(f"Warning: cannot push to {url}: {trouble}. The verdict stands, and metrics.prom has the same figures.")
