import shlex
import sys

import psutil

from tests.harness import SIM, free_port

GATE = {"equivalence": {"samples": 4, "concurrency": [1], "max_tokens": 8}}


def test_two_served_targets_take_turns_at_one_address(cli):
    port = free_port()
    command = shlex.join([*SIM, "--port", str(port)])
    stop = shlex.join([sys.executable, "-c", "print('stopped; $HOME')"])
    targets = {
        "sync": {"url": f"127.0.0.1:{port}", "serve": command, "stop": stop},
        "async": {"url": f"127.0.0.1:{port}", "serve": f"{command} --fault changed-reply:1"},
    }
    done = cli("run", cli.plan(targets, GATE))
    assert done.ruling() == (1, "fail", "router-dependent")
    assert (done.folder / "logs" / "target-sync.log").read_text().endswith("stopped; $HOME\n")


def test_a_run_refuses_to_serve_where_something_already_answers(cli, sim):
    squatter = sim()
    target = {"url": squatter.url, "serve": "touch started"}
    done = cli("run", cli.plan({"sync": target, "async": target}, GATE))
    assert done.ruling() == (3, "unproven", "address-in-use")
    assert squatter.stats()["requests"] == 0
    assert not (cli.cwd / "started").exists()


def test_a_server_that_dies_is_reported_with_its_log_and_its_children_are_ended(cli):
    target = {"url": f"127.0.0.1:{free_port()}", "serve": "sh -c 'sleep 600 & echo $! > child; echo no GPU; exit 7'"}
    done = cli("run", cli.plan({"sync": target, "async": target}, GATE))
    assert done.ruling() == (3, "unproven", "preflight")
    assert "exited with code 7" in done.output
    assert "no GPU" in done.output
    child = int((cli.cwd / "child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE
