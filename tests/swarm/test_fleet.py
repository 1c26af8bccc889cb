"""A master and three workers, each in a network namespace of its own."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from metrale_load.errors import InputError
from metrale_load.store.reader import open_run
from scoring.records import Cause
from tests.harness import COMMAND, wait_until
from tests.swarm.network import MASTER, Network

TOKEN = {"METRALE_LOAD_TOKEN": "a-token-for-these-tests"}
EQUIVALENCE = {"equivalence": {"samples": 24, "concurrency": [6, 12], "max_tokens": 8}}


def stages(*each):
    return {"load": {"stages": list(each), "max_tokens": 8, "canaries": 0}}


class Fleet:
    def __init__(self, cli, network):
        self.cli, self.network = cli, network

    def start(self, gates, *sim, workers=3):
        target = {"url": self.network.simulate("--ttft", 0.25, *sim), "preflight": False}
        self.gate = next(iter(gates))
        self.plan = self.cli.plan(
            {"sync": target, "async": target} if self.gate == "equivalence" else {"t": target}, gates
        )
        self.workers = [self.worker(number) for number in range(workers)]  # before the master: they must wait for it
        command = [*COMMAND, "run", self.plan, "--listen", f"{MASTER}:5557", "--expect-workers", workers]
        self.master = self.cli.spawn(self.network.on("master", *command), out=True, env=TOKEN)
        wait_until(lambda: self.sent() > 8 or self.master.process.poll() is not None, "the first requests")

    def worker(self, number, env=TOKEN):
        return self.cli.spawn(self.network.on(f"w{number}", *COMMAND, "worker", "--master", MASTER), env=env)

    def held_back(self, number, env=TOKEN):
        """A worker that has started up and is stopped, so that it can join at once when the test says."""
        worker = self.worker(number, env)
        wait_until(lambda: "Starting Locust" in worker.output)
        worker.process.send_signal(signal.SIGSTOP)
        return worker

    def sent(self):
        return self.network.stats()["requests"]

    def legs(self):
        """Each leg's heading, efforts and rows, so far."""
        try:
            with open_run(self.master.folder) as run:
                return [(leg.heading, leg.efforts, list(leg.figures)) for leg in run.history(self.gate).legs]
        except InputError:
            return []

    def lost_one(self):
        return any(row.cause is Cause.MISSING for _, _, rows in self.legs() for row in rows)

    def stops_sending_within(self, seconds):
        time.sleep(seconds)
        sent = self.sent()
        time.sleep(1)
        return self.sent() == sent

    def finish(self, whole=True):
        """The master's end, with no request sent twice and a row for every one that the server saw."""
        done, legs = self.master.wait(), self.legs()
        rows = [row for _, _, each in legs for row in each]
        stats = self.network.stats()
        assert stats["repeats"] == 0
        assert sum(row.cause is None for row in rows) <= stats["requests"] <= len(rows)
        for heading, _, each in legs:
            positions = sorted(row.position for row in each)
            assert len(set(positions)) == len(positions)
            if whole and heading.pace.requests:
                assert positions == list(range(heading.pace.requests))
        assert "Traceback" not in done.output + (done.folder / "logs" / "locust.log").read_text()
        return done


@pytest.fixture
def fleet(cli):
    if os.geteuid() or not all(map(shutil.which, ("ip", "nft", "curl"))):
        pytest.skip("network namespaces need root, and the programs ip, nft and curl")
    network = Network()
    try:
        try:
            network.build()
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be made here: {error.stderr}")
        yield Fleet(cli, network)
    finally:
        network.close()


def test_a_fleet_gives_the_verdict_of_one_process(fleet):
    fleet.start(EQUIVALENCE, "--ttft", 0.1)
    done = fleet.finish()
    assert [each.wait().code for each in fleet.workers] == [0, 0, 0]
    assert {row.worker for _, _, rows in fleet.legs() for row in rows} == {0, 1, 2}
    alone = fleet.cli.spawn(fleet.network.on("master", *COMMAND, "run", fleet.plan), out=True).wait()
    assert done.ruling() == alone.ruling() == (0, "pass", "identical")
    assert done.gate()["metrics"] | {"peak_streaming": 0} == alone.gate()["metrics"] | {"peak_streaming": 0}


def test_a_killed_workers_requests_are_missing_and_the_leg_unproven(fleet):
    fleet.start(EQUIVALENCE)
    fleet.workers[0].process.kill()
    done = fleet.finish()
    assert done.ruling() == (3, "unproven", "unmeasured")
    assert 0 < done.gate()["metrics"]["unmeasured_cause_missing"] <= 4


@pytest.mark.parametrize("pace", [{"concurrency": 6}, {"rate": 24}])
def test_a_load_stage_goes_on_at_the_planned_load_without_a_killed_worker(fleet, pace):
    fleet.start(stages(pace | {"requests": 320}))
    fleet.workers[0].process.kill()
    assert fleet.finish().ruling() == (3, "unproven", "worker-lost")
    _, efforts, rows = max(fleet.legs(), key=lambda leg: len(leg[2]))
    [replaced] = [each.replaced_at for each in efforts if each.lost_at is not None]
    later = [row for row in rows if row.start > replaced + 1]
    assert later
    assert not any(row.cause for row in later)
    assert max(sum(row.start <= each.start < row.start + row.duration for row in later) for each in later) >= 6


def test_killing_the_last_worker_ends_the_run_unproven(fleet):
    fleet.start(EQUIVALENCE, workers=1)
    fleet.workers[0].process.kill()
    assert fleet.finish(whole=False).ruling()[:2] == (3, "unproven")


@pytest.mark.parametrize("fault", ["sigstop", "partition"])
def test_a_worker_that_goes_silent_and_returns_repeats_nothing_and_is_used_again(fleet, fault):
    fleet.start(stages({"concurrency": 6, "duration": 20}, {"concurrency": 6, "requests": 12}))
    pid = fleet.workers[0].process.pid
    os.kill(pid, signal.SIGSTOP) if fault == "sigstop" else fleet.network.cut_off("w0")
    wait_until(fleet.lost_one, "the loss to be noticed")
    os.kill(pid, signal.SIGCONT) if fault == "sigstop" else fleet.network.heal("w0")
    assert fleet.finish().ruling() == (3, "unproven", "worker-lost")
    assert len({row.worker for row in fleet.legs()[-1][2]}) == 3
    assert fleet.workers[0].wait().code == 0


def test_a_late_worker_disturbs_nothing_and_is_used_from_the_next_leg(fleet):
    late = fleet.held_back(2)
    fleet.start({"equivalence": {"samples": 60, "concurrency": [6], "max_tokens": 8}}, workers=2)
    late.process.send_signal(signal.SIGCONT)
    assert fleet.finish().ruling() == (0, "pass", "identical")
    assert [len({row.worker for row in rows}) for _, _, rows in fleet.legs()][::2] == [2, 3]
    assert fleet.network.stats()["peak"] == 6
    assert late.wait().code == 0


def test_a_worker_with_the_wrong_token_is_turned_away(fleet):
    stranger = fleet.held_back(2, {"METRALE_LOAD_TOKEN": "some-other-long-token"})
    fleet.start(EQUIVALENCE, workers=2)
    stranger.process.send_signal(signal.SIGCONT)
    assert (stranger.wait().code, "METRALE_LOAD_TOKEN" in stranger.output) == (2, True)
    assert fleet.finish().ruling() == (0, "pass", "identical")
    assert {row.worker for _, _, rows in fleet.legs() for row in rows} == {0, 1}


def test_workers_stop_sending_and_exit_when_the_master_is_killed(fleet):
    fleet.start(stages({"concurrency": 6, "duration": 100}))
    wait_until(lambda: any(rows for _, _, rows in fleet.legs()), "a commit")
    [master] = psutil.Process(fleet.master.process.pid).children()
    master.kill()
    assert fleet.stops_sending_within(14)
    assert fleet.master.wait().ruling()[:2] == (3, "unproven")
    assert [each.wait().code for each in fleet.workers] == [3, 3, 3]
    assert fleet.network.stats()["repeats"] == 0
