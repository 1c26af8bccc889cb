"""The outside programs that these tests start, all on loopback."""

import shutil

import requests

from tests.harness import ROOT, TOOLS, need, wait_until

CHARTS = ROOT / "charts"
CHART = CHARTS / "metrale-load"


def debian(program):
    return need(shutil.which(program), f"apt-get install prometheus prometheus-pushgateway, for {program}")


def kubernetes(program):
    return need(TOOLS / "kubernetes" / "bin" / program, "tools/install kubernetes")


def await_ready(started, url, **how):
    def ready():
        assert started.process.poll() is None, started.output
        try:
            return requests.get(url, timeout=30, **how).ok
        except requests.ConnectionError:
            return False

    wait_until(ready, url)
