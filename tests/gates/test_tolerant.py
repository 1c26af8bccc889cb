OPTIONS = ("--samples", 12, "--concurrency", 4, "--max-tokens", 40, "--tolerant")


def test_rounding_passes_and_wrong_weights_fail_against_the_same_stored_run(cli, sim):
    done = cli("compare", sim("--noise", "--ttft", 0.03).url, *OPTIONS)
    assert done.ruling() == (0, "pass", "within-noise")
    assert done.gate()["metrics"]["diverged"] > 0
    assert 0.3 < done.gate()["metrics"]["compared_share"] < 1
    faulty = sim("--noise", "--fault", "wrong-weights")
    assert cli("compare", done.folder, faulty.url, "--tolerant").ruling() == (1, "fail", "beyond-noise")


def test_one_corrupt_reply_in_a_hundred_fails_where_streamed_tools_take_no_logprobs(cli, sim):
    reference, faulty = (sim("--engine", "llamacpp", "--noise", *more) for more in ((), ("--fault", "nth-reply:52")))
    gate = {"samples": 100, "concurrency": [4], "max_tokens": 12, "compare": "tolerant", "control": False}
    done = cli("run", cli.plan({"sync": reference, "async": faulty}, {"equivalence": gate}))
    assert done.ruling() == (1, "fail", "beyond-noise")
    assert (done.gate()["metrics"]["samples"], done.gate()["metrics"]["beyond_noise"]) == (100, 1)


def test_plain_locust_finds_no_proof_in_a_server_without_logprobs(cli, sim):
    server = sim("--without", "logprobs", "--context", 512)
    done = cli.locust("equivalence.py", "--headless", "-H", server.url, "--tolerant").wait()
    assert done.ruling() == (3, "unproven", "no-logprobs")
