"""The dashboard, the alerts and the compose files, against a real Prometheus and Pushgateway."""

import json
import math
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import requests
import yaml

from tests.charts.programs import CHART, CHARTS, await_ready, debian
from tests.harness import free_port, wait_until
from tests.scraped import Scraped

DASHBOARD = json.loads((CHART / "files" / "dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if "targets" in panel}
ALERTS = yaml.safe_load((CHART / "files" / "alerts.yaml").read_text())["groups"][0]["rules"]
ALERT_TESTS = Path(__file__).with_name("alerts.test.yaml")


def promtool(*arguments, text=None):
    done = subprocess.run([debian("promtool"), *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Prometheus:
    """On the compose file's configuration, with a port of the test's own and a quicker pace."""

    def __init__(self, cli, target):
        self.url, self.target = f"http://127.0.0.1:{free_port()}", target
        path = shutil.copytree(CHARTS, cli.cwd / "charts") / "compose" / "prometheus.yaml"
        config = yaml.safe_load(path.read_text().replace("127.0.0.1:9646", target))
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        path.write_text(yaml.safe_dump(config))
        listen, storage = self.url.removeprefix("http://"), cli.cwd / "tsdb"
        flags = [f"--config.file={path}", f"--web.listen-address={listen}", f"--storage.tsdb.path={storage}"]
        await_ready(cli.spawn([debian("prometheus"), *flags]), f"{self.url}/-/ready")
        wait_until(lambda: self.values("up"), "Prometheus to begin scraping")

    def get(self, path, **parameters):
        reply = requests.get(f"{self.url}/api/v1/{path}", parameters, timeout=30)
        assert reply.ok, (parameters, reply.text)
        return reply.json()["data"]

    def fill(self, query):
        """What Grafana does with its variables."""
        variables = {"$run": self.target, "$server": ".+", "$__rate_interval": "4s", "$__range": "30m"}
        return re.sub(r"\$\w+", lambda name: variables[name[0]], query)

    def values(self, query, since=None):
        """The numbers that a query gives: now, or at every step since then."""
        if since is None:
            points = [each["value"] for each in self.get("query", query=self.fill(query))["result"]]
        else:
            found = self.get("query_range", query=self.fill(query), start=since, end=time.time(), step=0.25)
            points = [point for each in found["result"] for point in each["values"]]
        return [float(value) for _, value in points if math.isfinite(float(value))]


@pytest.mark.real
def test_every_query_of_the_dashboard_has_data_from_a_scraped_soak(cli, sim):
    target, began = f"127.0.0.1:{free_port()}", time.time()
    server = sim("--ttft", "0.1", "--tpot", "0.01", "--fault", "http-500:0.2", "--fault", "leak-text:0.5")
    prometheus = Prometheus(cli, target)
    options = ["--duration", "5s", "--concurrency", "8", "--max-tokens", "24", "--canaries", "0.3"]
    soak = cli.start("soak", server.url, *options, "--metrics", target)
    await_ready(soak, f"http://{target}/metrics")
    wait_until(lambda: prometheus.values("sum(metrale_load_in_flight) > 0"), "the load")
    promtool("check", "metrics", text=requests.get(f"http://{target}/metrics", timeout=30).text)
    done = soak.wait()
    assert done.code == 1, done.output
    promtool("check", "metrics", text=(done.folder / "metrics.prom").read_text())
    wait_until(lambda: prometheus.values("up == 0"), "the run's series to go stale")

    shown = {}
    for title, panel in PANELS.items():
        for query in panel["targets"]:
            values = prometheus.values(query["expr"], None if query.get("instant") else began)
            assert bool(values) == ("$server" not in query["expr"]), (title, query["expr"])
            shown[title, query["legendFormat"]] = values
    [verdict] = prometheus.get("query", query=prometheus.fill(PANELS["Verdict"]["targets"][0]["expr"]))["result"]
    assert verdict["metric"] == {"status": "fail"}
    assert shown["Requests", "Requests"] == [server.stats()["requests"]]
    assert (
        shown["Leaks", "Leaks"][0] + shown["Wrong replies", "Wrong replies"][0]
        == done.gate()["metrics"]["wrong_replies"]
    )
    assert shown["Errors", "Errors"][0] >= done.gate()["metrics"]["errors"] > 0
    assert 0 < max(shown["In flight", "in flight"]) <= max(shown["In flight", "planned"]) == 8
    assert min(shown["TTFT", "p50"]) >= 0.075  # the simulator's pace, less one bucket

    series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", DASHBOARD["templating"]["list"][1]["query"]).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": series}) == [target]
    assert prometheus.values('ALERTS{alertname="MetraleLoadLeak", alertstate="firing"}') == [1]
    names = set(prometheus.get("label/__name__/values"))
    assert set(re.findall(r"metrale_load_\w+", " ".join(rule["expr"] for rule in ALERTS))) <= names
    assert [rule["health"] for rule in prometheus.get("rules")["groups"][0]["rules"]] == ["ok"] * len(ALERTS)


@pytest.mark.real
def test_a_pushgateway_holds_the_verdict_of_the_last_run_alone(cli, healthy):
    address = f"127.0.0.1:{free_port()}"
    gateway = cli.spawn([debian("prometheus-pushgateway"), f"--web.listen-address={address}", "--persistence.file="])
    await_ready(gateway, f"http://{address}/-/ready")
    requests.put(f"http://{address}/metrics/job/metrale-load", "from_an_earlier_run 1\n", timeout=30).raise_for_status()
    done = cli("soak", healthy.url, "--duration", "1s", "--concurrency", "2", "--metrics", "off", "--push", address)
    pushed = Scraped(requests.get(f"http://{address}/metrics", timeout=30).text)
    assert pushed.total("verdict", status=done.verdict["status"], job="metrale-load") == 1
    written = Scraped((done.folder / "metrics.prom").read_text()).values
    group = {("job", "metrale-load"), ("instance", "")}
    assert written.items() <= {(name, labels - group): value for (name, labels), value in pushed.values.items()}.items()
    assert "from_an_earlier_run" not in pushed.text


@pytest.mark.real
def test_promtool_fires_every_alert():
    promtool("check", "config", CHARTS / "compose" / "prometheus.yaml")
    promtool("test", "rules", ALERT_TESTS)
    checks = [check for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == {rule["alert"] for rule in ALERTS}


def test_no_two_panels_share_an_id_or_a_place():
    panels = DASHBOARD["panels"]
    boxes = [panel["gridPos"] for panel in panels]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert len({panel["id"] for panel in panels}) == len(panels)
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) < 24


def test_the_compose_file_mounts_files_that_exist_and_listens_on_loopback():
    folder = CHARTS / "compose"
    prometheus, grafana = yaml.safe_load((folder / "compose.yaml").read_text())["services"].values()
    mounts = [each.split(":") for each in prometheus["volumes"] + grafana["volumes"] if each.startswith(".")]
    assert [source for source, _, _ in mounts if not (folder / source).exists()] == []
    [source] = yaml.safe_load((folder / "datasource.yaml").read_text())["datasources"]
    assert source["url"] == "http://127.0.0.1:9090"
    assert "--web.listen-address=127.0.0.1:9090" in prometheus["command"]
    assert grafana["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
