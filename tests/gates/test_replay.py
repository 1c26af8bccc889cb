import shlex
import sys

import pytest

from tests.harness import free_port, wait_until

SMALL = {"rounds": 2, "document_tokens": 300}
TOPOLOGIES = pytest.mark.parametrize("workers", [(), ("--workers", "2")], ids=["one-process", "two-workers"])


def test_a_healthy_server_passes_with_the_defaults_tools_included(cli, healthy):
    done = cli("run", cli.plan({"t": healthy}, {"replay": {}}, require=["tools"]))
    assert done.ruling() == (0, "pass", "invariant"), done.output
    assert done.gate()["metrics"]["invariant"] == 12
    assert 3800 < done.gate()["metrics"]["min_cached_prompt_tokens"] < 4200


@TOPOLOGIES
@pytest.mark.parametrize(
    ("fault", "code", "sample"),
    [
        ("cache-early-stop", "collapsed", "turn-1"),
        ("cache-runaway", "collapsed", "turn-1"),
        ("cache-wrong-fact", "poisoned", "turn-1"),
        ("cache-tool-argument", "poisoned", "tool-call"),
    ],
)
def test_each_fault_gives_its_code(cli, sim, workers, fault, code, sample):
    # On two workers the engine has no way around its cache, so both ways of asking again are covered.
    server = sim("--fault", fault, "--engine", "plain" if workers else "vllm")
    done = cli("run", cli.plan({"t": server}, {"replay": SMALL}), *workers)
    assert done.ruling() == (1, "fail", code), done.output
    assert done.gate()["findings"][0]["sample"] == sample
    assert "held in 12 tries without the cache" in done.gate()["summary"]


def test_a_fault_on_a_fifth_of_cache_hits_is_caught(cli, sim):
    plan = cli.plan({"t": sim("--fault", "cache-wrong-fact:0.2")}, {"replay": SMALL | {"rounds": 20}})
    done = cli("run", plan)
    assert done.ruling() == (1, "fail", "poisoned"), done.output
    assert done.gate()["metrics"]["poisoned"] < 20


# A simulator with a sound cache, whose model gets one fact right the first time and then every other time.
WAVERING_SIM = """
import itertools, runpy
from metrale_load.sim import answer, skills
flips = itertools.cycle([None, answer.Answer("The code of the marble gate is 00000.")])
skills.SKILLS = (lambda request: next(flips) if "marble gate?" in request.question else None, *skills.SKILLS)
runpy.run_module("metrale_load.sim", run_name="__main__")
"""


def test_a_model_that_wavers_without_the_cache_too_is_not_called_poisoned(cli):
    port = free_port()
    (cli.cwd / "wavering.py").write_text(WAVERING_SIM)
    serve = shlex.join([sys.executable, "wavering.py", "--port", str(port)])
    done = cli("run", cli.plan({"t": {"url": f"http://127.0.0.1:{port}", "serve": serve}}, {"replay": SMALL}))
    assert done.ruling() == (3, "unproven", "unmeasured"), done.output
    assert "turn-2 strayed, but stray without the cache too" in done.gate()["summary"]


def test_a_small_server_without_cache_counts_or_tools_is_skipped_where_the_plan_allows(cli, sim):
    server = sim("--without", "cache-counts", "--without", "tools", "--context", "1024")
    done = cli("run", cli.plan({"t": server}, {"replay": {"rounds": 1}}, skippable=True))
    assert done.ruling() == (3, "skipped", "vacuous"), done.output
    assert "min_cached_prompt_tokens" not in done.gate()["metrics"]
    assert server.stats()["requests"] == 5


def test_a_fault_that_was_recorded_fails_a_run_that_is_then_interrupted(cli, sim):
    server = sim("--fault", "cache-wrong-fact", "--fault", "hang:9")
    started = cli.start("run", cli.plan({"t": server}, {"replay": SMALL}))
    wait_until(lambda: server.stats()["requests"] > 9, "the second round")
    started.process.terminate()
    assert started.wait().ruling() == (1, "fail", "poisoned"), started.output
