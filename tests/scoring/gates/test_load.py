from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from metrale_load.samples.canary import canary
from scoring.canary import CLOSING, OPENING, RECHECK
from scoring.gates.load import Completed, Config, Limits, Role, Stage, judge
from scoring.gates.load.timeline import Timeline
from scoring.gates.load.totals import percentile
from scoring.history import Effort, Ending
from scoring.records import Cause, Exchange, Figures, Mark
from scoring.score import score
from scoring.suspects import TRIES
from scoring.verdict import Place
from tests.records import SERVER_ERROR, answer, exchange, history, leg

CLOSED = Stage(concurrency=4, duration=100)
OPEN = Stage(rate=1, duration=100)
STOPPED = Ending("interrupted", "The run was interrupted: Ctrl-C.")
NONCE = "nonce"
PASS = ("pass", "within-limits")


def rows(count=100, first=0, **figures):
    """One a second: 0.1 s to the first of 11 tokens, and 0.05 s to each of the others."""
    usual = {"duration": 1.0, "ttft": 0.1, "streaming": 0.5, "completion_tokens": 11}
    return [Figures(n, **{"start": float(n), **usual, **figures}) for n in range(first, first + count)]


def failed(count, first=0, cause=Cause.HTTP_5XX):
    return [Figures(n, float(n), 1.0, cause=cause) for n in range(first, first + count)]


def stage(figures, number=1, planned=CLOSED, efforts=(), kept=()):
    return replace(leg(kept, Role.STAGE, number=number, pace=planned.pace, efforts=efforts), figures=figures)


def verdict(*legs, planned=(CLOSED,), canaries=0, completed=None, ending=None, **limits):
    config = Config("t", list(planned), canaries=canaries, slo=Limits(**limits))
    notes = [Completed(n + 1) for n in range(len(planned) if completed is None else completed)]
    return score("load", config, history(*legs, *notes, nonce=NONCE, ending=ending or Ending()))


def ruling(found):
    return found.status, found.code


def alone(role, reply=None):
    asked = [canary(NONCE, 1000 + n) for n in range(8)]
    return leg([exchange(each, reply or each.expect.contains) for each in asked], role)


def canaried(count, bad=lambda n: False):
    """Every tenth row is a canary."""
    return [
        structs.replace(row, mark=Mark.WRONG if bad(row.position) else Mark.RIGHT) if row.position % 10 == 0 else row
        for row in rows(count)
    ]


def test_figures_are_reported_for_the_run_and_for_each_stage():
    second = rows(50, ttft=0.3, gaps={5: 9, 12: 1})
    found = verdict(stage(rows(100)), stage(second, 2), planned=[CLOSED, CLOSED])
    assert ruling(found) == PASS
    assert "not checked by canaries" in found.summary
    expected = {"requests": 150, "errors": 0, "wrong_replies": 0, "output_tokens_per_s": 11, "tpot_p99_s": 0.05}
    expected |= {"ttft_p50_s": 0.1, "ttft_p99_s": 0.3, "stage1_ttft_p99_s": 0.1, "stage2_ttft_p50_s": 0.3}
    expected |= {"stage2_requests": 50, "itl_p50_at_most_s": 0.03, "itl_p99_at_most_s": 1.0}
    assert {key: found.values[key] for key in expected} == expected
    assert [each.labels for each in found.metrics if each.family == "stage_requests"] == [{"stage": n} for n in "12"]
    assert [row[:3] for row in found.table.rows] == [["1", "concurrency 4", "100"], ["2", "concurrency 4", "50"]]


@given(st.lists(st.floats(0, 100), min_size=1), st.sampled_from([50, 95, 99]))
def test_a_percentile_is_the_least_value_with_that_share_at_or_below_it(values, percent):
    covering = [each for each in values if 100 * sum(other <= each for other in values) >= percent * len(values)]
    assert percentile(sorted(values), percent) == min(covering)


def test_an_empty_history_is_unproven_with_counts_at_zero_and_no_latency():
    found = judge(Config("t", [CLOSED]), history())
    assert found.status == "unproven"
    assert [found.values[key] for key in ("requests", "stage1_errors", "errors_timeout", "leaks")] == [0] * 4
    assert not {"ttft_p50_s", "output_tokens_per_s", "error_rate"} & found.values.keys()


@pytest.mark.parametrize(
    ("limit", "slow"), [("ttft_p99", {"ttft": 2}), ("tpot_p99", {"streaming": 20}), ("duration_p99", {"duration": 2})]
)
def test_a_limit_fails_the_stage_that_broke_it_and_not_one_request_sooner(limit, slow):
    def with_slow(count):
        second = stage(rows(100 - count) + rows(count, 100 - count, **slow), 2)
        return verdict(stage(rows(1000)), second, planned=[CLOSED, CLOSED], **{limit: 1})

    assert ruling(with_slow(1)) == PASS
    assert ruling(found := with_slow(2)) == ("fail", "slo")
    assert f"stage 2 (concurrency 4), {limit} was 2.00 s" in found.summary
    assert [row[-1] for row in found.table.rows] == ["pass", "fail"]


def test_errors_above_one_percent_fail_unless_the_plan_allows_them():
    assert ruling(verdict(stage(rows(99) + failed(1, 99)))) == PASS
    two = stage(rows(98) + failed(2, 98), kept=[exchange("r", SERVER_ERROR)])
    found = verdict(two)
    assert (ruling(found), found.values["errors_http_5xx"]) == (("fail", "slo"), 2)
    assert "HTTP 500" in found.findings[0].detail
    assert ruling(verdict(two, error_rate=0.02)) == PASS
    assert ruling(verdict(stage(rows(999) + failed(1)), error_rate=0)) == ("fail", "slo")


def test_goodput_leaves_out_what_was_slow_wrong_empty_or_failed():
    spoilt = rows(10, 60, ttft=0.6) + rows(5, 70, mark=Mark.WRONG) + rows(5, 75, ttft=None) + failed(20, 80)
    assert verdict(stage(rows(60) + spoilt), ttft_p50=0.5).values["correct_goodput_per_s"] == 0.6


def test_without_usage_there_is_no_tpot_and_a_limit_on_it_is_unproven():
    uncounted = stage(rows(completion_tokens=None))
    assert ruling(verdict(uncounted)) == PASS
    found = verdict(uncounted, tpot_p99=1)
    assert ruling(found) == ("unproven", "unmeasured")
    assert not {"tpot_p50_s", "output_tokens_per_s", "correct_goodput_per_s"} & found.values.keys()


def test_replies_without_usage_matter_only_where_they_could_break_the_limit():
    partly = stage(rows(90) + rows(10, 90, completion_tokens=None))
    assert ruling(verdict(partly, tpot_p50=1)) == PASS
    assert ruling(verdict(partly, tpot_p99=1)) == ("unproven", "unmeasured")
    assert ruling(verdict(partly, tpot_p50=0.01)) == ("fail", "slo")


def test_one_token_replies_prove_no_limit_on_tpot():
    assert ruling(verdict(stage(rows(completion_tokens=1)), tpot_p50=1)) == ("unproven", "unmeasured")


@pytest.mark.parametrize(
    ("only", "code"),
    [
        (stage([]), "unmeasured"),
        (stage(failed(100)), "unmeasured"),
        (stage(rows(ttft=None)), "vacuous"),
        (stage(rows(), kept=[exchange("r", " \n")]), "vacuous"),
    ],
)
def test_a_stage_without_real_replies_never_passes(only, code):
    assert ruling(verdict(only, error_rate=1)) == ("unproven", code)


def test_a_stage_that_was_planned_and_not_completed_never_passes():
    assert verdict(stage(rows()), planned=[CLOSED, OPEN], completed=1).status == "unproven"
    assert verdict(stage(rows()), completed=0).status == "unproven"
    assert verdict(stage(rows(99)), planned=[Stage(concurrency=4, requests=100)]).status == "unproven"


def test_an_interrupted_soak_keeps_its_figures_and_what_it_hung_up_on_is_no_error():
    found = verdict(stage(rows(40) + failed(4, 40, Cause.MISSING)), completed=0, ending=STOPPED)
    assert ruling(found) == ("unproven", "interrupted")
    assert [found.values[key] for key in ("requests", "errors", "missing", "ttft_p50_s")] == [40, 0, 4, 0.1]
    assert ruling(verdict(stage(rows(40) + failed(9, 40)), completed=0, ending=STOPPED)) == ("fail", "slo")


def test_a_lost_worker_is_reported_with_its_gap_and_hides_no_fault():
    efforts = [Effort(0, 100, 1, 0), Effort(1, 30, 1, 0, lost_at=30, replaced_at=36.5)]
    lost = stage(rows(90) + failed(10, 90, Cause.MISSING), efforts=efforts)
    found = verdict(lost)
    assert ruling(found) == ("unproven", "worker-lost")
    assert [found.values[key] for key in ("errors", "missing", "workers_lost", "worker_gap_s")] == [0, 10, 1, 6.5]
    found = verdict(lost, ttft_p50=0.01)
    assert ruling(found) == ("fail", "slo")
    assert "a gap of 6.5 s. 10 requests are missing" in found.summary


@pytest.mark.parametrize(
    ("figures", "effort", "workers"),
    [
        (rows(lag=3, ttft=3.1), Effort(0, 200, 198, 150), 4),  # it needed two cores
        (rows(lag=0.02), Effort(0, 100, 99, 0), 2),
        (rows(ttft=0.015), Effort(0, 100, 99, 0), 2),  # its turns are too short for timers to show
        (rows(), Effort(0, 100, 20, 90), 2),  # starved of CPU
    ],
)
def test_a_saturated_driver_names_the_workers_needed_and_never_blames_the_server(figures, effort, workers):
    found = verdict(stage(figures, planned=OPEN, efforts=[effort]), planned=[OPEN], ttft_p50=0.01)
    assert ruling(found) == ("unproven", "driver-saturated")
    assert f"{workers} workers" in found.summary


def test_a_saturated_driver_excuses_timeouts_and_no_other_error():
    def with_errors(cause):
        return ruling(verdict(stage(rows(90, lag=1) + failed(10, 90, cause), efforts=[Effort(0, 100, 99, 80)])))

    assert with_errors(Cause.TIMEOUT) == ("unproven", "driver-saturated")
    assert with_errors(Cause.HTTP_5XX) == ("fail", "slo")


@pytest.mark.parametrize(
    ("figures", "effort"),
    [
        (rows(3, lag=0.05, ttft=0.06), Effort(0, 3, 0.3, 2)),  # a short run on a busy machine
        (rows(80) + rows(20, 80, lag=15), Effort(0, 100, 5, 20)),  # one pause
        (rows(lag=0.03, ttft=2), Effort(0, 100, 95, 55)),  # late by little, for this server
    ],
)
def test_a_driver_that_is_merely_busy_is_not_saturated(figures, effort):
    assert ruling(verdict(stage(figures, efforts=[effort]))) == PASS


@pytest.mark.parametrize(("planned", "slow"), [(OPEN, rows(9, 91, ttft=2, lag=1.9)), (CLOSED, rows(4, 91, ttft=2))])
def test_a_tail_that_a_pause_of_the_driver_explains_is_not_the_servers(planned, slow):
    paused = stage(rows(91) + slow, planned=planned, efforts=[Effort(0, 100, 1, 2)])
    assert ruling(verdict(paused, planned=[planned], ttft_p99=1)) == ("unproven", "driver-saturated")
    on_time = [structs.replace(each, lag=0) for each in slow]
    stalled = stage(rows(91) + on_time, planned=planned, efforts=[Effort(0, 100, 1, 0.1)])
    assert ruling(verdict(stalled, planned=[planned], ttft_p99=1)) == ("fail", "slo")


def test_a_limit_that_is_finer_than_the_drivers_own_delay_is_not_held_against_the_server():
    lagging = stage(rows(9, ttft=0.03), efforts=[Effort(0, 9, 1, 3)])
    assert ruling(verdict(lagging, ttft_p99=0.001)) == ("unproven", "driver-saturated")
    assert ruling(verdict(stage(rows(9, ttft=0.3), efforts=lagging.efforts), ttft_p99=0.001)) == ("fail", "slo")


def test_right_canaries_pass_with_their_bound_but_only_once_they_were_closed():
    legs = alone(OPENING), stage(canaried(3000))
    found = verdict(*legs, alone(CLOSING), canaries=0.1)
    assert (ruling(found), found.values["checked_replies"]) == (PASS, 300)
    assert "95% confidence" in found.summary
    assert ruling(verdict(*legs, canaries=0.1)) == ("unproven", "unmeasured")


def test_a_model_that_cannot_repeat_a_code_is_measured_and_unproven():
    found = verdict(alone(OPENING, "tok tok"), stage(rows()), canaries=0.1)
    assert (ruling(found), found.values["requests"]) == (("unproven", "vacuous"), 100)
    slow = verdict(alone(OPENING, "tok tok"), stage(rows()), canaries=0.1, ttft_p50=0.01)
    assert ruling(slow) == ("fail", "slo")
    assert found.summary.split(".")[0] in slow.summary


def test_a_failed_opening_canary_is_one_more_error_where_errors_are_allowed():
    opening = alone(OPENING)
    opening = leg([exchange(opening.exchanges[0].request, SERVER_ERROR), *opening.exchanges[1:]], OPENING)
    flaky = stage(canaried(100) + failed(10, 100))
    assert ruling(verdict(opening, flaky, alone(CLOSING), canaries=0.1, error_rate=0.2)) == PASS


def test_a_leak_outranks_a_limit_and_fails_an_interrupted_soak():
    leaked = exchange("r", canary(NONCE, 5).expect.contains, mark=Mark.LEAK)
    leaky = stage(rows(1, mark=Mark.LEAK) + rows(9, 1), kept=[leaked])
    found = verdict(leaky, completed=0, ending=STOPPED, ttft_p50=0.01)
    assert ruling(found) == ("fail", "leak")
    assert "ttft_p50 was" in found.summary


@pytest.mark.parametrize(
    ("wrong", "right_alone", "expected"),
    [
        (6, True, ("fail", "corrupt-under-load")),
        (3, True, ("unproven", "too-few")),
        (1, True, PASS),
        (6, False, PASS),
    ],
)
def test_wrong_canaries_count_when_they_are_right_alone(wrong, right_alone, expected):
    asked = [canary(NONCE, n) for n in range(wrong)]
    kept = [exchange(each, "No.", mark=Mark.WRONG) for each in asked]
    loaded = stage(canaried(1000, lambda n: n % 100 == 0 and n < 100 * wrong), kept=kept)
    tries = [
        exchange(
            structs.replace(each, about=Place(loaded.heading.id, n)), each.expect.contains if right_alone else "No"
        )
        for n, each in enumerate(asked)
    ]
    found = verdict(alone(OPENING), loaded, leg(tries * TRIES, RECHECK), alone(CLOSING), canaries=0.1)
    assert (ruling(found), found.values["wrong_replies"]) == (expected, wrong)


def with_suspects(number, count, places, *alone_gives, mark=Mark.WRONG, usual=Mark.RIGHT, more=()):
    """A stage with suspects at these places, and 24 of them asked again alone. None gives the right answer."""
    figures = rows(count, mark=usual)
    for place in places:
        figures[place].mark = mark
    made = stage([*figures, *more], number)
    kept = [Exchange(canary(NONCE, number * 10**5 + n), answer("No"), figures[n], made.heading.id) for n in places]
    again = [structs.replace(each.request, about=Place.of(each)) for each in kept[:: -(-len(kept) // 24) or 1]]
    tries = [exchange(each, gives or each.expect.contains) for gives in alone_gives for each in again]
    return replace(made, exchanges=kept), leg(tries, RECHECK)


def all_canaries(*stages, **limits):
    legs = [each for pair in stages for each in pair]
    return verdict(alone(OPENING), *legs, alone(CLOSING), planned=[CLOSED] * len(stages), canaries=1, **limits)


RIGHT_ALONE = [None] * TRIES


def test_sound_stages_do_not_excuse_a_corrupt_one():
    own_mistakes = [with_suspects(n, 2000, range(0, 2000, 80), "No") for n in (1, 2, 3, 4)]
    assert ruling(all_canaries(*own_mistakes)) == PASS
    found = all_canaries(*own_mistakes, with_suspects(5, 2000, range(0, 2000, 4), *RIGHT_ALONE))
    assert ruling(found) == ("fail", "corrupt-under-load")
    assert "500 of 2000 checked replies in stage 5" in found.summary
    diluted = all_canaries(with_suspects(1, 30_000, ()), with_suspects(2, 100, range(0, 100, 4), *RIGHT_ALONE))
    assert ruling(diluted) == ("fail", "corrupt-under-load")


def test_hours_of_right_replies_do_not_excuse_a_bad_minute():
    assert ruling(all_canaries(with_suspects(1, 30_000, range(0, 30_000, 1500), *RIGHT_ALONE))) == PASS
    found = all_canaries(with_suspects(1, 30_000, range(7200, 7260, 3), *RIGHT_ALONE))
    assert ruling(found) == ("fail", "corrupt-under-load")
    assert "around 2:00:00" in found.summary


def test_errors_that_a_plan_allows_never_stand_in_for_asking_a_suspect_alone():
    def with_tries(*results):
        second = with_suspects(2, 2000, range(0, 2000, 7), *results, more=failed(1, 2000))
        return ruling(all_canaries(with_suspects(1, 2000, [5], "No"), second))

    assert with_tries(SERVER_ERROR) == with_tries() == ("unproven", "unmeasured")
    assert with_tries(SERVER_ERROR, *RIGHT_ALONE) == ("fail", "corrupt-under-load")


@pytest.mark.parametrize(
    ("places", "status"), [(range(1, 20_000, 1100), "pass"), (range(1, 20_000, 100), "fail"), (range(500, 519), "fail")]
)
def test_floods_are_a_share_of_all_replies_and_a_burst_of_them_fails(places, status):
    legs = with_suspects(1, 20_000, places, *RIGHT_ALONE, mark=Mark.DEGENERATE, usual=Mark.UNCHECKED)
    assert verdict(*legs).status == status


def test_right_canaries_do_not_excuse_ordinary_replies_that_flood_even_alone():
    stories = [n for n in range(1000) if n % 10]
    legs = with_suspects(1, 1000, stories, "!" * 40, mark=Mark.DEGENERATE)
    assert ruling(verdict(alone(OPENING), *legs, alone(CLOSING), canaries=0.1)) == ("unproven", "vacuous")


def test_a_pass_names_its_empty_replies():
    found = verdict(stage([structs.replace(row, ttft=None) if row.position % 4 == 0 else row for row in rows()]))
    assert (ruling(found), "25 empty ones" in found.summary) == (PASS, True)


def test_a_soak_stopped_after_its_server_went_bad_fails_with_the_time():
    soaked = stage(canaried(20_000, lambda n: n >= 18_000))
    found = verdict(alone(OPENING), soaked, canaries=0.1, completed=0, ending=STOPPED)
    assert (ruling(found), found.values["degraded_at_s"]) == (("fail", "degraded"), 18_000)
    assert "5:00:00 into the run" in found.summary


@pytest.mark.parametrize("bad", [{"mark": Mark.DEGENERATE}, {"ttft": None}])
def test_replies_that_turn_degenerate_or_empty_fail_without_canaries(bad):
    found = verdict(stage(rows(990) + rows(10, 990, **bad)))
    assert (ruling(found), found.values["degraded_at_s"]) == (("fail", "degraded"), 990)


def test_a_server_that_is_bad_only_at_the_close_turned_after_its_last_right_canary():
    found = verdict(alone(OPENING), stage(canaried(100)), alone(CLOSING, "No."), canaries=0.1)
    assert (ruling(found), found.values["degraded_at_s"]) == (("fail", "degraded"), 90)


def test_a_server_that_recovered_has_not_degraded():
    soaked = stage(canaried(2000, lambda n: 1000 <= n < 1800))
    assert verdict(alone(OPENING), soaked, canaries=0.1, completed=0, ending=STOPPED).status == "unproven"


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3, 0.5, 0.8])
def test_a_model_that_errs_at_a_steady_rate_never_seems_to_turn(rate):
    random = Random(0)
    for _ in range(200):
        timeline = Timeline()
        for at in range(random.choice([20, 100, 500])):
            (timeline.bad if random.random() < rate else timeline.good).append(at)
        assert not ((turn := timeline.turn()) and turn.sure)


def test_many_wrong_replies_never_pass_without_canaries():
    assert ruling(verdict(stage(rows(mark=Mark.DEGENERATE)))) == ("unproven", "vacuous")
    assert ruling(verdict(stage(rows(5, mark=Mark.WRONG) + rows(95, 5)))) == ("unproven", "vacuous")


@pytest.mark.parametrize(
    "keys",
    [
        {"duration": 1},
        {"concurrency": 1},
        {"concurrency": 1, "rate": 1, "duration": 1},
        {"rate": 1, "duration": 1, "requests": 1},
        {"concurrency": 8, "requests": 7},
    ],
)
def test_a_stage_needs_one_load_and_one_end_that_can_reach_it(keys):
    with pytest.raises(ValueError, match=r"either|cannot reach"):
        Stage(**keys)
