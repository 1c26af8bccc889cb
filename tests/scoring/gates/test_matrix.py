import math

import pytest

from scoring.gates.matrix import Boot, Config, Probe, Roster, judge
from scoring.history import History, Note
from scoring.records import MISSING, Cause, Failure, Request, ToolCall
from scoring.score import score
from scoring.wanted import Wanted
from tests.records import REFUSED, SERVER_ERROR, answer, exchange, history, leg

PROGRAM = "def add_numbers(a, b):\n    return a + b"
THOUGHT = answer("", reasoning="Hm", finish="length")


def call(arguments='{"city": "Lisbon"}', name="get_weather"):
    return answer(tool_calls=(ToolCall(name, arguments),), finish="tool_calls")


def timed(speed, tokens=91):
    return exchange("speed", answer("Once", tokens=tokens), streaming=(tokens - 1) / speed)


def round_of(name="a", boot=None, **changes):
    """A healthy round at 100 tokens a second. A probe may be given other results, or none."""
    healthy = {"coherence": ["Paris"] * 3, "codegen": [PROGRAM], "tool_call": [call()], "long_context": ["paris."]}
    results = healthy | {"speed": [timed(100)]} | changes
    legs = [leg(results.pop("speed"), Probe.SPEED, name)]
    for probe, given in results.items():
        wanted = Wanted(("Lisbon",), "get_weather", "city") if probe == "tool_call" else Wanted(("Paris",))
        legs.append(leg([exchange(Request(probe, {}, about=wanted), each) for each in given], probe, name))
    return boot or Boot(name, "m", ["m"]), *legs


def verdict_of(baseline=None, **changes):
    roster = Roster(["a"], baselines={} if baseline is None else {"a": baseline})
    return judge(Config(), history(roster, *round_of(**changes)))


def bars(**changes):
    return [finding.code for finding in verdict_of(**changes).findings]


def test_a_round_that_clears_every_bar_is_verified():
    verdict = verdict_of()
    assert (verdict.status, verdict.code) == ("pass", "verified")
    assert verdict.values == {"planned": 1, "verified": 1, "skipped": 0, "excluded": 0, "decode_tokens_per_s_a": 100}
    assert verdict.table.rows == [["a", "ok", "ok", "3/3", "ok", "ok", "recalled", "100.0, liveness only", "pass"]]


def test_a_round_that_did_not_boot_fails_with_its_reason_and_is_no_skip():
    record = history(Roster(["a", "b"]), Boot("a", problem="out of memory"), *round_of("b"))
    verdict = score("matrix", Config(), record, skippable=True)
    assert (verdict.status, verdict.code) == ("fail", "below-bar")
    assert (verdict.values["verified"], verdict.values["skipped"]) == (1, 0)
    assert [(each.code, each.detail) for each in verdict.findings] == [("did-not-boot", "out of memory")]


@pytest.mark.parametrize(
    ("listed", "missed"),
    [
        (["x", "m"], []),
        (["m:latest"], []),
        (["m:7b"], ["wrong-model"]),
        (["m2"], ["wrong-model"]),
        ([], ["wrong-model"]),
        (None, ["not-probed"]),
    ],
)
def test_the_server_must_list_the_round_s_model(listed, missed):
    assert bars(boot=Boot("a", "m", listed)) == missed


def test_a_round_that_names_no_model_says_that_its_identity_is_unchecked():
    assert "Identity is unchecked" in verdict_of(boot=Boot("a", None, ["m"])).summary


@pytest.mark.parametrize(
    ("replies", "missed"),
    [
        (["Paris", "Lyon", "Paris"], []),
        (["Paris", "Lyon", "Parisian"], ["coherence"]),
        (["Paris"], []),
        ([""], ["coherence"]),
        ([], ["not-probed"]),
        (["Paris", "Lyon", SERVER_ERROR], ["not-probed"]),
        (["Paris", THOUGHT, THOUGHT], ["not-probed"]),
        (["Lyon", "Lyon", SERVER_ERROR], ["coherence"]),
    ],
)
def test_coherence_needs_two_right_answers_or_all_that_were_asked(replies, missed):
    assert bars(coherence=replies) == missed


@pytest.mark.parametrize(
    "text",
    [
        f"Here it is:\n```python\n{PROGRAM}\n```\nIt's simple.",
        f"{PROGRAM}\n\nThat's all.",
        "```python\r\ndef add_numbers(\r\n    a, b\r\n) -> int:\r\n\r\n    return a + b\r\n```",
        "1. Code:\n   ```\n   def add_numbers(a, b):\n       return a + b\n   ```",
        "def add_numbers(a, b): return a + b",
        "Here it is: `def add_numbers(a, b): return a + b`.",
        f"```python\n{PROGRAM}```",
        "def add_numbers(a, b):\n    # Add `a` and `b`.\n    return a + b",
        "def add_numbers(a, b):\n    '\\d'\n    return a + b",
    ],
)
def test_a_function_is_found_in_or_out_of_a_fence(text):
    assert bars(codegen=[text]) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Use add_numbers(a, b).",
        PROGRAM.replace("add_numbers", "add_numbers2"),
        "def add_numbers(a, b):\nreturn a + b",
        f"{PROGRAM} +",
        f"{PROGRAM}\0",
        f"{PROGRAM} # \ud800",
        PROGRAM + "(" * 5000,
        PROGRAM + "+a" * 50_000,
    ],
    ids=range(9),
)
def test_a_function_that_is_absent_or_does_not_parse_misses_codegen(text):
    assert bars(codegen=[text]) == ["codegen"]


@pytest.mark.parametrize(
    ("result", "missed"),
    [
        (call('{"city": "lisbon, Portugal"}'), []),
        (call('{"city": "Porto"}'), ["tool_call"]),
        (call('{"town": "Lisbon"}'), ["tool_call"]),
        (call('{"city": "Lisbon"'), ["tool_call"]),
        (call(name="get_time"), ["tool_call"]),
        ("It is sunny in Lisbon.", ["tool_call"]),
        (REFUSED, []),
        (Failure(Cause.HTTP_4XX, status=422), []),
        (Failure(Cause.HTTP_4XX, status=429), ["not-probed"]),
    ],
)
def test_a_tool_call_needs_the_right_tool_and_argument_unless_tools_are_refused(result, missed):
    assert bars(tool_call=[result]) == missed


def test_refused_tools_are_named_and_a_refusal_passes_no_other_bar():
    assert "tools" in verdict_of(tool_call=[REFUSED]).skipped
    assert bars(codegen=[REFUSED]) == ["not-probed"]


@pytest.mark.parametrize(("results", "shown"), [(["Lyon"], "lost"), ([SERVER_ERROR], "not probed"), ([], "not probed")])
def test_long_context_is_reported_and_never_gated(results, shown):
    verdict = verdict_of(long_context=results)
    assert (verdict.status, verdict.table.rows[0][6]) == ("pass", shown)


@pytest.mark.parametrize(
    ("speed", "baseline", "missed"), [(90, 100, []), (29.97, 33.3, []), (89.99, 100, ["tps"]), (500, 100, [])]
)
def test_speed_may_be_exactly_a_tenth_under_the_baseline(speed, baseline, missed):
    assert bars(speed=[timed(speed)], baseline=baseline) == missed


def test_speed_is_the_median_so_one_slow_reply_fails_nothing():
    assert bars(speed=[timed(10), timed(100), timed(101)], baseline=100) == []
    assert bars(speed=[timed(10), timed(11), timed(1000)], baseline=100) == ["tps"]


@pytest.mark.parametrize("streaming", [math.nan, math.inf, 1e-320, -1.0])
def test_a_speed_that_is_not_finite_and_positive_misses_its_bar_and_spoils_no_metric(streaming):
    verdict = verdict_of(speed=[exchange("speed", answer("Once", tokens=64), streaming=streaming)])
    assert [each.code for each in verdict.findings] == ["tps"]
    assert all(map(math.isfinite, verdict.values.values()))


@pytest.mark.parametrize("baseline", [None, 0.0, -5.0, math.nan, math.inf])
def test_without_a_finite_positive_baseline_speed_is_liveness_only(baseline):
    verdict = verdict_of(baseline=baseline)
    assert verdict.status == "pass"
    assert "liveness only" in verdict.summary


@pytest.mark.parametrize(("tokens", "streaming"), [(None, 60.0), (64, 0.0)])
def test_a_baseline_is_not_met_by_a_speed_that_is_unknown(tokens, streaming):
    verdict = verdict_of(speed=[exchange("speed", answer("Once", tokens=tokens), streaming=streaming)], baseline=100)
    assert (verdict.status, verdict.code) == ("unproven", "not-probed")


@pytest.mark.parametrize(("tokens", "baseline"), [(2, 100), (None, None)])
def test_a_reply_that_is_too_short_to_time_or_has_no_baseline_to_meet_leaves_speed_unjudged(tokens, baseline):
    verdict = verdict_of(speed=[exchange("speed", answer("Once", tokens=tokens), streaming=1.0)], baseline=baseline)
    assert verdict.status == "pass"
    assert "unjudged" in verdict.summary
    assert "decode_tokens_per_s_a" not in verdict.values


def test_reasoning_is_timed_like_any_other_output():
    thought = exchange("speed", answer("", reasoning="Hm", finish="length", tokens=51), streaming=1.0)
    assert bars(speed=[thought], baseline=100) == ["tps"]


def test_a_failed_speed_request_is_zero_and_unproven():
    verdict = verdict_of(speed=[timed(100), exchange("speed", SERVER_ERROR)], baseline=100)
    assert (verdict.status, verdict.code, verdict.values["decode_tokens_per_s_a"]) == ("unproven", "not-probed", 0)


@pytest.mark.parametrize("probe", ["coherence", "codegen", "tool_call", "speed"])
def test_a_probe_that_did_not_run_is_unproven(probe):
    verdict = verdict_of(**{probe: []})
    assert (verdict.status, verdict.code) == ("unproven", "not-probed")


def test_a_planned_round_with_no_result_is_unproven():
    verdict = judge(Config(), history(Roster(["a", "b"]), *round_of("a")))
    assert (verdict.status, verdict.code, verdict.values["verified"]) == ("unproven", "no-result", 1)


def test_a_missed_bar_fails_a_run_that_is_then_interrupted():
    record = history(Roster(["a", "b"]), *round_of(codegen=["No."], tool_call=[MISSING]), ending=None)
    verdict = score("matrix", Config(), record)
    assert (verdict.status, verdict.code) == ("fail", "below-bar")
    assert "a (codegen, not-probed); b (no-result)" in verdict.summary


@pytest.mark.parametrize("record", [History(), History(notes=[Note.of(Roster([], {"a": "too big"}, ["b"]))])])
def test_with_no_round_planned_nothing_passes(record):
    verdict = judge(Config(), record)
    assert (verdict.status, verdict.code, verdict.values["planned"]) == ("unproven", "no-rounds", 0)


def test_the_sentence_gives_the_tally_and_names_three_skips():
    roster = Roster(["a"], dict.fromkeys("vwxyz", "big"), ["p", "q"])
    told = "Verified 1 of 1 planned rounds. Skipped 5: v (big), w (big), x (big) and 2 more. Excluded 2."
    assert judge(Config(), history(roster, *round_of())).summary.startswith(told)
