"""What goes wrong before there is anything to judge gets one clear message."""

import shlex

import pytest

from tests.harness import COMMAND, SIM, free_port

GATE = {"equivalence": {"samples": 4, "concurrency": [1], "max_tokens": 8}}
KEY = "sk-0f9e8d7c6b5a4f3e"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.yaml"], "absent.yaml: No such file"),
        (["run", "bad.yaml"], "bad.yaml, line 1: unknown key 'target'; the nearest valid one is 'targets'"),
        (["compare", "URL", "URL", "--dataset", "absent.jsonl"], "absent.jsonl: No such file"),
        (["compare", "URL", "URL", "--api-key-env", "UNSET_KEY"], "UNSET_KEY is not set"),
        (["compare", "URL", "URL", "--api-key-env", "UNSET_KEY", "--workers", 2], "UNSET_KEY is not set"),
        (["compare", "URL", "URL", "--ca-file", "absent.pem", "--workers", 2], "absent.pem"),
        (["compare", "URL", "URL", "--concurrency", "many"], "expected a whole number"),
        (["compare", "URL", "URL", "--expect-workers", 1, "--listen", "0.0.0.0:5557"], "Set METRALE_LOAD_TOKEN"),
        (["check", "URL", "--api-key-env", "hf_hush0123"], "Give a name, not its value"),
        (["check", "URL", "--requests", 0], "must be at least 1"),
        (["compare", "URL", "--dataset", "/dev/stdin"], "must be a file"),
        (["compare", "URL", "--dataset", "~nobody-here/x.jsonl"], "x.jsonl: No such file"),
        (["worker", "--master", "http://127.0.0.1:5557"], "is not an address"),
        (["repro", ".", "--url", "URL", "--timeout", "5mins"], "timeout: expected a duration"),
        (["score", "."], "is not a run folder"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_sends_nothing(cli, arguments, message):
    (cli.cwd / "bad.yaml").write_text("target: {}")
    done = cli(*(f"127.0.0.1:{free_port()}" if each == "URL" else each for each in arguments))
    assert (done.code, len(done.output.splitlines())) == (2, 1), done.output
    assert message in done.output
    assert "hush" not in done.output
    assert not done.folder.exists()


def test_a_runs_folder_that_links_to_nothing_is_refused(cli):
    (cli.cwd / "runs").symlink_to("unmounted/runs")
    done = cli.spawn([*COMMAND, "check", f"127.0.0.1:{free_port()}"]).wait()
    assert (done.code, "Choose one with --out" in done.output) == (2, True)


def test_plain_locust_exits_2_on_a_bad_plan(cli):
    done = cli.locust("plan.py", "--headless", "--plan", "absent.yaml").wait()
    assert (done.code, "absent.yaml: No such file" in done.output, "Traceback" in done.output) == (2, True, False)


def test_a_server_that_is_down_is_unproven_at_once(cli):
    done = cli("compare", address := f"127.0.0.1:{free_port()}", address)
    assert done.ruling() == (3, "unproven", "preflight")
    assert "Connection refused" in done.output
    assert "Traceback" not in done.output


def test_a_wrong_answer_to_the_preflight_fails_the_run_and_stops_it(cli, sim):
    server = sim("--fault", "bad-preflight")
    assert cli("compare", server.url, server.url).ruling() == (1, "fail", "preflight")
    assert server.stats()["requests"] == 1


def test_a_server_that_refuses_the_thinking_switch_goes_on_without_it(cli, sim):
    server = sim("--without", "template-kwargs")
    assert cli("run", cli.plan({"sync": server, "async": server}, GATE)).code == 0


@pytest.mark.parametrize("right", [True, False])
def test_no_secret_reaches_the_run_folder_or_the_terminal(cli, right):
    port = free_port()
    server = shlex.join([*SIM, "--port", str(port), "--api-key", KEY if right else "another"])
    target = {
        "url": f"127.0.0.1:{port}",
        "serve": shlex.join(["sh", "-c", f"echo key $MY_KEY; exec {server}"]),
        "api_key_env": "MY_KEY",
        "headers": {"X-Team": "team-hush"},
    }
    idle = {"skip": "not today", "serve": f"env HF_TOKEN=hf-hush server --api-key {KEY}", "ca_file": "absent.pem"}
    done = cli(
        "run", cli.plan({"sync": target, "async": target, "idle": idle}, GATE), "--workers", 1, env={"MY_KEY": KEY}
    )
    assert done.ruling() == ((0, "pass", "identical") if right else (3, "unproven", "preflight"))
    assert right or ("HTTP 401" in done.output and "Check the key in MY_KEY" in done.output)
    everything = done.output.encode() + b"".join(each.read_bytes() for each in done.folder.rglob("*") if each.is_file())
    assert b"key [redacted]" in everything
    assert KEY.encode() not in everything
    assert b"-hush" not in everything


def test_an_earlier_run_is_never_overwritten(cli, healthy):
    plan = cli.plan({"sync": healthy, "async": healthy}, GATE)
    first = cli("run", plan)
    before = {each: each.read_bytes() for each in first.folder.rglob("*") if each.is_file()}
    assert cli("run", plan, "--out", first.folder).code == 2
    assert cli.locust("plan.py", "--headless", "--plan", plan, "--out", first.folder).wait().code == 2
    assert cli("score", first.folder).code == 0
    assert {each: each.read_bytes() for each in first.folder.rglob("*") if each.is_file()} == before


def test_of_two_runs_that_start_in_one_folder_one_is_refused(cli, healthy):
    plan = cli.plan({"sync": healthy, "async": healthy}, GATE)
    both = [cli.start("run", plan, "--out", "same") for _ in range(2)]
    assert sorted(each.wait().code for each in both) == [0, 2]


def test_a_locust_conf_and_a_closed_output_change_no_exit_code(cli, healthy):
    (cli.cwd / "locust.conf").write_text("master = true\n")
    done = cli("run", cli.plan({"sync": healthy, "async": healthy}, GATE))
    assert done.code == 0
    for words in (["score"], ["show", "--json"]):
        line = f"set -o pipefail; {shlex.join([*COMMAND, *words, str(done.folder)])} | true"
        assert cli.spawn(["bash", "-c", line]).wait().code == 0


def test_too_few_open_files_are_not_blamed_on_the_server(cli, healthy):
    plan = cli.plan({"t": healthy}, {"load": {"stages": [{"concurrency": 150, "requests": 300}], "canaries": 0}})
    done = cli.spawn(["bash", "-c", 'ulimit -n 100; exec "$@"', "-", *COMMAND, "run", plan], out=True).wait()
    assert done.ruling() == (3, "unproven", "worker-failed")
    assert "ulimit -n" in done.output
