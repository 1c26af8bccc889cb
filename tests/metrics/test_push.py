import pytest

from metrale_load.errors import InputError
from metrale_load.metrics.push import group_url, push
from scoring.verdict import Outcome
from tests.harness import free_port


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("127.0.0.1:9091", "http://127.0.0.1:9091/metrics/job/metrale-load"),
        ("http://127.0.0.1:9091/metrics/", "http://127.0.0.1:9091/metrics/job/metrale-load"),
        ("https://localhost/gateway/", "https://localhost/gateway/metrics/job/metrale-load"),
        ("http://localhost/metrics/job/ci/branch/main", "http://localhost/metrics/job/ci/branch/main"),
    ],
)
def test_a_gateway_may_be_named_with_or_without_its_group(given, url):
    assert group_url(given) == url


@pytest.mark.parametrize("given", ["ftp://localhost", "http://", "localhost:port", "http://[::1", "localhost?a", "a b"])
def test_a_bad_gateway_is_refused(given):
    with pytest.raises(InputError, match="not an address"):
        group_url(given)


def test_a_password_is_refused_and_not_echoed():
    with pytest.raises(InputError, match="netrc") as refusal:
        group_url("http://me:hunter2@localhost:9091")
    assert "hunter2" not in str(refusal.value)


def test_a_gateway_that_refuses_the_push_is_a_warning(healthy, capsys):
    push(group_url(healthy.url), Outcome({}))
    assert "Warning: cannot push" in (said := capsys.readouterr().out)
    assert "HTTP 40" in said


def test_a_gateway_that_is_down_never_changes_the_verdict(cli, healthy):
    done = cli(
        "compare",
        healthy.url,
        healthy.url,
        "--samples",
        "4",
        "--concurrency",
        "1",
        "--push",
        f"127.0.0.1:{free_port()}",
    )
    assert (done.code, done.verdict["status"]) == (0, "pass")
    assert "Warning: cannot push" in done.output
    assert "Connection refused" in done.output
