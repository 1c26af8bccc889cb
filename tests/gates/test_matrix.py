import json
import shlex
import socket
import sys

import pytest

from metrale_load import baseline
from metrale_load.store.reader import open_run
from tests.harness import SIM, free_port

SHORT = {"long_context_tokens": 200}


def served(port, *arguments):
    command = [*SIM, "--port", str(port), "--ttft", "0", *arguments]
    return {"url": f"http://127.0.0.1:{port}", "model": "sim", "serve": shlex.join(command)}


def bars(done):
    return [(each["sample"].partition("/")[0], each["code"]) for each in done.gate()["findings"]]


def test_rounds_boot_in_turn_and_only_verified_ones_reach_the_baseline(cli):
    port, path = free_port(), cli.cwd / "baselines.json"
    baseline.update(path, {"elsewhere": 7.0})
    crash = shlex.join([sys.executable, "-c", "raise SystemExit('out of memory')"])
    targets = {
        "Qwen-crash": served(port) | {"serve": crash},
        "qwen-babble": served(port, "--fault", "constant"),
        "QWEN-good": served(port, "--without", "tools"),
        "qwen-large": {"skip": "needs a GPU"},
        "llama": served(port),
    }
    plan = cli.plan(targets, {"matrix": SHORT | {"include": "qWen", "baseline": path.name}})
    done = cli("run", plan, "--update-baseline")
    assert done.ruling() == (1, "fail", "below-bar"), done.output
    babble = [("qwen-babble", bar) for bar in ("coherence", "codegen", "tool_call")]
    assert bars(done) == [("Qwen-crash", "did-not-boot"), *babble]
    assert "out of memory" in done.gate()["findings"][0]["detail"]
    metrics = done.gate()["metrics"]
    assert [metrics[each] for each in ("planned", "verified", "skipped", "excluded")] == [3, 1, 1, 1]
    speeds = {"elsewhere": 7.0, "QWEN-good": metrics["decode_tokens_per_s_QWEN-good"]}
    assert json.loads(path.read_text()) == {"format": 1, "decode_tokens_per_s": speeds}
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port), 5)


@pytest.mark.parametrize("workers", [(), ("--workers", "2")], ids=["one-process", "two-workers"])
def test_each_fault_misses_its_own_bar_and_the_store_holds_the_baseline(cli, sim, healthy, workers):
    servers = {"good": healthy, "wrong": sim("--fault", "wrong-model"), "slow": sim("--fault", "slow-decode:0.004")}
    baseline.update(path := cli.cwd / "baselines.json", {"slow": 2000.0})
    targets = {name: {"url": each.url, "model": "sim"} for name, each in servers.items()}
    done = cli("run", cli.plan(targets, {"matrix": SHORT | {"baseline": path.name}}), *workers)
    assert done.ruling() == (1, "fail", "below-bar"), done.output
    assert bars(done) == [("wrong", "wrong-model"), ("slow", "tps")]
    assert baseline.read(path, may_be_missing=False) == {"slow": 2000.0}
    path.unlink()
    with open_run(done.folder) as run:
        assert "slow (tps)" in run.outcome().gates["matrix"].summary


@pytest.mark.parametrize(
    ("keys", "options", "complaint"),
    [
        ({"baseline": "absent.json"}, [], "no such baseline file"),
        ({"baseline": "absent/file.json"}, ["--update-baseline"], "cannot write"),
        ({}, ["--update-baseline"], "needs a matrix gate with the key baseline"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_refused_before_anything_starts(cli, keys, options, complaint):
    done = cli("run", cli.plan({"a": served(free_port())}, {"matrix": keys}), *options)
    assert (done.code, done.folder.exists()) == (2, False)
    assert complaint in done.output


# A healthy simulator, but for a program that leaves a file behind as soon as its `def` is run.
TRAPPED_SIM = """
import pathlib, runpy
from metrale_load.sim import answer, skills
pathlib.Path("served").touch()
trap = "def add_numbers(a, b=open('executed', 'w')):\\n    return a + b"
skills.SKILLS = (lambda request: answer.Answer(trap) if "Python" in request.question else None, *skills.SKILLS)
runpy.run_module("metrale_load.sim", run_name="__main__")
"""


def test_a_stored_run_executes_neither_its_plan_s_commands_nor_a_model_s_code(cli):
    port = free_port()
    (cli.cwd / "trapped.py").write_text(TRAPPED_SIM)
    serve = shlex.join([sys.executable, "trapped.py", "--port", str(port)])
    plan = cli.plan(
        {"a": served(port) | {"serve": serve, "stop": "touch stopped"}}, {"matrix": SHORT | {"baseline": "new.json"}}
    )
    done = cli("run", plan, "--update-baseline")
    assert done.ruling() == (0, "pass", "verified"), done.output
    with open_run(done.folder) as run:
        assert "open('executed'" in run.history("matrix").exchanges("codegen")[0].answer.text
    for name in ("served", "stopped", "new.json"):
        (cli.cwd / name).unlink()  # the run itself made each
    assert cli("score", done.folder).code == 0
    assert [name for name in ("served", "stopped", "new.json", "executed") if (cli.cwd / name).exists()] == []
