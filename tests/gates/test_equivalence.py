import json
import shlex
import shutil

import pytest

from metrale_load import gates, plan
from metrale_load.errors import InputError
from metrale_load.recipes import compare
from metrale_load.store.reader import open_run
from tests.conftest import Cli
from tests.harness import SIM, Sim, free_port

SMALL = {"samples": 12, "concurrency": [1], "max_tokens": 24}
OPTIONS = ("--samples", 3, "--max-tokens", 8)
PACED = ("--ttft", 0.15)  # long enough for a burst to overlap on a busy machine


def lanes(cli, pairs, **keys):
    """One run, with a lane for each pair of servers."""
    targets = {f"{name}-{side}": each for name, pair in pairs.items() for side, each in enumerate(pair)}
    gate = SMALL | {"lanes": {name: {"sync": f"{name}-0", "async": f"{name}-1"} for name in pairs}} | keys
    return cli("run", cli.plan(targets, {"equivalence": gate}))


def codes(done):
    with open_run(done.folder) as run:
        return {row[0]: row[-1] for row in run.verdict("equivalence").table.rows}


def legs(done, lane="default"):
    with open_run(done.folder) as run:
        return run.history("equivalence").select(group=lane)


def roles(done, lane="default"):
    return [leg.heading.role for leg in legs(done, lane)]


def cached(leg):
    return [each.answer.cached_tokens for each in leg.exchanges]


def test_one_changed_sample_in_64_fails_after_the_control_held_four_times(cli, healthy, sim):
    done = cli("compare", healthy.url, sim("--fault", "nth-reply:39").url, "--concurrency", 1, "--max-tokens", 8)
    assert done.ruling() == (1, "fail", "router-dependent")
    assert [each["sample"] for each in done.gate()["findings"]] == ["s37"]
    assert (done.gate()["metrics"]["samples"], done.gate()["metrics"]["diverged"]) == (64, 1)
    assert roles(done) == ["sync", "control", "async", "control", "control", "control"]


def test_each_lane_gets_its_own_ruling_and_a_fault_outranks_the_rest(cli, healthy, sim):
    empty, broken = sim("--fault", "empty"), sim("--fault", "http-500")
    pairs = {
        "ids": (healthy, healthy),
        "count": (healthy, sim("--fault", "token-count")),
        "argument": (healthy, sim("--fault", "tool-argument")),
        "empty": (empty, empty),
        "errors": (broken, broken),
        "flaky": (sim("--fault", "flaky"), healthy),
        "lucky": (sim("--fault", "nth-reply:44"), sim("--fault", "nth-reply:3")),
    }
    done = lanes(cli, pairs)
    assert done.ruling() == (1, "fail", "router-dependent")
    assert codes(done) == {
        "ids": "identical",
        "count": "router-dependent",
        "argument": "router-dependent",
        "empty": "vacuous",
        "errors": "unmeasured",
        "flaky": "control-diverged",
        "lucky": "control-diverged",
    }
    metrics = done.gate()["metrics"]
    assert (metrics["diverged_count_c1"], metrics["unmeasured_cause_http_5xx"], metrics["empty_replies"]) == (
        12,
        36,
        12,
    )
    calls = [each for each in legs(done, "ids")[0].exchanges if each.answer.choices[0].tool_calls]
    assert metrics["diverged_argument_c1"] == len(calls) > 0  # the simulator gives each call a random id
    assert roles(done, "count") == ["sync", "control", "async"]
    assert roles(done, "lucky") == ["sync", "control", "async", "control", "control"]


def test_all_legs_of_a_lane_meet_the_same_cache_state(cli, healthy, sim):
    salted, llama, plain = healthy, sim("--engine", "llamacpp"), sim("--engine", "plain")
    reset = {"url": plain.url, "reset": "/reset_prefix_cache"}
    port = free_port()
    served = {"url": f"127.0.0.1:{port}", "serve": shlex.join([*SIM, "--port", str(port), "--engine", "plain"])}
    pairs = {"engine": (salted, llama), "reset": (reset, reset), "mixed": (salted, plain), "served": (salted, served)}
    done = lanes(cli, pairs, samples=3)
    assert done.ruling() == (0, "pass", "identical")
    assert "warmed first in mixed, served, and cold elsewhere" in done.gate()["summary"]
    for lane in ("engine", "reset"):
        assert [cached(leg)[0] for leg in legs(done, lane)] == [0, 0, 0]
    warm = ["warm-up", "sync", "control", "warm-up", "async"]
    assert (roles(done, "mixed"), roles(done, "served")) == (warm, ["sync", "control", *warm])
    for lane in ("mixed", "served"):
        warm_up, sync, control, _, other = legs(done, lane)[-5:]
        assert cached(sync) == cached(control) == cached(other)
        assert cached(sync)[0] > 0
        assert {each.answer.completion_tokens for each in warm_up.exchanges} == {1}


def test_a_required_series_that_stands_still_makes_the_lane_vacuous(cli, healthy):
    keys = {"diagnostics": ["sim_requests_total"], "required_diagnostics": ["sim_preemptions_total"], "cache": "warm"}
    done = lanes(cli, {"default": (healthy, healthy)}, **keys)
    assert done.ruling() == (3, "unproven", "vacuous")
    assert done.gate()["metrics"]["async_sim_requests_total"] == 12
    assert "sim_preemptions_total did not move" in done.gate()["summary"]
    assert "Caches were warmed first." in done.gate()["summary"]


def test_refused_kinds_and_a_single_slot_are_named(cli, sim):
    server = sim("--without", "tools", "--slots", 1, "--ttft", 0.1)
    done = cli("compare", server.url, server.url, "--samples", 4, "--concurrency", 2, "--max-tokens", 1)
    assert done.ruling() == (0, "pass", "identical")
    assert "both servers refuse them: tool-one" in done.gate()["summary"]
    assert "one request at a time" in done.gate()["summary"]


def test_a_concurrency_above_the_samples_is_refused_before_anything_is_sent(cli, sim):
    server = sim()
    done = cli("compare", server.url, server.url, "--samples", 3, "--concurrency", 4)
    assert (done.code, server.stats()["requests"]) == (2, 0)
    assert "4 is above the number of samples, 3" in done.output


def test_one_url_is_held_against_itself_alone(cli, sim):
    server = sim("--fault", "load-dependent:1", *PACED)
    done = cli("compare", server.url, "--samples", 6, "--max-tokens", 8)
    assert done.ruling() == (1, "fail", "load-dependent")
    assert [leg.heading.pace.concurrency for leg in legs(done)][:3] == [1, 1, 4]


def test_replies_that_miss_a_datasets_answer_are_reported(cli, healthy):
    items = [{"id": name, "prompt": f"What is 2+{n}?", "expect": {"contains": "5"}} for name, n in (("a", 3), ("b", 4))]
    (dataset := cli.cwd / "sums.jsonl").write_text("\n".join(map(json.dumps, items)))
    done = cli("compare", healthy.url, healthy.url, "--dataset", dataset)
    assert (done.code, done.gate()["metrics"]["wrong_replies"]) == (0, 1)
    assert "miss the expected answer: b." in done.gate()["summary"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A cold run, whose served target leaves a trace each time that it is started."""
    cli, port, server = Cli(tmp_path_factory.mktemp("stored")), free_port(), Sim()
    serve = shlex.join(["sh", "-c", f"echo >> {cli.cwd}/started; exec {shlex.join(SIM)} --port {port}"])
    targets = {"sync": {"url": f"127.0.0.1:{port}", "serve": serve}, "async": server}
    done = cli("run", cli.plan(targets, {"equivalence": SMALL}, seed=7))
    server.stop()
    assert done.code == 0, done.output
    return done.folder


def test_a_stored_run_lends_its_samples_and_legs_and_runs_nothing(cli, sim, stored):
    server, copy = sim("--fault", "nth-reply:5"), shutil.copytree(stored, cli.cwd / "copy")
    done = cli("compare", copy, server.url)
    assert done.ruling() == (1, "fail", "router-dependent")
    assert [each["sample"] for each in done.gate()["findings"]] == ["s03"]
    assert server.stats()["requests"] == 1 + 12
    assert (stored.parent / "started").read_text() == "\n"
    shutil.rmtree(copy)
    with open_run(done.folder) as run:
        assert run.verdict("equivalence").code == "router-dependent"


def test_recorded_samples_are_matched_by_request_and_not_by_id(cli, healthy, stored):
    with open_run(stored) as run:
        bodies = [each.request.body for each in run.history("equivalence").exchanges("sync")]
    items = [{"id": "renamed", **bodies[1]}, {"id": "s00", **bodies[0], "max_tokens": 23}, {"id": "s01", **bodies[3]}]
    (dataset := cli.cwd / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
    done = cli("compare", stored, healthy.url, "--dataset", dataset)
    assert done.ruling() == (3, "unproven", "unmeasured")
    assert "requests failed for s00 (" in done.gate()["summary"]
    assert (done.gate()["metrics"]["diverged"], done.gate()["metrics"]["unmeasured"]) == (0, 2)


def test_a_server_must_meet_the_recorded_cache_state(cli, sim, healthy, stored):
    plain = sim("--engine", "plain")
    assert cli("compare", stored, plain.url).ruling() == (3, "unproven", "cache-mismatch")
    done = cli("compare", cli("compare", plain.url, plain.url, *OPTIONS).folder, healthy.url)
    assert done.ruling() == (0, "pass", "identical")
    assert roles(done) == ["warm-up", "sync", "control", "warm-up", "async"]


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"concurrency": [2]}, "no sync leg at concurrency 2. It has them at 1."),
        ({"samples": 13}, "13 were asked for"),
        ({"compare": "tolerant"}, "holds no logprobs"),
        ({"cache": "warm"}, "met cold caches"),
    ],
)
def test_what_a_stored_run_cannot_give_is_an_input_error(stored, gate, message):
    with pytest.raises(InputError, match=message):
        gates.prepare(compare.against_run(stored, {"url": "127.0.0.1:1"}, gate))


def test_a_recorded_target_must_be_a_run(tmp_path):
    targets = {"sync": {"recorded": tmp_path}, "async": {"url": "127.0.0.1:1"}}
    with pytest.raises(InputError, match="not a run folder"):
        gates.prepare(plan.build(targets=targets, gates={"equivalence": {}}))


def test_a_mistyped_folder_is_not_taken_for_a_host(cli, healthy):
    done = cli("compare", "runs/last-week", healthy.url)
    assert (done.code, "neither a run folder nor a URL" in done.output) == (2, True)
