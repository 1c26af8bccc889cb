import pytest

PATHS = "stream-blocking-parity"
FAULTS = {
    "swapped-images": "heterogeneous-concurrency",
    "cache-ignores-image": "prefix-cache-isolation",
    "lost-after-long-text": "long-prompt-splice",
    "lost-in-history": "media-in-history",
    "lost-in-tool-result": "media-in-tool-result",
    "lost-when-blocking": PATHS,
    "lost-in-later-choices": "multi-choice-image",
    "lost-in-responses": "responses-parity",
    "lost-when-thinking": "thinking-parity",
    "reversed-frames": "video-order",
    "swapped-clips": "video-concurrency",
    "clip-lost-in-history": "video-in-history",
}
SLOW_ENOUGH_TO_BATCH = ("--ttft", "0.05")


def run(cli, server, *arguments, plan=None, **gate):
    return cli("run", cli.plan({"t": server}, {"media": gate}, **plan or {}), *arguments)


def faulty(sim, *faults):
    return sim(*SLOW_ENOUGH_TO_BATCH, *(word for fault in faults for word in ("--fault", fault)))


def failed_checks(done):
    return {finding["code"] for finding in done.gate()["findings"]}


def test_a_healthy_server_passes_every_check_in_about_sixty_requests(sim, cli):
    done = run(cli, sim(*SLOW_ENOUGH_TO_BATCH, "--noise"))
    metrics = done.gate()["metrics"]
    assert done.ruling() == (0, "pass", "seen"), done.output
    assert (metrics["passed"], metrics["wrong_replies"], metrics["peak_in_flight"]) == (13, 0, 8)
    assert 50 <= metrics["requests"] <= 70


def test_hundreds_of_images_spread_over_workers(sim, cli):
    keys = {"checks": ["heterogeneous-concurrency"], "images": 200, "concurrency": 32}
    done = run(cli, sim(*SLOW_ENOUGH_TO_BATCH), "--workers", "2", **keys)
    assert done.ruling() == (0, "pass", "seen"), done.output
    assert done.gate()["metrics"]["right_replies"] == 1 + 200 + 40


@pytest.mark.parametrize(("fault", "code"), FAULTS.items())
def test_each_fault_gives_its_own_code(sim, cli, fault, code):
    done = run(cli, faulty(sim, fault), checks=[code], images=4, concurrency=4)
    assert done.ruling() == (1, "fail", code), done.output


@pytest.mark.parametrize("half", [0, 1])
def test_on_two_workers_faults_fail_their_own_checks_and_no_others(sim, cli, half):
    # A blind blocking path would hide what is lost in later choices, and reversed frames the other faults of clips.
    apart = {"lost-when-blocking", "reversed-frames", "lost-in-history", "lost-in-responses", "cache-ignores-image"}
    faults = [fault for fault in FAULTS if (fault in apart) == half]
    done = run(cli, faulty(sim, *faults), "--workers", "2", images=4, concurrency=4)
    assert (done.code, failed_checks(done)) == (1, {FAULTS[fault] for fault in faults}), done.output


def test_answers_without_the_image_make_the_gate_vacuous(sim, cli):
    done = run(cli, faulty(sim, "ghost-image"), checks=[PATHS])
    assert done.ruling() == (3, "unproven", "vacuous"), done.output


@pytest.mark.parametrize("text_model", [("--without", "images"), ("--fault", "blind")])
def test_a_text_model_is_skipped_after_four_requests(sim, cli, text_model):
    done = run(cli, sim(*text_model), plan={"skippable": True})
    assert (done.gate()["status"], done.gate()["metrics"]["requests"]) == ("skipped", 4), done.output


def test_what_a_server_lacks_is_skipped_and_can_be_required(sim, cli):
    lacking = [word for each in ("video", "responses", "thinking", "n") for word in ("--without", each)]
    server = sim(*lacking, "--context", "700")
    done = run(cli, server, concurrency=1, plan={"require": ["video", "responses", "thinking"]})
    metrics = done.gate()["metrics"]
    assert done.ruling() == (3, "unproven", "required"), done.output
    assert (metrics["passed"], metrics["skipped"]) == (5, 8)
    assert all(f"{feature} (" in done.gate()["summary"] for feature in ("video", "responses", "thinking"))


def test_without_the_video_extra_clips_are_skipped_with_that_reason(healthy, cli):
    (cli.cwd / "sitecustomize.py").write_text("import sys\nsys.modules['av'] = None\n")
    plan = cli.plan({"t": healthy}, {"media": {"checks": ["video-order"]}})
    done = cli("run", plan, env={"PYTHONPATH": str(cli.cwd)})
    assert done.ruling() == (3, "unproven", "unmeasured"), done.output
    assert "the video extra" in done.gate()["summary"]


def test_the_locustfile_runs_the_gate(sim, cli):
    server = sim(*SLOW_ENOUGH_TO_BATCH, "--without", "video", "--fault", "swapped-images")
    done = cli.locust("media.py", "--headless", "-H", server.url, "--concurrency", "3", "--images", "6").wait()
    assert done.ruling() == (1, "fail", "heterogeneous-concurrency"), done.output
    assert done.gate()["metrics"]["peak_in_flight"] == 3
