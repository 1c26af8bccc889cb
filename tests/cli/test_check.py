import re
import subprocess

import pytest

from benchmarks import scoreboard
from tests.harness import SIM

BARE = [word for each in ("tools", "images", "cache-counts", "n", "schema", "thinking") for word in ("--without", each)]


def statuses(done):
    return {name: gate["status"] for name, gate in done.verdict["gates"].items()}


def test_a_noisy_healthy_server_passes_every_gate_in_about_600_requests(cli, sim):
    server = sim("--noise", "--ttft", 0.02)
    done = cli("check", server.url, "--require", "media,replay,tools")
    assert (done.code, statuses(done)) == (0, dict.fromkeys(["isolation", "parity", "replay", "media"], "pass"))
    assert 500 < server.stats()["requests"] < 750


def test_what_a_server_cannot_do_is_skipped_and_named_unless_it_is_required(cli, sim):
    server, small = sim("--ttft", 0.02, *BARE), ["--requests", 64, "--concurrency", 8]
    done = cli("check", server.url, *small)
    assert (done.code, list(statuses(done).values())) == (0, ["pass", "pass", "skipped", "skipped"]), done.output
    assert {"tools", "schema", "n"} <= done.gate("parity")["skipped"].keys()
    required = cli("check", server.url, *small, "--require", "media,replay", "--require", "tools")
    assert (required.code, set(statuses(required).values())) == (3, {"unproven"})


def test_a_mistyped_requirement_is_refused(cli):
    done = cli("check", "127.0.0.1:1", "--require", "tool")
    assert (done.code, "'tool' is none of" in done.output) == (2, True)


def test_plain_locust_checks_too(cli, sim):
    server = sim("--ttft", 0.02, "--fault", "leak-text:0.2", *BARE)
    assert cli.locust("check.py", "--headless", "-H", server.url).wait().ruling() == (1, "fail", "leak")


@pytest.mark.parametrize("command", ["check", "compare", "soak"])
def test_a_printed_plan_is_a_plan(cli, command):
    (cli.cwd / "plan.yaml").write_text(printed := cli(command, "127.0.0.1:1", "--print-plan").output)
    assert "gates:" in printed
    assert cli("run", "plan.yaml", "--print-plan").output == printed


def test_the_scoreboard_has_every_fault_of_the_simulator():
    listing = subprocess.run([*SIM, "--help"], capture_output=True, text=True, check=True).stdout.split("faults:")[-1]
    assert set(re.findall(r"^  ([a-z][\w-]+)", listing, re.MULTILINE)) == {
        each.fault.split(":")[0] for each in scoreboard.FAULTS
    }
