import pytest
from msgspec.structs import replace

from scoring.gates.equivalence import Config, Planned, judge
from scoring.gates.equivalence.drift import measure
from scoring.records import Token, ToolCall
from tests.records import SERVER_ERROR, answer, exchange, history, leg


def token(text, rival=" other", lead=3.0, shift=0.0):
    """`text` was chosen, `lead` ahead of `rival`."""
    top = [(text, -1.0), (rival, -1.0 - lead), (" c", -7.0), (" d", -8.0), (" e", -9.0)]
    return Token(text, -1.0 + shift, [(name, level + shift) for name, level in top])


def reply(*tokens, count=None, **keys):
    made = answer("".join(each.text for each in tokens), tokens=count or len(tokens), **keys)
    return replace(made, choices=(replace(made.choices[0], tokens=tokens),))


def plain(n, shift=0.0):
    return reply(token(f"Reply{n}", shift=shift), token(" ends", lead=2.0, shift=shift))


def fork(lead):
    """Two replies that part at their second token, each side preferring its own by `lead`."""
    return [
        reply(token("It"), token(ours, theirs, lead), token(ours * 2, shift=shift))
        for ours, theirs, shift in ((" is", " was", 0), (" was", " is", -5))
    ]


def verdict_of(other, sync=None, control=None):
    sync = sync or [plain(n) for n in range(len(other))]
    legs = [
        leg([exchange(f"s{n}", each) for n, each in enumerate(replies)], role, "default", 0, 1)
        for role, replies in {"sync": sync, "control": control or sync, "async": other}.items()
    ]
    return judge(Config(compare="tolerant"), history(Planned(len(sync), [1]), *legs))


def code_with(ours, theirs, among=9):
    others = [plain(n) for n in range(among)]
    return verdict_of([*others, theirs], [*others, ours]).code


def test_a_fork_at_a_near_tie_passes_and_nothing_after_it_is_compared():
    ours, theirs = fork(0.1)
    verdict = verdict_of([plain(0, 0.05), theirs], [plain(0), ours])
    assert (verdict.status, verdict.code) == ("pass", "within-noise")
    assert (verdict.values["diverged"], verdict.values["compared_share"]) == (1, 0.8)
    assert verdict.values["fork_gap"] == pytest.approx(0.2)
    assert "80% of the tokens" in verdict.summary


def test_one_confident_fork_in_a_hundred_fails():
    ours, theirs = fork(0.6)
    others = [plain(n, 0.05) for n in range(99)]
    verdict = verdict_of([*others, theirs], [*map(plain, range(99)), ours])
    assert (verdict.status, verdict.code, verdict.values["beyond_noise"]) == ("fail", "beyond-noise", 1)
    assert [(each.sample, "fork gap of 1.20" in each.detail) for each in verdict.findings] == [("s99", True)]


def test_one_drifting_reply_in_a_hundred_fails_though_its_text_is_equal():
    assert code_with(plain(99), plain(99, -0.5), among=99) == "beyond-noise"


def test_a_small_drift_in_every_reply_fails_with_evidence():
    verdict = verdict_of([plain(n, -0.25) for n in range(16)])
    assert (verdict.code, verdict.values["beyond_noise"], len(verdict.findings)) == ("beyond-noise", 0, 3)


def test_one_bf16_step_in_every_logprob_passes():
    assert verdict_of([plain(n, -0.125) for n in range(16)]).code == "within-noise"


@pytest.mark.parametrize(
    ("control", "other", "code"),
    [(0.15, 0.25, "within-noise"), (0.25, 0.35, "beyond-noise"), (2, 2, "beyond-noise"), (2, 0, "control-diverged")],
)
def test_a_noisy_control_widens_the_tolerance_only_up_to_the_cap(control, other, code):
    legs = [[plain(n, -shift) for n in range(16)] for shift in (other, 0, control)]
    assert verdict_of(*legs).code == code


def test_a_failed_request_never_passes_and_hides_no_fault():
    healthy, slight, far = ([plain(n, shift) for n in range(15)] + [SERVER_ERROR] for shift in (0, -0.25, -1))
    assert verdict_of(healthy).code == "unmeasured"
    assert verdict_of(slight).code == "beyond-noise"
    assert verdict_of(slight, control=healthy).code == "unmeasured"
    assert verdict_of(far, control=healthy).code == "beyond-noise"


def test_missing_or_constant_logprobs_prove_nothing():
    bare = [answer(f"Reply{n} ends") for n in range(4)]
    constant = [reply(token(f"Reply{n}"), token(" ends")) for n in range(4)]
    for verdict in (verdict_of(bare, bare), verdict_of(bare), verdict_of(constant, constant), verdict_of(constant)):
        assert (verdict.status, verdict.code) == ("unproven", "no-logprobs")


def test_one_differing_reply_without_logprobs_does_not_pass():
    assert code_with(answer("this"), answer("that")) == "no-logprobs"


def test_reasoning_without_logprobs_is_not_judged_by_the_answers():
    ours, theirs = fork(3)
    thought = [reply(*each.choices[0].tokens, reasoning=why) for each, why in ((ours, "Think"), (theirs, "Ponder"))]
    assert code_with(*thought) == "no-logprobs"


TOKENS = plain(0).choices[0].tokens


@pytest.mark.parametrize(
    "theirs",
    [
        replace(plain(0), completion_tokens=3),
        reply(*TOKENS, finish="length"),
        reply(*TOKENS, tool_calls=(ToolCall("f", "{}"),)),
        replace(plain(0), choices=(replace(plain(0).choices[0], text="Reply0 ended"),)),
        replace(plain(0), choices=plain(0).choices * 2),
        reply(TOKENS[0]),
        answer("", tokens=1),
    ],
    ids=["count", "finish", "call", "text", "choices", "stopped-early", "empty"],
)
def test_a_difference_that_no_near_tie_explains_fails(theirs):
    assert code_with(plain(0), theirs) == "beyond-noise"


def test_a_near_tie_does_not_excuse_earlier_damage_or_a_smaller_budget():
    ours, theirs = fork(0.1)
    garbled = replace(theirs, choices=(replace(theirs.choices[0], text="XX was was was"),))
    assert code_with(ours, garbled) == "beyond-noise"
    assert code_with(ours, reply(*theirs.choices[0].tokens[:2], finish="length")) == "beyond-noise"


@pytest.mark.parametrize("end", ["", "<|im_end|>", "</s>", "[EOS]", "token_id:2"])
def test_a_near_tie_with_the_end_of_the_text_passes(end):
    assert code_with(reply(token("Yes"), token(".", end, 0.1)), reply(token("Yes"), count=2)) == "within-noise"


@pytest.mark.parametrize("kept", [0, 1])
def test_a_near_tie_between_two_words_does_not_excuse_ending_there(kept):
    tokens = token("It", " That", 0.2), token(" is", " was", 0.2), token(" so")
    assert code_with(reply(*tokens), reply(*tokens[:kept], count=kept + 1)) == "beyond-noise"
    assert measure(reply(*tokens), reply(*tokens[:kept], count=kept + 1), stops=True).gap == pytest.approx(0.2)


def test_a_sampler_that_passes_over_the_likeliest_token_fails():
    likeliest = token(" is", " was", 2.0)
    assert code_with(reply(likeliest), reply(replace(likeliest, text=" was"))) == "beyond-noise"


def test_a_penalty_that_steers_both_servers_alike_is_no_fault():
    steered = replace(token(" is", " was", 2.0), text=" was")
    assert code_with(reply(steered), reply(token(" is", " was", 2.1))) == "within-noise"


def test_a_penalty_does_not_excuse_a_fork_that_is_far_beyond_its_reach():
    steered, sure = replace(token(" is", " was", 0.5), text=" was"), token(" so")
    assert code_with(reply(steered, sure), reply(steered, replace(sure, text=" e"))) == "no-logprobs"
    assert code_with(reply(steered, sure), reply(steered, count=2)) == "no-logprobs"
    forced = reply(replace(token("Sure", "{", 8.0), text="{"))
    ours, theirs = ([plain(0), forced, reply(steered, each)] for each in (sure, replace(sure, text=" e")))
    assert verdict_of(theirs, ours).code == "no-logprobs"


def joined(character, lead):
    """llama.cpp's entry for a character of several tokens."""
    return replace(token("\ufffd", "\ufffd", lead), text=character)


def test_a_fork_inside_a_character_is_not_judged_and_many_such_prove_nothing():
    ours, theirs = reply(token("A"), joined("山", 9), count=4), reply(token("A"), joined("海", 4), count=4)
    assert measure(ours, theirs).hidden
    assert code_with(ours, theirs) == "within-noise"
    assert verdict_of([theirs, theirs, plain(0)], [ours, ours, plain(0)]).code == "no-logprobs"
    assert code_with(reply(token("A"), token(" sure")), theirs) == "beyond-noise"


def test_what_follows_two_parts_of_a_character_that_look_alike_is_not_compared():
    part = token("\ufffd", "\ufffd", 0.1)
    assert code_with(reply(part, token("山")), reply(part, token("海"))) == "within-noise"


def test_ways_of_writing_an_impossible_token_do_not_count_as_drift():
    ours, theirs = (reply(Token("a", 0.0, [("a", 0.0), ("b", never), ("c", never)])) for never in (None, -9999.0))
    assert measure(ours, theirs).steps == [0]
