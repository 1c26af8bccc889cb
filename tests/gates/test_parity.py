import pytest

from metrale_load.store.reader import open_run

PACED = ("--ttft", 0.02)  # so that the schema requests share a batch


def parity(cli, server, **keys):
    return cli("run", cli.plan({"server": server}, {"parity": {}}, **keys))


def checks(done, status):
    with open_run(done.folder) as run:
        return {check for check, its, _ in run.verdict("parity").table.rows if its == status}


def test_a_healthy_server_passes_every_check_though_its_warm_cache_adds_noise(cli, sim):
    server = sim("--noise", "--engine", "plain", *PACED)
    done = parity(cli, server)
    assert done.ruling() == (0, "pass", "paths-agree")
    assert (len(checks(done, "pass")), done.gate()["metrics"]["schema_replies"]) == (9, 16)
    assert 58 < server.stats()["requests"] < 80


@pytest.mark.parametrize(
    ("faults", "failing"),
    [
        (["stop-leak", "lost-arguments", "broken-json"], {"stop", "tools", "schema"}),
        (["stream-finish"], {"text", "max-tokens", "tools", "cut-tool-call"}),
    ],
)
def test_each_fault_fails_the_checks_that_it_touches(cli, sim, faults, failing):
    done = parity(cli, sim(*PACED, *(word for fault in faults for word in ("--fault", fault))))
    assert done.ruling() == (1, "fail", "paths-differ")
    assert checks(done, "fail") == failing
    assert ("schema-broken" in {each["code"] for each in done.gate()["findings"]}) == ("broken-json" in faults)


def test_a_token_count_that_differs_in_some_requests_fails(cli, sim):
    done = parity(cli, sim("--fault", "stream-count:0.3"))
    assert done.ruling() == (1, "fail", "paths-differ")
    assert all("completion_tokens" in each["detail"] for each in done.gate()["findings"])
    assert done.gate()["metrics"]["agreed"] > 0


def test_what_a_server_lacks_is_skipped_by_name_and_can_be_required(cli, sim):
    server = sim("--without", "tools", "--without", "schema", "--without", "n", "--without", "thinking")
    done = parity(cli, server, require=["n"])
    assert done.ruling() == (3, "unproven", "required")
    assert checks(done, "skipped") == {"tools", "cut-tool-call", "schema", "n", "reasoning"}
    assert checks(done, "pass") == {"text", "multi-byte", "stop", "max-tokens"}
