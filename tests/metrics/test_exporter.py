import socket

import pytest
import requests

from metrale_load.errors import InputError
from metrale_load.live import Live
from metrale_load.metrics import exporter
from metrale_load.metrics.exporter import Exporter, exporter_at
from scoring.verdict import Outcome, Status, Verdict
from tests.harness import free_port, wait_until
from tests.scraped import Scraped

PROMETHEUS = {"HTTP_X_PROMETHEUS_SCRAPE_TIMEOUT_SECONDS": "5"}
FAILED = Outcome({"load": Verdict(Status.FAIL, "leak", "")})


class Clocked(Live):
    time = 0.0

    def now(self):
        return self.time


def visit(served, **request):
    return Scraped(b"".join(served.answer({"PATH_INFO": "/metrics", **request}, lambda *_: None)).decode())


@pytest.mark.parametrize(
    ("times", "headers", "end", "wait"),
    [
        ([], {}, 10, 0),
        ([9], {}, 10, 0),  # one look by hand
        ([9], PROMETHEUS, 10, 64),
        ([4, 9], PROMETHEUS, 10, 10),
        ([4, 9], PROMETHEUS, 500, 0),  # it has stopped coming
        ([0, 3600], {}, 3600, 65),
    ],
)
def test_a_scraper_is_awaited_for_two_of_its_intervals_at_most(times, headers, end, wait):
    live = Clocked()
    served = Exporter(live, ["load"])
    for live.time in times:
        visit(served, **headers)
    live.time = end
    assert served.wait_left() == wait


def test_the_master_stays_until_each_scraper_has_had_the_verdict(monkeypatch, capsys):
    served, coming, seen = Exporter(Clocked(), ["load"]), ["127.0.0.2", "127.0.0.3"], []
    for address in coming:
        assert visit(served, REMOTE_ADDR=address, **PROMETHEUS).total("verdict") == 0
    monkeypatch.setattr(exporter.gevent, "sleep", lambda _: seen.append(visit(served, REMOTE_ADDR=coming.pop())))
    served.publish(FAILED)
    assert [each.total("verdict", status="fail") for each in seen] == [1, 1]
    assert "Waiting up to 65 s" in capsys.readouterr().out


def test_a_busy_default_address_is_only_a_warning(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        monkeypatch.setattr(exporter, "_USUAL", address)
        assert exporter_at("auto", Live(), []) is None
        assert "no live metrics" in capsys.readouterr().out
        with pytest.raises(InputError, match="in use"):
            exporter_at(address, Live(), [])


@pytest.mark.parametrize("address", ["grafana", "0", "70000", "127.0.0.1:"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(InputError, match="not an address"):
        exporter_at(address, Live(), [])


def test_a_busy_address_exits_2_with_nothing_sent_and_no_folder(cli, sim):
    server = sim()
    done = cli("compare", server.url, server.url, "--metrics", server.url.removeprefix("http://"))
    assert (done.code, done.folder.exists(), server.stats()["requests"]) == (2, False, 0)
    assert "Choose another --metrics" in done.output


def test_the_last_scrape_has_the_verdict_and_every_request_of_any_gate(cli, sim):
    server, port = sim("--ttft", "0.05"), free_port()
    plan = cli.plan({"sync": server, "async": server}, {"equivalence": {"samples": 4, "concurrency": [4]}})
    run = cli.locust("plan.py", "--headless", "--plan", plan, "--metrics", port)

    def scrape():
        try:
            headers = {"X-Prometheus-Scrape-Timeout-Seconds": "5"}
            return Scraped(requests.get(f"http://127.0.0.1:{port}/metrics", headers=headers, timeout=30).text)
        except requests.ConnectionError:
            return None

    last = wait_until(scrape, "the metrics")
    if not last.total("verdict"):
        wait_until(lambda: "for the verdict to be scraped" in run.output, "the run's end")
        last = scrape()
    assert (run.wait().code, last.total("verdict", status="pass")) == (0, 1)
    assert last.total("gate_verdict", gate="equivalence", status="pass") == 1
    assert last.total("requests_total", gate="equivalence") == server.stats()["requests"]
