"""Each simulated fault, through the command. Rates are raised so that a small run always meets its fault."""

import pytest


def isolation(cli, server, requests=96):
    return cli("run", cli.plan({"t": server}, {"isolation": {"concurrency": 8, "requests": requests}}))


def test_a_noisy_server_passes(cli, sim):
    done = isolation(cli, sim("--noise"))
    assert done.ruling() == (0, "pass", "isolated"), done.output
    metrics = done.gate()["metrics"]
    assert (metrics["requests"], metrics["peak_in_flight"], metrics["wrong_replies"]) == (96, 8, 0)
    assert metrics["checked_replies"] > 75
    assert metrics["longest_prompt_tokens"] > 600


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("leak-text:0.3", "leak"),
        ("stale-answer:0.2", "leak"),
        ("crowded:0.3,2", "corrupt-under-load"),
        ("prefix-length", "corrupt-under-load"),
        ("long-loop", "corrupt-under-load"),
        ("neighbours-settings:1", "corrupt-under-load"),
        ("neighbours-budget:1", "corrupt-under-load"),
        ("flood-after:60", "degraded"),
        ("prompt-cut:400", "prompt-cut"),
    ],
)
def test_each_fault_fails_with_its_code(cli, sim, fault, code):
    # Replies that last keep the batch full, and are under way when a neighbour arrives.
    done = isolation(cli, sim("--noise", "--tpot", 0.001, "--fault", fault))
    assert done.ruling() == (1, "fail", code), done.output
    assert done.gate()["findings"]


def test_a_leak_is_found_in_reasoning_in_a_tool_call_and_in_a_conversation_that_returns(cli, sim):
    faults = ("--fault", "leak-reasoning:1", "--fault", "leak-tool-call:1", "--fault", "evicted-state:40")
    done = isolation(cli, sim("--tpot", 0.001, *faults), 128)
    assert done.ruling() == (1, "fail", "leak"), done.output
    assert {each["sample"].split("-")[0] for each in done.gate()["findings"]} == {"thinking", "tool", "talk"}


def test_a_hang_up_that_damages_a_bystander_fails(cli, sim):
    done = isolation(cli, sim("--ttft", 0.03, "--tpot", 0.004, "--fault", "hang-up-bystander"), 160)
    assert done.ruling() == (1, "fail", "corrupt-under-load"), done.output


def test_suspects_get_round_the_cache_of_an_engine_that_has_no_switch_for_it(cli, sim):
    done = isolation(cli, sim("--engine", "plain", "--fault", "prefix-length"))
    assert done.ruling() == (1, "fail", "corrupt-under-load"), done.output


def test_one_wrong_reply_brings_more_load_and_no_fail_on_a_server_with_few_features_and_little_context(cli, sim):
    lacking = ("--without", "tools", "--without", "thinking", "--context", 400)
    done = isolation(cli, sim("--fault", "nth-reply:13", *lacking), 32)
    assert done.ruling() == (0, "pass", "isolated"), done.output
    assert (done.gate()["metrics"]["right_alone"], done.gate()["metrics"]["requests"]) == (1, 96)


def test_a_model_that_cannot_repeat_a_code_gets_no_load(cli, sim):
    server = sim("--fault", "constant")
    done = isolation(cli, server)
    assert done.ruling() == (3, "unproven", "vacuous"), done.output
    assert done.gate()["metrics"]["requests"] == 0
