"""However a run ends, it is scored, exits truthfully and leaves no process behind."""

import os
import shlex
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest
import requests

from tests.harness import SIM, alive, free_port, wait_until

GATE = {"samples": 8, "concurrency": [2], "max_tokens": 8}


def served(*faults):
    port = free_port()
    return {"url": f"127.0.0.1:{port}", "serve": shlex.join([*SIM, "--port", str(port), "--tpot", "0", *faults])}


def hanging_plan(cli, **keys):
    """Its served target answers five requests, and then never again."""
    target = served("--fault", "hang:5")
    return cli.plan({"sync": target, "async": target}, {"equivalence": GATE}, **keys), target["url"]


def family_once_hung(started, address):
    def hung():
        assert started.process.poll() is None, started.output
        try:
            return requests.get(f"http://{address}/sim/stats", timeout=30).json()["requests"] >= 7
        except requests.ConnectionError:
            return False

    wait_until(hung, "the server to hang")
    return psutil.Process(started.process.pid).children(recursive=True)


def results_in(folder):
    with closing(sqlite3.connect(folder / "run.db")) as db:
        return db.execute("SELECT count(result) FROM exchanges").fetchone()[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("way", ["command", "command with workers", "locust", "locust with workers"])
def test_a_signal_ends_the_run_unproven_and_scored(cli, way, number):
    plan, address = hanging_plan(cli)
    if way.startswith("command"):
        started = cli.start("run", plan, *["--workers", 2] * way.endswith("workers"))
    else:
        workers = ["--processes", 2, "--master-bind-port", port := free_port(), "--master-port", port]
        started = cli.locust("plan.py", "--headless", "--plan", plan, *workers * way.endswith("workers"))
    family = family_once_hung(started, address)
    # A terminal sends Ctrl-C to the whole group.
    (os.killpg if number == signal.SIGINT else os.kill)(started.process.pid, number)
    done = started.wait()
    assert done.ruling()[:2] == (3, "unproven")
    assert "Traceback" not in done.output
    assert results_in(done.folder) == 5
    wait_until(lambda: not alive(family), "every process to end", 10 if way == "locust with workers" else 0)


@pytest.mark.parametrize("limit", ["deadline", "--run-time"])
def test_a_time_limit_ends_the_run_unproven_and_scored(cli, limit):
    plan, address = hanging_plan(cli, **{"deadline": "2s"} if limit == "deadline" else {})
    started = (
        cli.start("run", plan) if limit == "deadline" else cli.locust("plan.py", "--headless", "--plan", plan, "-t", 2)
    )
    done = started.wait()
    assert done.ruling()[:2] == (3, "unproven")
    assert limit in done.gate()["summary"]
    assert [
        each for each in psutil.process_iter(["cmdline"]) if address.split(":")[1] in (each.info["cmdline"] or ())
    ] == []


def test_a_fault_already_recorded_fails_an_interrupted_run(cli, sim, healthy):
    hanging = sim("--fault", "hang")
    lanes = {"a": {"sync": "good", "async": "bad"}, "b": {"sync": "hanging", "async": "good"}}
    targets = {"good": healthy, "bad": sim("--fault", "changed-reply:1"), "hanging": hanging}
    started = cli.start("run", cli.plan(targets, {"equivalence": GATE | {"lanes": lanes}}))
    wait_until(lambda: hanging.stats()["requests"] > 1)
    started.process.send_signal(signal.SIGINT)
    assert started.wait().ruling() == (1, "fail", "router-dependent")


@pytest.mark.parametrize(
    "broken", ["metrale_load.run.Run.leg", "metrale_load.client.session.Session.send", "metrale_load.live.Live.count"]
)
def test_an_exception_of_ours_ends_the_run_unproven_and_scored(cli, broken):
    module, owner, method = broken.rsplit(".", 2)
    (cli.cwd / "broken.py").write_text(
        f"from metrale_load.swarm.locustfile import Asker\nfrom {module} import {owner}\n"
        f"{owner}.{method} = lambda *_, **__: 1 / 0\n"
    )
    plan, address = hanging_plan(cli)
    done = cli.locust(cli.cwd / "broken.py", "--headless", "--plan", plan).wait()
    assert done.ruling()[:2] == (3, "unproven")
    assert "a bug in metrale-load (ZeroDivisionError" in done.gate()["summary"]
    assert "Traceback" in (done.folder / "logs" / "locust.log").read_text()
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://{address}/health", timeout=30)


@pytest.mark.parametrize("victim", ["the command", "its master", "plain locust"])
def test_after_sigkill_everything_dies_and_what_was_committed_scores_unproven(cli, victim):
    plan, address = hanging_plan(cli)
    plain = victim == "plain locust"
    started = cli.locust("plan.py", "--headless", "--plan", plan) if plain else cli.start("run", plan, "--workers", 2)
    family = family_once_hung(started, address)
    wait_until(lambda: results_in(started.folder) == 5, "a commit")
    (psutil.Process(started.process.pid).children()[0] if victim == "its master" else started.process).kill()
    assert started.wait().code == (3 if victim == "its master" else -signal.SIGKILL)
    wait_until(lambda: not alive(family), "every process to end")
    scored = cli("score", started.folder)
    assert (scored.code, "UNPROVEN" in scored.output) == (3, True)
    assert results_in(started.folder) == 5
