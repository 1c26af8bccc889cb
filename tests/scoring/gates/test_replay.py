import pytest

from scoring.gates.replay import RETRIES, TOOL_TURN, TURNS, Config, Role, Turn, judge
from scoring.history import Ending
from scoring.records import MISSING, Request, ToolCall
from scoring.score import score
from scoring.wanted import Wanted
from tests.records import REFUSED, SERVER_ERROR, answer, exchange, history, leg

CONFIG = Config("t", rounds=2)
RIGHT, WRONG = "The code is 48213.", "The code is 59324."


def reply(text=RIGHT, **changes):
    return answer(text, **{"tokens": 20, "prompt": 1000, "cached": 990, **changes})


def call(arguments='{"code": "48213"}', name="enter_code", **changes):
    return reply("", tool_calls=(ToolCall(name, arguments),), finish="tool_calls", **changes)


def asked(id, result):
    wanted = Wanted(("48213",), "enter_code", "code") if id == TOOL_TURN else Wanted(("48213",))
    return exchange(Request(id, {}, about=wanted), result)


def talk(role, number=0, usual=None, **turns):
    """Four turns, of which t1 to t4 may be given."""
    return leg([asked(id, turns.get(f"t{n}", usual or reply())) for n, id in enumerate(TURNS, 1)], role, number=number)


def run(*more, reference=None, first=None, **second):
    """A reference and two rounds. The keywords change the second round."""
    rounds = [talk(Role.REPLAY, 1, **first or {}), talk(Role.REPLAY, 2, **second)]
    return history(talk(Role.REFERENCE, **reference or {}), *rounds, *more)


def throughout(*more, **turns):
    return run(*more, reference=turns, first=turns, **turns)


def retries(id, *results):
    return leg([asked(id, each) for each in results], Role.RETRY)


def tool_path(uncached, *cached):
    replays = [leg([asked(TOOL_TURN, each)], Role.REPLAY, number=n) for n, each in enumerate(cached, 1)]
    return leg([asked(TOOL_TURN, uncached)], Role.REFERENCE), *replays


def ruling(record, **how):
    verdict = score("replay", CONFIG, record, **how)
    return verdict.status, verdict.code


def test_equal_replays_from_the_cache_are_invariant():
    assert ruling(run()) == ("pass", "invariant")
    counts = {"rounds": 2, "invariant": 2, "jittered": 0, "collapsed": 0, "poisoned": 0, "unmeasured": 0}
    assert judge(CONFIG, run(t1=reply(cached=700))).values == counts | {"min_cached_prompt_tokens": 700}


def test_other_words_around_the_same_fact_are_jitter():
    verdict = judge(CONFIG, run(t3=reply("It is 48213, I think.")))
    assert (verdict.status, verdict.code, verdict.values["jittered"]) == ("pass", "jittered", 1)
    assert "1 jittered" in verdict.summary


@pytest.mark.parametrize(("tokens", "code"), [(9, "collapsed"), (10, "jittered"), (40, "jittered"), (41, "collapsed")])
def test_half_and_twice_the_length_are_still_jitter(tokens, code):
    assert judge(CONFIG, run(t2=reply(tokens=tokens))).code == code


def test_a_collapse_names_the_round_the_turn_both_counts_and_both_finish_reasons():
    verdict = judge(CONFIG, run(t3=reply(tokens=25, finish="length")))
    assert (verdict.status, verdict.code) == ("fail", "collapsed")
    assert "turn-3 in round 2: 20 tokens ending in stop became 25 ending in length" in verdict.summary
    assert len(verdict.findings[0].evidence) == 2


def test_reasoning_does_not_count_towards_the_length():
    assert ruling(run(t1=reply(reasoning="x" * 9 * len(RIGHT), tokens=200))) == ("pass", "jittered")
    assert ruling(run(t1=reply("48213", reasoning="x" * 100))) == ("fail", "collapsed")


def test_without_token_counts_the_length_is_in_characters():
    assert ruling(run(t1=reply(tokens=None))) == ("pass", "invariant")
    assert ruling(run(t1=reply("48213", tokens=None))) == ("fail", "collapsed")


@pytest.mark.parametrize("text", [WRONG, "The code is 482130.", "The code is unknown."])
def test_a_lost_fact_of_normal_length_is_poison(text):
    assert ruling(run(t4=reply(text))) == ("fail", "poisoned")


def test_a_fact_that_the_reference_never_had_cannot_be_lost():
    assert ruling(run(reference={"t2": reply(WRONG)}, t2=reply("The code is 11111."))) == ("pass", "jittered")


def test_a_round_is_its_worst_turn_and_collapse_outranks_poison():
    verdict = judge(CONFIG, run(first={"t1": reply(WRONG), "t2": SERVER_ERROR}, t1=reply(WRONG), t2=reply(tokens=2)))
    assert verdict.code == "collapsed"
    assert [verdict.values[each] for each in ("collapsed", "poisoned", "unmeasured")] == [1, 1, 0]


@pytest.mark.parametrize("result", [SERVER_ERROR, MISSING, reply("", reasoning="Hm", finish="length")])
def test_a_replay_with_no_answer_is_unmeasured_and_never_skipped(result):
    assert ruling(run(t2=result), skippable=True) == ("unproven", "unmeasured")


def test_two_empty_replies_are_unmeasured_and_one_is_a_collapse():
    assert ruling(throughout(usual=reply("", tokens=0)), skippable=True) == ("unproven", "unmeasured")
    assert ruling(run(t2=reply("", tokens=0))) == ("fail", "collapsed")


def test_a_failed_reference_is_unmeasured():
    verdict = score("replay", CONFIG, history(leg([asked(TURNS[0], SERVER_ERROR)], Role.REFERENCE)), skippable=True)
    assert (verdict.status, verdict.code, verdict.values["unmeasured"]) == ("unproven", "unmeasured", 2)
    assert "HTTP 500" in verdict.summary


def test_a_model_that_reads_no_fact_proves_nothing():
    assert ruling(throughout(usual=reply(WRONG))) == ("unproven", "unmeasured")
    assert ruling(throughout(usual=reply(WRONG)), skippable=True) == ("skipped", "unmeasured")


def test_a_missing_round_is_incomplete():
    assert ruling(history(talk(Role.REFERENCE), talk(Role.REPLAY, 1))) == ("unproven", "incomplete")
    assert ruling(run(usual=MISSING)) == ("unproven", "incomplete")
    assert ruling(run(*tool_path(call(), call()))) == ("unproven", "incomplete")


def test_no_history_that_stops_early_passes():
    legs = run(*tool_path(call(), call(), call())).legs
    for end in range(len(legs)):
        verdict = score("replay", CONFIG, history(*legs[:end], ending=None))
        assert verdict.status == "unproven"
        assert {"rounds", "invariant", "jittered", "collapsed", "poisoned", "unmeasured"} <= verdict.values.keys()


def test_a_recorded_fault_fails_a_run_that_is_then_interrupted():
    legs = talk(Role.REFERENCE), talk(Role.REPLAY, 1, t1=reply(WRONG), t4=MISSING)
    assert ruling(history(*legs, ending=Ending("interrupted", "Stopped."))) == ("fail", "poisoned")


@pytest.mark.parametrize(
    ("cached", "code"), [(None, "vacuous"), (0, "vacuous"), (24, "vacuous"), (499, "vacuous"), (500, "invariant")]
)
def test_a_first_turn_must_report_half_its_prompt_as_cached(cached, code):
    verdict = score("replay", CONFIG, run(t1=reply(cached=cached)), skippable=True)
    assert (verdict.status, verdict.code) == ("unproven" if code == "vacuous" else "pass", code)
    assert verdict.values.get("min_cached_prompt_tokens") == cached


@pytest.mark.parametrize("cached", [None, 0])
def test_a_server_with_no_cache_counts_is_skipped_only_where_the_plan_allows(cached):
    record = throughout(usual=reply(cached=cached))
    assert ruling(record) == ("unproven", "vacuous")
    assert ruling(record, skippable=True) == ("skipped", "vacuous")
    assert ruling(record, skippable=True, require=["replay"]) == ("unproven", "vacuous")


def test_a_turn_that_strays_without_the_cache_too_is_no_fault_and_no_proof():
    record = run(retries("turn-2", reply(cached=0), reply(WRONG, cached=0)), t2=reply(WRONG))
    assert ruling(record) == ("unproven", "unmeasured")
    assert ruling(record, skippable=True) == ("skipped", "unmeasured")


def test_a_server_that_went_bad_for_good_is_not_skipped_as_a_weak_model():
    record = run(*(retries(id, reply(WRONG, cached=0)) for id in TURNS), usual=reply(WRONG))
    assert ruling(record, skippable=True) == ("unproven", "unmeasured")


@pytest.mark.parametrize("retry", [reply(cached=0), SERVER_ERROR, reply(WRONG)])
def test_a_retry_that_held_or_failed_or_came_from_the_cache_excuses_nothing(retry):
    assert ruling(run(retries("turn-2", retry), t2=reply(WRONG))) == ("fail", "poisoned")


@pytest.mark.parametrize(
    ("damaged", "code"), [(reply(WRONG), "poisoned"), (reply(tokens=96, finish="length"), "collapsed")]
)
def test_damage_that_the_reference_shares_fails_when_every_uncached_try_is_right(damaged, code):
    good = [reply(cached=0)] * RETRIES
    assert ruling(throughout(retries("turn-3", *good), t3=damaged)) == ("fail", code)
    assert ruling(throughout(retries("turn-3", *good[1:], reply(WRONG, cached=0)), t3=damaged)) == ("pass", "invariant")


def test_a_suspect_reference_whose_try_failed_is_unmeasured():
    tries = retries("turn-3", *[reply(cached=0)] * (RETRIES - 1), SERVER_ERROR)
    assert ruling(throughout(tries, t3=reply(WRONG)), skippable=True) == ("unproven", "unmeasured")


def test_a_terse_try_that_keeps_the_fact_does_not_excuse_losing_it():
    tries = retries("turn-2", *[reply(cached=0)] * (RETRIES - 1), reply("48213", tokens=4, cached=0))
    assert ruling(run(tries, t2=reply(WRONG)), skippable=True) == ("fail", "poisoned")


def test_only_a_suspect_turn_is_asked_again_and_only_until_it_strays():
    good, bad = asked("turn-2", reply(cached=0)), asked("turn-2", reply(WRONG, cached=0))
    assert not Turn(good, {1: good}).wants_retry(exact=True)
    assert Turn(good, {1: bad}, [good] * (RETRIES - 1)).wants_retry(exact=False)
    assert not Turn(good, {1: bad}, [good] * RETRIES).wants_retry(exact=True)
    assert not Turn(good, {1: bad}, [bad]).wants_retry(exact=True)
    cached = asked("turn-2", reply(WRONG))
    assert [Turn(cached, {1: cached}).wants_retry(exact) for exact in (True, False)] == [True, False]


@pytest.mark.parametrize(
    "cached", [call('{"code": "59324"}'), call('{"code": "48213'), call("[]"), call(name="other"), reply()]
)
def test_a_tool_call_that_was_right_uncached_and_is_wrong_from_the_cache_is_poison(cached):
    verdict = judge(CONFIG, run(*tool_path(call(cached=0), call(), cached)))
    assert (verdict.status, verdict.code, verdict.findings[0].sample) == ("fail", "poisoned", TOOL_TURN)


def test_a_tool_call_that_holds_satisfies_a_plan_that_requires_tools():
    record = run(*tool_path(call(cached=0), call(), call('{"code":48213}')))
    assert ruling(record, require=["tools"]) == ("pass", "jittered")


@pytest.mark.parametrize("path", [[REFUSED], [reply()], [call(cached=0)] * 3])
def test_a_tool_path_that_could_not_be_checked_is_named(path):
    record = run(*tool_path(*path))
    assert ruling(record) == ("pass", "invariant")
    assert ruling(record, require=["tools"]) == ("unproven", "required")


@pytest.mark.parametrize("path", [[SERVER_ERROR], [call(), call(), SERVER_ERROR]])
def test_a_broken_tool_path_does_not_read_as_an_absent_one(path):
    assert ruling(run(*tool_path(*path)), skippable=True) == ("unproven", "unmeasured")
