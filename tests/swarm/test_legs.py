"""A leg is the same leg however Locust is started."""

import csv

import psutil
import pytest
import requests

from metrale_load.store.reader import open_run
from tests.harness import free_port, wait_until

SMALL = {"samples": 8, "concurrency": [1, 4], "max_tokens": 8}
SENT = 2 + 8 * 2 * 3  # two preflights, then three legs at two concurrencies


def test_three_workers_give_the_server_exactly_the_planned_peak(cli, sim):
    servers = {f"c{n}": sim("--ttft", 0.3 if n == 16 else 0.05) for n in (1, 2, 16)}
    runs = {}
    for name, server in servers.items():
        gate = {"samples": {"c1": 4, "c2": 8, "c16": 48}[name], "concurrency": int(name[1:]), "max_tokens": 4}
        runs[name] = cli("run", cli.plan({"sync": server, "async": server}, {"equivalence": gate}), "--workers", 3)
    assert {name: server.stats()["peak"] for name, server in servers.items()} == {"c1": 1, "c2": 2, "c16": 16}
    assert [each.code for each in runs.values()] == [0, 0, 0]
    assert servers["c16"].stats()["requests"] == 2 + 3 * 48
    with open_run(runs["c16"].folder) as run:
        assert {each.figures.worker for each in run.history("equivalence").exchanges("async")} == {0, 1, 2}


@pytest.mark.parametrize("way", ["alone", "processes", "master"])
def test_plain_locust_gives_the_same_folder_exit_code_and_true_statistics(cli, sim, way):
    good, bad = sim("--ttft", 0.03), sim("--ttft", 0.03, "--fault", "changed-reply:1")
    plan, port = cli.plan({"sync": good, "async": bad}, {"equivalence": SMALL}), free_port()
    ports = ["--master-bind-port", port, "--master-port", port]
    more = {"alone": [], "processes": ["--processes", 2, *ports], "master": ["--master", *ports]}[way]
    master = cli.locust("plan.py", "--headless", "--plan", plan, "--csv", "stats", "--html", "page.html", *more)
    if way == "master":
        assert cli.locust("plan.py", "--worker", *ports).wait().code == 0
    done = master.wait()
    assert done.ruling() == (1, "fail", "router-dependent")
    assert {"run.db", "verdict.json", "metrics.prom", "logs"} <= {each.name for each in done.folder.iterdir()}
    assert (cli.cwd / "page.html").stat().st_size
    with (cli.cwd / "stats_stats.csv").open() as file:
        total = list(csv.DictReader(file))[-1]
    assert int(total["Request Count"]) == good.stats()["requests"] + bad.stats()["requests"] == SENT
    assert float(total["Min Response Time"]) >= 30


def test_failed_requests_are_failures_in_locusts_statistics(cli, sim, healthy):
    plan = cli.plan({"sync": healthy, "async": sim("--fault", "http-500")}, {"equivalence": SMALL})
    done = cli.locust("plan.py", "--headless", "--plan", plan, "--csv", "stats").wait()
    assert done.ruling() == (3, "unproven", "unmeasured")
    with (cli.cwd / "stats_stats.csv").open() as file:
        assert list(csv.DictReader(file))[-1]["Failure Count"] == "16"


def test_the_web_ui_listens_on_loopback_and_its_start_button_runs_the_plan(cli, sim):
    server, port = sim("--ttft", 0.03), free_port()
    master = cli.locust(
        "plan.py", "--plan", cli.plan({"sync": server, "async": server}, {"equivalence": SMALL}), "-P", port
    )
    doors = wait_until(
        lambda: [each for each in psutil.Process(master.process.pid).net_connections() if not each.raddr]
    )
    assert {each.laddr.ip for each in doors} == {"127.0.0.1"}
    assert server.stats()["requests"] == 0
    requests.post(f"http://127.0.0.1:{port}/swarm", {"user_count": 3, "spawn_rate": 10, "plan": "other"}, timeout=60)
    assert master.wait().ruling() == (0, "pass", "identical")
    assert server.stats()["requests"] == SENT
