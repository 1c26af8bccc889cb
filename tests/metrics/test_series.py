import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import generate_latest

from metrale_load.live import Live, Vitals
from metrale_load.metrics.series import LiveCollector
from scoring.history import Heading, Pace
from scoring.records import Cause, Figures, Mark
from tests.scraped import Scraped

LEG = Heading(1, "load", "t", Pace(concurrency=8, requests=100))


def scrape(live):
    return Scraped(generate_latest(LiveCollector(live, ["load"])).decode())


def counted(*rows):
    live = Live()
    live.count(LEG, rows)
    return scrape(live)


def test_every_series_is_there_at_zero_before_the_first_request():
    before = scrape(Live())
    faults = [Figures(0, cause=cause) for cause in Cause] + [Figures(0, mark=mark) for mark in Mark]
    after = counted(*faults, Figures(0, ttft=0.1, streaming=1, completion_tokens=9, gaps={3: 8}))
    assert before.values.keys() == after.values.keys()
    assert set(before.values.values()) == {0}


def test_errors_are_counted_by_cause_and_suspect_replies_by_kind():
    marks = [Mark.LEAK, Mark.WRONG, Mark.WRONG, Mark.RIGHT, Mark.UNCHECKED]
    series = counted(*[Figures(0, mark=mark) for mark in marks], Figures(0, cause=Cause.TIMEOUT))
    assert series.total("requests_total", gate="load") == series.total("requests_total") == 6
    assert [series.total("wrong_replies_total", kind=kind) for kind in ("leak", "wrong", "degenerate")] == [1, 2, 0]
    assert series.total("right_replies_total") == 1
    assert series.total("errors_total", cause="timeout") == series.total("errors_total") == 1


@pytest.mark.parametrize("role", ["opening", "trial", "recheck", "closing"])
def test_what_the_model_misses_when_asked_alone_raises_no_alarm_but_a_leak_does(role):
    live = Live()
    live.count(Heading(1, "load", "t", Pace(1), role), [Figures(0, mark=mark) for mark in Mark])
    series = scrape(live)
    assert series.total("wrong_replies_total") == series.total("wrong_replies_total", kind="leak") == 1
    assert (series.total("right_replies_total"), series.total("requests_total")) == (0, len(Mark))


def test_a_failed_request_never_flatters_the_latency():
    series = counted(Figures(0, duration=0.001, cause=Cause.TRANSPORT), Figures(1, duration=2.0))
    assert (series.total("request_duration_seconds_count"), series.total("request_duration_seconds_sum")) == (1, 2)


def test_a_reply_adds_only_the_timings_that_it_has():
    series = counted(
        Figures(0, ttft=0.2, streaming=0.5, prompt_tokens=7, completion_tokens=11, gaps={0: 2, 6: 7, 16: 1}),
        Figures(1, ttft=0.2, completion_tokens=1),
        Figures(2, completion_tokens=30),
    )
    assert (series.total("ttft_seconds_count"), series.total("tpot_seconds_count")) == (2, 1)
    assert series.total("tpot_seconds_sum") == pytest.approx(0.05)
    assert [series.total("itl_seconds_bucket", le=le) for le in ("0.001", "0.03", "0.05", "10.0", "+Inf")] == [
        2,
        2,
        9,
        9,
        10,
    ]
    assert series.total("itl_seconds_sum") == 0.5
    assert (series.total("prompt_tokens_total"), series.total("output_tokens_total")) == (7, 42)


@given(st.lists(st.floats(0, 500) | st.sampled_from([0.001, 0.075, 1.0, 100.0]), max_size=20))
def test_each_bucket_holds_the_values_up_to_and_including_its_bound(ttfts):
    live = Live()
    live.count(LEG, [Figures(0, ttft=ttft) for ttft in ttfts])
    [family] = [each for each in LiveCollector(live, ["load"]).collect() if each.name.endswith("ttft_seconds")]
    buckets = {float(each.labels["le"]): each.value for each in family.samples if "le" in each.labels}
    assert len(buckets) > 20
    assert buckets == {bound: sum(ttft <= bound for ttft in ttfts) for bound in buckets}


def test_the_gauges_follow_the_workers_and_the_leg():
    series = scrape(Live(heading=LEG, workers={0: Vitals(3, 0.5, 0.01, 100), 4: Vitals(2, 0.9, 0.2, 200)}))
    assert [series.total(name) for name in ("workers", "in_flight", "planned_in_flight")] == [2, 5, 8]
    assert (series.total("worker_cpu_ratio", worker="4"), series.total("worker_late_ratio", worker="4")) == (0.9, 0.2)


def test_only_an_answer_ends_a_silence():
    live = Live(heading=LEG)
    live.began -= 1000
    live.count(LEG, [Figures(0, cause=Cause.TIMEOUT)])
    assert scrape(live).total("silence_seconds") >= 1000
    live.count(LEG, [Figures(1)])
    assert scrape(live).total("silence_seconds") < 500


def test_waiting_for_a_server_to_start_is_no_silence():
    live = Live()
    live.began -= 1000
    assert live.silence() == 0
    live.heading = Heading(1, "load", "t", LEG.pace, start=live.now())
    assert live.silence() < 500
