import pytest
from msgspec.structs import replace

from metrale_load.samples.canary import canary
from scoring.canary import CLOSING, OPENING, RECHECK
from scoring.codes import code
from scoring.gates.isolation import Config, Kind, Role, Rung, TooSlow, judge
from scoring.records import HUNG_UP, MISSING, Cause, Failure, Request
from scoring.suspects import TRIES
from scoring.verdict import Place, Status
from tests.records import REFUSED, SERVER_ERROR, answer, exchange, history, leg

NONCE = "run"
CONFIG = Config("t", concurrency=4, requests=300)
OPENERS = [canary(NONCE, 1000 + number) for number in range(8)]
LOAD = [replace(canary(NONCE, number), about=Kind.SHORT) for number in range(300)]


def answered(requests, results=None):
    """Rightly, but for `results`, which go by position."""
    return [exchange(each, (results or {}).get(n, each.expect.contains)) for n, each in enumerate(requests)]


def wrong(count):
    return dict.fromkeys(range(count), "Code walrus")


def run(load=None, *, alone=(None,) * TRIES, opening=None, closing=None, more=()):
    """Each of `alone` is one try of all that `load` names: None for the right answer."""
    loaded = leg(answered(LOAD, load), Role.LOAD, concurrency=4)
    again = [replace(LOAD[n], about=Place(loaded.heading.id, n)) for n in load or ()]
    tries = [leg([exchange(each, result or each.expect.contains) for each in again], RECHECK) for result in alone]
    return [leg(answered(OPENERS, opening), OPENING), loaded, *more, *tries, leg(answered(OPENERS, closing), CLOSING)]


def judged(legs, config=CONFIG):
    return judge(config, history(*legs, nonce=NONCE))


def ruling(legs, config=CONFIG):
    verdict = judged(legs, config)
    return verdict.status, verdict.code


def rungs(*results):
    requests = [Request(f"length-{size}", {}, about=Rung(size)) for size in (0, 16, 64, 256)]
    results = [answer(prompt=each) if isinstance(each, int) else each for each in results]
    return [leg([exchange(*pair)], Role.LENGTH) for pair in zip(requests, results, strict=False)]


def probe(kind, result):
    return leg([exchange(Request(kind, {}, about=kind), result)], Role.PROBE)


def test_a_pass_states_its_bound():
    verdict = judged(run())
    assert (verdict.status, verdict.code) == (Status.PASS, "isolated")
    assert "0 of 300 checked replies were wrong only under load, so under 1% are" in verdict.summary
    assert verdict.table.rows == [["short", "300", "300", "0", "0", "0", "0", "0"]]


def test_no_history_that_stops_early_passes_and_every_metric_is_there_from_the_start():
    legs = run(wrong(1))
    for end in range(len(legs)):
        assert judged(legs[:end]).status is Status.UNPROVEN
    assert judged([]).values == dict.fromkeys(judged(legs).values, 0)


def test_one_leak_fails_and_names_the_owner_whatever_else_went_wrong():
    legs = run({5: answer(code(NONCE, 9), finish=HUNG_UP), 6: SERVER_ERROR}, alone=())[:-1]
    verdict = judged(legs)
    assert (verdict.status, verdict.code) == (Status.FAIL, "leak")
    [finding] = verdict.findings
    assert (finding.sample, [place.position for place in finding.evidence]) == ("c5", [5, 9])
    assert finding.detail.endswith("the code of c9")


def test_a_leak_into_a_request_sent_alone_fails():
    assert ruling(run(closing={0: code(NONCE, 9)})) == (Status.FAIL, "leak")


def test_four_replies_that_are_wrong_only_under_load_fail_and_one_does_not():
    verdict = judged(run(wrong(4)))
    assert (verdict.status, verdict.code) == (Status.FAIL, "corrupt-under-load")
    assert [each.sample for each in verdict.findings] == ["c0", "c1", "c2", "c3"]
    assert "1 of 300 checked replies were wrong only under load, so under 1.6% are" in judged(run(wrong(1))).summary


def test_degenerate_replies_count_like_wrong_ones():
    assert ruling(run(dict.fromkeys(range(4), "!" * 60))) == (Status.FAIL, "corrupt-under-load")


def test_a_suspect_that_is_wrong_even_once_alone_proves_nothing():
    verdict = judged(run(wrong(12), alone=[None, None, None, None, "Code walrus"]))
    assert verdict.status is Status.PASS
    assert "The model got 12 more wrong" in verdict.summary


@pytest.mark.parametrize("alone", [[], [None] * (TRIES - 1), [None, SERVER_ERROR]])
def test_suspects_that_were_not_measured_alone_neither_fail_nor_pass(alone):
    assert ruling(run(wrong(12), alone=alone)) == (Status.UNPROVEN, "unmeasured")


def test_a_count_too_high_to_pass_and_too_low_to_fail_is_unproven():
    opening, loaded, *rest = run(wrong(3))
    short = type(loaded)(loaded.heading, loaded.exchanges[:40])
    assert ruling([opening, short, *rest], Config("t", 4, 40)) == (Status.UNPROVEN, "too-few")


def test_half_of_the_openers_turning_wrong_is_degraded_and_one_is_not():
    assert ruling(run(closing=wrong(4))) == (Status.FAIL, "degraded")
    assert ruling(run(closing=wrong(1))) == (Status.PASS, "isolated")
    assert "1 of the 8 opening canaries turned wrong" in judged(run(closing=wrong(1))).summary


def test_what_was_wrong_at_the_start_is_not_degraded_at_the_end():
    assert ruling(run(opening=wrong(4), closing=wrong(4))) == (Status.PASS, "isolated")


def test_a_model_that_cannot_repeat_a_code_is_vacuous():
    assert ruling(run(opening=wrong(5))[:1]) == (Status.UNPROVEN, "vacuous")
    assert ruling(run(wrong(60), alone=["Code walrus"])) == (Status.UNPROVEN, "vacuous")


@pytest.mark.parametrize("count", [151, 300])
def test_a_load_with_little_or_nothing_to_check_is_vacuous(count):
    thought = answer(reasoning="Hm", finish="length")
    assert ruling(run(dict.fromkeys(range(count), thought), alone=())) == (Status.UNPROVEN, "vacuous")


def test_replies_that_are_all_padding_under_load_fail():
    padding = answer("\n" * 63, tokens=63, finish="length")
    assert ruling(run(dict.fromkeys(range(299), padding))) == (Status.FAIL, "corrupt-under-load")


@pytest.mark.parametrize("failure", [SERVER_ERROR, REFUSED, MISSING])
def test_one_failed_request_leaves_it_unmeasured(failure):
    verdict = judged(run({7: failure}, alone=()))
    assert (verdict.status, verdict.code) == (Status.UNPROVEN, "unmeasured")
    assert verdict.values[f"unmeasured_cause_{failure.cause}"] == 1
    assert ruling(run(closing={7: failure})) == (Status.UNPROVEN, "unmeasured")


def test_fewer_requests_than_planned_are_unmeasured():
    assert ruling(run(), Config("t", 4, 301)) == (Status.UNPROVEN, "unmeasured")


def test_a_load_that_never_had_its_concurrency_is_unproven():
    opening, loaded, *rest = run()
    serial = [replace(each, figures=replace(each.figures, start=2.0 * n)) for n, each in enumerate(loaded.exchanges)]
    assert ruling([opening, leg(serial, Role.LOAD), *rest]) == (Status.UNPROVEN, "concurrency-not-reached")


def test_a_prompt_counted_far_shorter_than_its_twin_implies_was_cut():
    verdict = judged(run(more=rungs(30, 190, 670, 1024)))
    assert (verdict.status, verdict.code) == (Status.FAIL, "prompt-cut")
    assert "counted as 1024 tokens, where its shorter twin implies about 2590" in verdict.summary


@pytest.mark.parametrize("longest", [2500, REFUSED])
def test_a_prompt_that_is_counted_whole_or_refused_was_not_cut(longest):
    verdict = judged(run(more=rungs(30, 190, 670, longest)))
    assert verdict.status is Status.PASS
    assert "prompt-cut" not in verdict.skipped


def test_prompts_that_nobody_counted_are_a_named_skip():
    assert "prompt-cut" in judged(run(more=rungs(answer(), answer()))).skipped


def test_prompts_that_stopped_short_of_the_context_are_a_named_skip():
    assert "670 tokens, of 8192" in judged(run(more=[*rungs(30, 190, 670), TooSlow(670, 8192)])).skipped["prompt-cut"]


def test_a_feature_that_is_refused_or_ignored_is_skipped_but_a_timeout_is_not():
    verdict = judged(run(more=[probe(Kind.TOOL, REFUSED), probe(Kind.THINKING, "Code")]))
    assert verdict.status is Status.PASS
    assert {"tools", "thinking"} <= set(verdict.skipped)
    assert ruling(run(more=[probe(Kind.TOOL, Failure(Cause.TIMEOUT))])) == (Status.UNPROVEN, "unmeasured")


def test_too_few_requests_for_the_concurrency_are_a_plan_error():
    with pytest.raises(ValueError, match="64 or more"):
        Config("t", requests=63)
