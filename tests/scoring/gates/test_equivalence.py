import pytest
from msgspec.structs import replace

from scoring.gates.equivalence import Config, Diagnostics, Kind, Lane, Planned, judge
from scoring.records import MISSING, Cause, Expect, Mark, Request, ToolCall
from tests.records import REFUSED, SERVER_ERROR, answer, exchange, history, leg

GOOD = [f"reply {n}" for n in range(8)]
ALONE = Config(lanes={"default": Lane("server", "server")}, reference_concurrency=1)


def but(**changes):
    return [changes.get(f"s{n}", reply) for n, reply in enumerate(GOOD)]


def sent(role, replies, concurrency=4, lane="default", number=0, **figures):
    exchanges = [exchange(f"s{n}", reply, **figures) for n, reply in enumerate(replies)]
    return leg(exchanges, role, lane, number, concurrency)


def cell(sync=GOOD, control=GOOD, other=GOOD, **where):
    legs = {"sync": sync, "control": control, "async": other}
    return [sent(role, replies, **where) for role, replies in legs.items() if replies is not None]


def verdict_of(*items, config=None, levels=(4,), samples=8):
    return judge(config or Config(), history(Planned(samples, list(levels)), *items))


def ruling(*items, **keys):
    verdict = verdict_of(*items, **keys)
    return verdict.status, verdict.code


def test_equal_legs_pass_with_every_class_of_metric_at_zero():
    verdict = verdict_of(*cell())
    assert (verdict.status, verdict.code, verdict.findings) == ("pass", "identical", [])
    zeros = ["diverged", "control_diverged", "unmeasured", "empty_replies", "wrong_replies", "diverged_default_c4"]
    zeros += ["control_diverged_default_c4", *(f"unmeasured_cause_{cause}" for cause in Cause)]
    assert {key: verdict.values[key] for key in zeros} == dict.fromkeys(zeros, 0)
    assert "Caches were cold" in verdict.summary


def test_one_changed_reply_fails_with_both_replies_as_evidence():
    sync, control, other = cell(other=but(s5="reply five"))
    verdict = verdict_of(sync, control, other)
    assert (verdict.status, verdict.code, verdict.values["diverged"]) == ("fail", "router-dependent", 1)
    [finding] = verdict.findings
    assert finding.sample == "s5"
    assert "after 6 equal characters" in finding.detail
    assert [(each.leg, each.position) for each in finding.evidence] == [(other.heading.id, 5), (sync.heading.id, 5)]
    assert "--tolerant" in verdict.next_step


@pytest.mark.parametrize(
    ("ours", "theirs", "status"),
    [
        (answer("a", tokens=1), answer("a", tokens=2), "fail"),
        (answer("a", tokens=1), answer("a"), "pass"),
        (answer("a"), answer("a "), "fail"),
        (answer("a"), answer("a", finish="length"), "fail"),
        (answer("a", reasoning="x"), answer("a", reasoning="y"), "fail"),
        (answer(reasoning="a"), answer("a"), "fail"),
        (answer(tool_calls=(ToolCall("f", '{"a":1}'),)), answer(tool_calls=(ToolCall("f", '{"a": 1}'),)), "fail"),
        (answer("a", prompt=5, cached=0), answer("a", prompt=5, cached=4), "pass"),
    ],
)
def test_the_transcript_and_the_token_count_decide(ours, theirs, status):
    assert ruling(*cell(but(s0=ours), but(s0=ours), but(s0=theirs)))[0] == status


def test_a_run_with_no_cell_or_no_sync_leg_has_no_samples():
    assert (judge(Config(), history()).status, judge(Config(), history()).code) == ("unproven", "no-samples")
    assert ruling() == ruling(*cell([], [], [])) == ("unproven", "no-samples")


@pytest.mark.parametrize("reply", ["", " \n\u200b", "always this"])
def test_equal_replies_that_say_nothing_are_vacuous(reply):
    assert ruling(*cell(*[[reply] * 8] * 3)) == ("unproven", "vacuous")


def test_seven_requests_may_share_a_reply_and_some_may_be_empty():
    assert ruling(*cell(*[["yes"] * 7] * 3), samples=7) == ("pass", "identical")
    verdict = verdict_of(*cell(*[but(s1="")] * 3))
    assert (verdict.status, verdict.values["empty_replies"]) == ("pass", 1)


def test_two_failed_requests_never_agree():
    verdict = verdict_of(*cell(*[but(s2=SERVER_ERROR)] * 3))
    assert (verdict.status, verdict.code, verdict.values["unmeasured"]) == ("unproven", "unmeasured", 2)
    assert verdict.values["unmeasured_cause_http_5xx"] == 3


def test_a_failed_sync_request_counts_once_as_a_cause():
    values = verdict_of(*cell(sync=but(s2=SERVER_ERROR))).values
    assert (values["unmeasured"], values["unmeasured_cause_http_5xx"]) == (2, 1)


@pytest.mark.parametrize("legs", [{"other": None}, {"control": None}, {"other": GOOD[:7]}, {"other": but(s0=MISSING)}])
def test_what_was_planned_and_has_no_result_is_unmeasured(legs):
    verdict = verdict_of(*cell(**legs))
    assert (verdict.status, verdict.code) == ("unproven", "unmeasured")
    assert verdict.values["unmeasured_cause_missing"] == verdict.values["unmeasured"] > 0


def test_unmeasured_comes_before_a_diverged_control_which_comes_before_blame():
    assert ruling(*cell(control=but(s0="x"), other=but(s1="y", s2=SERVER_ERROR))) == ("unproven", "unmeasured")
    assert ruling(*cell(control=but(s0="x"), other=but(s1="y"))) == ("unproven", "control-diverged")


def test_without_a_control_the_sentence_says_so():
    verdict = verdict_of(*cell(control=None), config=Config(control=False))
    assert verdict.status == "pass"
    assert "no control leg" in verdict.summary


def test_a_leg_that_never_filled_its_concurrency_proves_nothing():
    serial = leg([exchange(f"s{n}", each, start=2.0 * n) for n, each in enumerate(GOOD)], "async", "default", 0, 4)
    assert ruling(*cell(other=None), serial) == ("unproven", "concurrency-not-reached")


def test_a_server_that_answers_one_at_a_time_is_called_out():
    queued = [exchange(f"s{n}", each, ttft=float(n), streaming=0.5, duration=n + 0.5) for n, each in enumerate(GOOD)]
    verdict = verdict_of(*cell(other=None), leg(queued, "async", "default", 0, 4))
    assert verdict.status == "pass"
    assert "one request at a time" in verdict.summary


def test_a_failing_cell_outranks_an_unproven_one_in_another_lane():
    config = Config(lanes={"a": Lane("w", "x"), "b": Lane("y", "z")})
    verdict = verdict_of(*cell(control=but(s0="x"), lane="a"), *cell(other=but(s3="x"), lane="b"), config=config)
    assert (verdict.status, verdict.code) == ("fail", "router-dependent")
    assert [verdict.values[key] for key in ("control_diverged_a_c4", "diverged_a_c4", "diverged_b_c4")] == [1, 0, 1]


def test_the_sentence_names_eight_samples_and_counts_the_rest():
    replies = [f"reply {n}" for n in range(11)]
    summary = verdict_of(*cell(replies, replies, [f"{each}!" for each in replies]), samples=11).summary
    assert "s7 and 3 more" in summary


@pytest.mark.parametrize(
    ("moved", "code"), [({"steps": 9.0}, "identical"), ({"steps": 0.0}, "vacuous"), ({}, "vacuous")]
)
def test_a_required_series_must_move(moved, code):
    verdict = verdict_of(*cell(), Diagnostics("default", moved), config=Config(required_diagnostics=["steps"]))
    assert (verdict.code, verdict.values.get("async_steps")) == (code, moved.get("steps"))


def test_cold_legs_from_before_a_lane_started_over_do_not_count():
    stale = cell(["cold"] * 8, but(s0="x"), None)
    verdict = verdict_of(*stale, sent("warm-up", [SERVER_ERROR] * 8, 1), *cell())
    assert verdict.status == "pass"
    assert "Caches were warmed first" in verdict.summary


def with_tools(role, tools, prose="some prose"):
    requests = [Request(kind, {"kind": kind}, about=Kind(kind)) for kind in ("prose", "tool")]
    return leg([exchange(requests[0], prose), exchange(requests[1], tools)], role, "default")


def test_a_built_in_kind_is_left_out_only_when_both_servers_refuse_it():
    keys = {"config": Config(control=False), "levels": [1], "samples": 2}
    verdict = verdict_of(with_tools("sync", REFUSED), with_tools("async", REFUSED), **keys)
    assert (verdict.status, verdict.values["samples"]) == ("pass", 1)
    assert "refuse them: tool" in verdict.summary
    for ours, theirs in (("a call", REFUSED), (SERVER_ERROR, SERVER_ERROR)):
        assert ruling(with_tools("sync", ours), with_tools("async", theirs), **keys) == ("unproven", "unmeasured")


def test_when_every_kind_is_refused_the_sentence_gives_the_refusal():
    legs = [with_tools(role, REFUSED, REFUSED) for role in ("sync", "control", "async")]
    verdict = verdict_of(*legs, levels=[1], samples=2)
    assert verdict.status == "unproven"
    assert REFUSED.detail in verdict.summary


def test_a_users_own_refused_sample_is_never_left_out():
    assert ruling(*cell(*[but(s0=REFUSED)] * 3)) == ("unproven", "unmeasured")


def test_a_repeated_control_that_diverges_lifts_the_blame():
    repeats = [sent("control", GOOD, number=1), sent("control", but(s6="x"), number=2)]
    assert ruling(*cell(other=but(s0="x")), *repeats) == ("unproven", "control-diverged")


def test_a_fault_stands_when_the_repeats_hold_or_are_cut_short():
    repeats = [sent("control", GOOD, number=1), sent("control", [MISSING] * 8, number=2)]
    verdict = verdict_of(*cell(other=but(s0="x")), *repeats)
    assert (verdict.status, verdict.values["unmeasured"]) == ("fail", 0)
    assert "held 2 times" in verdict.summary


def test_a_divergence_on_which_every_repeat_failed_is_unmeasured():
    failing = [sent("control", but(s0=SERVER_ERROR), number=n) for n in (1, 2)]
    verdict = verdict_of(*cell(other=but(s0="x")), *failing)
    assert (verdict.code, verdict.values["unmeasured_cause_http_5xx"]) == ("unmeasured", 1)
    assert ruling(*cell(other=but(s0="x")), *failing, sent("control", GOOD, number=3)) == ("fail", "router-dependent")
    assert ruling(*cell(other=but(s0="x")), sent("control", [MISSING] * 8, number=1)) == ("fail", "router-dependent")


def test_a_difference_is_load_dependent_only_with_one_target_on_both_sides():
    legs = [*cell(other=None, concurrency=1), sent("async", GOOD, 2), sent("async", but(s1="x"), 4)]
    assert ruling(*legs, config=ALONE, levels=[2, 4]) == ("fail", "load-dependent")
    assert ruling(*legs, config=Config(reference_concurrency=1), levels=[2, 4]) == ("fail", "router-dependent")


def test_legs_that_cells_share_are_counted_once():
    legs = [*cell(but(s0=SERVER_ERROR), but(s1="x"), None, concurrency=1), sent("async", GOOD, 2), sent("async", GOOD)]
    values = verdict_of(*legs, config=ALONE, levels=[2, 4]).values
    assert (values["control_diverged"], values["unmeasured_cause_http_5xx"], values["unmeasured"]) == (1, 1, 3)


def test_equal_replies_that_miss_their_expected_answer_are_reported():
    def marked(role):
        first = exchange(replace(exchange("s0", "").request, expect=Expect(contains="7")), "8", mark=Mark.WRONG)
        return leg([first, exchange("s1", "fine")], role, "default")

    verdict = verdict_of(*map(marked, ("sync", "control", "async")), levels=[1], samples=2)
    assert (verdict.status, verdict.values["wrong_replies"], verdict.values["sync_wrong_replies"]) == ("pass", 1, 1)
    assert "Async replies miss the expected answer: s0." in verdict.summary


def test_no_history_that_stops_early_passes():
    legs = cell()
    assert {ruling(*legs[:n])[0] for n in range(len(legs))} == {"unproven"}
