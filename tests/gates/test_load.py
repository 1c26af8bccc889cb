import json
import os
import signal
import subprocess

import pytest
import yaml

from metrale_load.plan import load
from metrale_load.store.reader import open_run
from scoring.gates.load import Role
from tests.harness import ROOT, free_port, wait_until

PASS = (0, "pass", "within-limits")


def run(cli, server, *stages, options=(), **keys):
    return cli(
        "run", cli.plan({"server": server}, {"load": {"stages": list(stages), "max_tokens": 16, **keys}}), *options
    )


def soak(cli, server, *options):
    return cli.start("soak", server.url, "--max-tokens", 16, "--metrics", free_port(), *options)


def served(server):
    return server.stats()["requests"]


def stored_rows(folder):
    with open_run(folder) as stored:
        return [row for leg in stored.history("load").select(Role.STAGE) for row in leg.figures]


def test_a_healthy_server_passes_closed_and_open_stages_in_under_300_bytes_a_request(cli, sim):
    server = sim("--ttft", 0.02)
    stages = {"concurrency": 32, "requests": 1500}, {"rate": 50, "duration": 0.5}
    done = run(cli, server, *stages, max_tokens=4, shared_prefix=64, slo={"ttft_p99": 60, "tpot_p99": 60})
    assert done.ruling() == PASS, done.output
    metrics = done.gate()["metrics"]
    assert [metrics[key] for key in ("stage1_requests", "stage2_requests", "checked_replies")] == [1500, 25, 77]
    assert metrics["errors"] == metrics["wrong_replies"] == 0
    assert metrics["ttft_p50_s"] >= 0.02
    assert "left out" not in done.gate()["summary"]
    assert 'metrale_load_load_stage_requests{stage="2"} 25.0' in (done.folder / "metrics.prom").read_text()
    assert (done.folder / "run.db").stat().st_size < 300 * 1525


def test_a_broken_limit_names_its_stage(cli, sim):
    stages = {"concurrency": 1, "requests": 3}, {"concurrency": 40, "requests": 40}
    done = run(cli, sim("--slots", 1, "--ttft", 0.08), *stages, canaries=0, slo={"ttft_p50": "800ms"})
    assert done.ruling() == (1, "fail", "slo"), done.output
    assert done.gate()["summary"].startswith("In stage 2 (concurrency 40), ttft_p50 was")


def test_errors_fail_with_their_cause(cli, sim):
    done = run(cli, sim("--fault", "http-500:0.3"), {"concurrency": 4, "requests": 60})
    assert done.ruling() == (1, "fail", "slo"), done.output
    metrics = done.gate()["metrics"]
    assert 0 < metrics["errors"] == metrics["errors_http_5xx"] < metrics["requests"] == 60


@pytest.mark.parametrize(("fault", "code"), [("leak-text:0.3", "leak"), ("crowded:0.8,2", "corrupt-under-load")])
def test_canaries_catch_what_load_does_to_replies(cli, sim, fault, code):
    done = run(cli, sim("--fault", fault, "--ttft", 0.01), {"concurrency": 16, "requests": 96}, canaries=0.5)
    assert done.ruling() == (1, "fail", code), done.output
    assert done.gate()["findings"][0]["sample"].startswith("s1-")


def test_a_server_that_turns_bad_fails_with_the_time_even_if_the_soak_is_stopped(cli, sim):
    server = sim("--fault", "flood-after:100", "--ttft", 0.01)
    started = soak(cli, server, "--duration", "8h", "--concurrency", 4)
    wait_until(lambda: served(server) > 300)
    started.process.send_signal(signal.SIGINT)
    done = started.wait()
    assert done.ruling() == (1, "fail", "degraded"), done.output
    first_bad = min(row.start for row in stored_rows(done.folder) if row.mark == "degenerate")
    assert done.gate()["metrics"]["degraded_at_s"] == pytest.approx(first_bad, abs=0.5)
    assert "into the run" in done.gate()["summary"]


def test_a_server_that_turned_bad_is_still_bad_for_the_closing_canaries(cli, sim):
    done = run(cli, sim("--fault", "flood-after:100"), {"concurrency": 4, "requests": 160}, canaries=0.25)
    assert done.ruling() == (1, "fail", "degraded"), done.output
    assert "are wrong at the end" in done.gate()["summary"]
    assert "into the run" in done.gate()["summary"]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_open_loop_keeps_sending_through_a_stall_which_shows_in_the_latency(cli, sim, workers):
    options = ("--workers", workers) if workers else ()
    done = run(cli, sim("--fault", "stall:1,2"), {"rate": 30, "duration": 3}, canaries=0, options=options)
    assert done.ruling() == PASS, done.output
    rows = stored_rows(done.folder)
    assert sorted(row.position for row in rows) == list(range(90))
    assert len({row.worker for row in rows}) == (workers or 1)
    assert done.gate()["metrics"]["ttft_p99_s"] > 1.5
    assert sum(row.ttft - row.lag > 0.5 for row in rows) > 20  # sent while the server stood still


def test_a_server_with_one_reply_for_everything_is_measured_and_unproven(cli, sim):
    done = run(cli, sim("--fault", "constant"), {"concurrency": 4, "requests": 40})
    assert done.ruling() == (3, "unproven", "vacuous"), done.output
    assert done.gate()["metrics"]["requests"] == 40
    assert done.gate()["metrics"]["output_tokens_per_s"] > 0


def test_a_dataset_is_cycled_and_its_known_answers_are_checked(cli, healthy):
    items = [{"prompt": "What is 2+2?", "expect": {"contains": each}} for each in "45"] + [{"prompt": "Tell a story."}]
    (cli.cwd / "own.jsonl").write_text("\n".join(map(json.dumps, items)))
    done = run(cli, healthy, {"concurrency": 2, "requests": 12}, dataset="own.jsonl", canaries=0, max_tokens=64)
    assert done.ruling() == (3, "unproven", "vacuous"), done.output
    assert [done.gate()["metrics"][key] for key in ("requests", "checked_replies", "wrong_replies")] == [12, 8, 4]


def test_a_dataset_is_stored_once_and_only_as_far_as_the_stages_reach(cli, healthy):
    (cli.cwd / "own.txt").write_text("\n".join(f"Tell of harbour {n}." for n in range(20)))
    gate = {"stages": [{"concurrency": 2, "requests": 12}] * 3, "dataset": "own.txt", "canaries": 0, "max_tokens": 4}
    stored = (cli("run", cli.plan({"t": healthy}, {"load": gate})).folder / "run.db").read_bytes()
    assert [stored.count(b"harbour %d." % n) for n in (11, 12)] == [1, 0]


def test_prompts_that_cannot_fit_are_not_sent(cli, healthy):
    done = run(cli, healthy, {"concurrency": 1, "requests": 1}, prompt_tokens=9000)
    assert done.ruling() == (3, "unproven", "unmeasured")
    assert "do not fit the context" in done.gate()["summary"]


def test_an_interrupted_soak_writes_all_that_it_measured(cli, sim):
    server = sim("--ttft", 0.02)
    started = soak(cli, server, "--duration", "8h", "--concurrency", 4, "--canaries", 0)
    wait_until(lambda: served(server) > 50)
    started.process.send_signal(signal.SIGINT)
    done = started.wait()
    assert done.ruling() == (3, "unproven", "interrupted"), done.output
    metrics = done.gate()["metrics"]
    assert 0 <= served(server) - 1 - metrics["requests"] <= 4  # but for the preflight, and those in flight
    assert metrics["errors"] == 0
    assert metrics["ttft_p50_s"] >= 0.02


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk]
    if os.geteuid() or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_run_with_a_clear_message_and_a_readable_store(small_disk, cli, sim):
    server = sim("--ttft", 0.02)
    started = soak(cli, server, "--duration", "8h", "--concurrency", 4, "--canaries", 0, "--out", small_disk / "run")
    started.folder = small_disk / "run"
    wait_until(lambda: served(server) > 20)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(12 * 2**20))
    done = started.wait()
    assert done.ruling() == (3, "unproven", "interrupted"), done.output
    assert "disk is full" in done.output
    assert "Free some space" in done.gate()["summary"]
    assert sum(not row.cause for row in stored_rows(done.folder)) == done.gate()["metrics"]["requests"]
    assert served(server) - 1 - done.gate()["metrics"]["requests"] <= 4


def test_plain_locust_soaks_too(cli, sim):
    options = "--duration", "1s", "--rate", 10, "--max-tokens", 8
    done = cli.locust("soak.py", "--headless", "-H", sim().url, *options).wait()
    assert done.ruling() == PASS, done.output
    assert done.gate()["metrics"]["requests"] == 10


def test_soak_only_builds_a_plan(cli):
    done = cli("soak", "127.0.0.1:1", "--duration", "8h", "--rate", 20, "--ttft-p99", "2s", "--print-plan")
    gate = yaml.safe_load(done.output)["gates"]["load"]
    assert gate["stages"] == [{"rate": 20, "duration": 8 * 3600}]
    assert gate["slo"] == {"ttft_p99": 2, "error_rate": 0.01}


def test_soak_refuses_two_kinds_of_load(cli):
    done = cli("soak", "127.0.0.1:1", "--rate", 20, "--concurrency", 4)
    assert done.code == 2
    assert "not both" in done.output


@pytest.mark.parametrize("name", ["soak", "sweep"])
def test_the_examples_are_valid_plans(name):
    assert load(ROOT / "examples" / f"{name}.yaml").gates["load"].stages
