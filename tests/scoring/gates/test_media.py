import msgspec
import pytest
from msgspec.structs import replace

from scoring.gates.media import OPENING, Check, Config, Form, Omitted, Shown, judge
from scoring.gates.media.reading import said
from scoring.history import History
from scoring.records import MISSING, Answer, Cause, Choice, Failure, Request
from scoring.verdict import Status
from tests.records import REFUSED, SERVER_ERROR, answer, exchange, history, leg

NOT_FOUND = Failure(Cause.HTTP_4XX, "HTTP 404", 404)
NEVER_A_SKIP = [Failure(Cause.HTTP_4XX, f"HTTP {status}", status) for status in (401, 403, 429)]
NUMBERS = ["4821", "7350", "9164", "3597", "6208", "8473", "5039", "2786"]
ORDERS = ["red green blue yellow", "black red white purple", "purple blue white green"]


def ask(id, right, result=None, form=Form.PLAIN, thinking=False, follows="", after="", **figures):
    """A request whose answer is `right`. Unless `result` says otherwise, it gets that answer."""
    shown = Shown(tuple(right.split()), form, follows, after)
    request = Request(id, {}, thinking=thinking, about=msgspec.to_builtins(shown))
    return exchange(request, right if result is None else result, **figures)


def alone(id, right, *results):
    replies = enumerate(results or (right, right))
    return leg([ask(f"{id}-alone-{n}", right, each, Form.ALONE, follows=id) for n, each in replies], Form.ALONE)


def without(id, right, result):
    return ask(f"{id}-stripped", right, result, Form.STRIPPED, follows=id)


def opening(*results):
    return leg([ask(f"opening-{n}", "1357", each) for n, each in enumerate(results, 1)], OPENING)


def control(result="It reads 1000."):
    return leg([without("opening-1", "1357", result)], Check.CONTROL)


def verdict_of(check, exchanges, *more, concurrency=1):
    legs = opening("1357"), leg(exchanges, check, concurrency=concurrency), *more, control()
    return judge(Config("t", checks=[check]), history(*legs))


def held(check, exchanges, *more, **keys):
    """The check's status, once the gate's verdict is seen to follow from it."""
    verdict = verdict_of(check, exchanges, *more, **keys)
    [status] = [row[2] for row in verdict.table.rows if row[0] == check]
    if status == "fail":
        assert (verdict.status, verdict.code) == (Status.FAIL, check)
        assert verdict.findings and all(each.code == check and each.evidence for each in verdict.findings)
    elif status == "pass" and not check.startswith("video"):
        assert verdict.status is Status.PASS
    else:
        assert verdict.status is not Status.FAIL and (status == "pass" or verdict.status is Status.UNPROVEN)
    return status


def batch(*results):
    padded = [*results, *[None] * (len(NUMBERS) - len(results))]
    return [ask(f"image-{n}", *each) for n, each in enumerate(zip(NUMBERS, padded, strict=True))]


def in_batch(exchanges, *more):
    return held(Check.HETEROGENEOUS, exchanges, *more, concurrency=8)


def back_to_back(second=None, *more):
    return [ask("first", "4821"), ask("second", "7350", second, after="first"), *more]


def swapped(first, second):
    return ask("swap-1", "9164 3597", first), ask("swap-2", "3597 9164", second, after="swap-1")


def paths(blocking, streamed=None):
    return [ask("streamed", "4821", streamed or answer("4821", prompt=90)), ask("blocking", "4821", blocking)]


def choices(*texts):
    return Answer(tuple(map(Choice, texts)))


def two_choices(image, text=None):
    return [ask("image", "4821", image), ask("text", "7350", text or choices("7350", "7350"), Form.TEXT)]


def against_chat(small=None, large=None):
    return [
        ask("small", "4821", small or answer("4821", prompt=105, reasoning="Hm."), thinking=True),
        ask("large", "7350", large or answer("7350", prompt=405, reasoning="Hm."), thinking=True),
        ask("small-chat", "4821", answer("4821", prompt=100)),
        ask("large-chat", "7350", answer("7350", prompt=400)),
    ]


def backwards(order):
    return " ".join(order.split()[::-1])


def clips(seen=lambda order: order):
    orders = [each for order in ORDERS for each in (order, backwards(order))]
    return [ask(f"clip-{n}", order, seen(order)) for n, order in enumerate(orders)]


HEALTHY = {
    Check.HETEROGENEOUS: batch(),
    Check.CACHE: back_to_back(None, *swapped(None, None)),
    Check.LONG_PROMPT: [ask("long", "4821", form=Form.BURIED), ask("bare", "4821")],
    Check.HISTORY: [ask(id, number, form=Form.BURIED) for id, number in zip("ab", NUMBERS, strict=False)],
    Check.TOOL_RESULT: [ask(id, number, form=Form.BURIED) for id, number in zip("ab", NUMBERS, strict=False)],
    Check.PATHS: paths(answer("4821", prompt=90)),
    Check.CHOICES: two_choices(choices("4821", "It is 4821.")),
    Check.RESPONSES: against_chat(),
    Check.THINKING: against_chat(),
    Check.VIDEO_ORDER: clips(),
    Check.VIDEO_CONCURRENCY: clips()[::2],
    Check.VIDEO_HISTORY: [ask("a", ORDERS[0], form=Form.BURIED)],
}
WHOLE = [opening("1357"), *(leg(each, check) for check, each in HEALTHY.items()), control()]


def test_right_answers_everywhere_pass():
    verdict = judge(Config("t"), history(*WHOLE))
    assert (verdict.status, verdict.code, verdict.skipped) == (Status.PASS, "seen", {})
    assert verdict.values["passed"] == verdict.values["checks"] == len(Check)


@pytest.mark.parametrize("legs", range(len(WHOLE)))
def test_a_history_that_stops_early_is_unproven_and_has_every_metric(legs):
    verdict = judge(Config("t"), history(*WHOLE[:legs]))
    assert verdict.status is Status.UNPROVEN
    assert verdict.values.keys() == judge(Config("t"), history(*WHOLE)).values.keys()


@pytest.mark.parametrize("check", HEALTHY)
@pytest.mark.parametrize("failure", [*NEVER_A_SKIP, MISSING, Failure(Cause.HTTP_5XX, "HTTP 503", 503)])
def test_a_failed_request_is_an_error_and_never_a_pass_or_a_skip(check, failure):
    exchanges = HEALTHY[check]
    for at in range(len(exchanges)):
        assert held(check, [*exchanges[:at], replace(exchanges[at], result=failure), *exchanges[at + 1 :]]) == "error"
    assert held(check, [replace(each, result=failure) for each in exchanges]) == "error"


@pytest.mark.parametrize("check", HEALTHY)
def test_a_check_that_asked_nothing_is_an_error(check):
    assert held(check, []) == "error"


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("The number is 4821.", "4821"),
        ("**4,821**", "4821"),
        ("4 8 2 1", "4821"),
        ("48210", "48210"),
        ("A 4-digit number: 4821, yes 4821", "4821"),
        ("<think>7350?</think>4821", "4821"),
        ("4821,7350", "4821 7350"),
        ("", ""),
    ],
)
def test_a_number_is_read_however_it_is_written(text, seen):
    assert said(text, Shown(("4821",))) == tuple(seen.split())


def test_colours_are_read_as_whole_words_in_order():
    assert said("Colored: Violet, then RED; red again, blue", Shown(("red",))) == ("purple", "red", "blue")


def test_a_swapped_reply_fails_and_names_whose_answer_it_got():
    records = batch("7350"), alone("image-0", "4821")
    assert in_batch(*records) == "fail"
    assert "the answer of image-1" in verdict_of(Check.HETEROGENEOUS, *records).summary


def test_a_reply_with_its_own_answer_and_anothers_fails():
    assert in_batch(batch("4821 and 7350"), alone("image-0", "4821")) == "fail"


def test_a_text_request_that_gets_an_images_answer_fails():
    assert in_batch([*batch(), ask("text", "1593", "4821", Form.TEXT)], alone("text", "1593")) == "fail"


def test_a_wrong_answer_that_was_not_asked_again_is_an_error():
    assert in_batch(batch("1000")) == "error"
    assert in_batch(batch("1000"), alone("image-0", "4821", "4821", SERVER_ERROR)) == "error"


def test_pictures_that_the_model_misreads_alone_are_left_out_up_to_a_quarter():
    retries = [alone(f"image-{n}", NUMBERS[n], NUMBERS[n], "1000") for n in range(3)]
    assert in_batch(batch("1000", "1000"), *retries) == "pass"
    assert in_batch(batch("1000", "1000", "1000"), *retries) == "skipped"


def test_one_digit_off_fails_only_when_a_quarter_of_the_replies_are():
    retries = alone("image-0", "4821"), alone("image-1", "7350")
    assert in_batch(batch("4827"), *retries) == "pass"
    assert in_batch(batch("4827", "735"), *retries) == "fail"


def test_a_steady_misreading_that_happens_to_be_anothers_number_is_the_models():
    assert in_batch(batch("7350"), alone("image-0", "4821", "7350")) == "pass"


def test_a_server_that_gives_other_requests_answers_even_alone_fails():
    assert in_batch(batch("7350"), alone("image-0", "4821", "2786")) == "fail"
    assert in_batch(batch("1357"), alone("image-0", "4821", "1357")) == "fail"


def test_requests_that_never_overlapped_prove_nothing_about_concurrency():
    assert in_batch([ask(f"image-{n}", each, start=2.0 * n) for n, each in enumerate(NUMBERS)]) == "error"


@pytest.mark.parametrize(("second", "told"), [("4821", True), ("1000", False)])
def test_answering_the_first_image_is_told_from_being_wrong(second, told):
    verdict = verdict_of(Check.CACHE, back_to_back(second), alone("second", "7350"))
    assert (verdict.code, "answered the first image" in verdict.summary) == (Check.CACHE, told)


def test_a_cache_that_nothing_gets_around_still_fails():
    assert held(Check.CACHE, back_to_back("4821"), alone("second", "7350", "4821")) == "fail"


@pytest.mark.parametrize(("second", "status"), [("7350 and 4821", "fail"), ("3597 and 4821", "error")])
def test_a_reply_to_two_images_that_holds_other_requests_numbers_is_not_put_down_to_the_model(second, status):
    sent = back_to_back(None, *swapped(None, second))
    assert held(Check.CACHE, sent, alone("swap-2", "3597 9164")) == status
    assert held(Check.CACHE, sent, alone("swap-2", "3597 9164", "3597")) == "error"


def test_swapped_images_answered_in_the_first_order_fail_only_if_the_model_can_order_them():
    exchanges = back_to_back(None, *swapped(None, "9164 3597"))
    assert held(Check.CACHE, exchanges, alone("swap-2", "3597 9164")) == "fail"
    assert held(Check.CACHE, exchanges, alone("swap-2", "3597 9164", "9164 3597")) == "pass"


@pytest.mark.parametrize("results", [(REFUSED, REFUSED), ("9164", "3597")])
def test_the_cache_is_checked_on_single_images_where_two_are_too_many(results):
    assert held(Check.CACHE, back_to_back(None, *swapped(*results))) == "pass"


@pytest.mark.parametrize("check", [Check.LONG_PROMPT, Check.HISTORY, Check.TOOL_RESULT, Check.VIDEO_HISTORY])
class TestBuriedMedia:
    @pytest.mark.parametrize(("tokens", "status"), [(500, "fail"), (515, "fail"), (516, "skipped"), (None, "error")])
    def test_prompt_tokens_tell_a_dropped_image_from_a_lost_model(self, check, tokens, status):
        right = ORDERS[0] if check is Check.VIDEO_HISTORY else "4821"
        twin = leg([without("a", right, answer(prompt=500))], Form.STRIPPED)
        wrong = ask("a", right, answer("No idea.", prompt=tokens), Form.BURIED)
        assert held(check, [wrong], alone("a", right), twin) == status

    def test_a_refused_form_is_a_skip(self, check):
        assert held(check, [ask("a", "4821", REFUSED, Form.BURIED)]) == "skipped"

    def test_a_server_error_is_no_refusal(self, check):
        assert held(check, [ask("a", "4821", SERVER_ERROR, Form.BURIED)]) == "error"


@pytest.mark.parametrize(
    ("blocking", "status"),
    [(answer("4821", prompt=91), "fail"), (answer("1000", prompt=90), "fail"), (answer("4821"), "skipped")],
)
def test_the_two_paths_must_both_be_right_at_a_known_and_equal_cost(blocking, status):
    assert held(Check.PATHS, paths(blocking), alone("blocking", "4821")) == status


@pytest.mark.parametrize(
    ("image", "text", "status"),
    [
        (choices("4821", "1000"), None, "fail"),
        (choices("4821"), None, "fail"),
        (Answer((Choice("4821"), Choice(reasoning="Hm", finish="length"))), None, "error"),
        (choices("4821"), choices("7350"), "skipped"),
        (REFUSED, REFUSED, "skipped"),
        (choices("4821"), SERVER_ERROR, "error"),
    ],
)
def test_every_choice_must_come_back_right_unless_the_server_has_no_n(image, text, status):
    assert held(Check.CHOICES, two_choices(image, text), alone("image", "4821")) == status


@pytest.mark.parametrize("check", [Check.RESPONSES, Check.THINKING])
@pytest.mark.parametrize(
    "large", [answer("1000", prompt=405, reasoning="?"), answer("7350", prompt=404, reasoning="?")]
)
def test_another_way_in_must_be_right_and_cost_what_chat_costs(check, large):
    assert held(check, against_chat(large=large), alone("large", "7350")) == "fail"


def test_a_server_without_responses_is_a_skip_that_names_the_feature():
    assert held(Check.RESPONSES, against_chat(NOT_FOUND, NOT_FOUND)) == "skipped"
    assert "HTTP 404" in verdict_of(Check.RESPONSES, against_chat(NOT_FOUND, NOT_FOUND)).skipped["responses"]


@pytest.mark.parametrize("spent", [answer(reasoning="Hm", finish="length"), answer("<think>Hm", finish="length")])
def test_a_budget_spent_on_thinking_is_an_error_and_not_a_wrong_answer(spent):
    assert held(Check.THINKING, against_chat(large=spent), alone("large", "7350")) == "error"


def test_a_model_that_did_not_think_proves_nothing_about_thinking():
    assert held(Check.THINKING, against_chat(answer("4821", prompt=100), answer("7350", prompt=400))) == "skipped"


def test_clips_told_exactly_backwards_fail():
    assert held(Check.VIDEO_ORDER, clips(backwards)) == "fail"


def test_a_model_that_is_blind_to_order_is_no_fault():
    exchanges = clips(lambda order: " ".join(sorted(order.split())))
    retries = [alone(each.request.id, " ".join(each.request.told(Shown).answer), each.result) for each in exchanges]
    assert held(Check.VIDEO_ORDER, exchanges, *retries) == "skipped"


@pytest.mark.parametrize("refusal", [REFUSED, SERVER_ERROR])
def test_a_server_without_video_is_a_skip_that_names_the_feature(refusal):
    assert held(Check.VIDEO_ORDER, clips(lambda _: refusal)) == "skipped"
    assert refusal.detail in verdict_of(Check.VIDEO_ORDER, clips(lambda _: refusal)).skipped["video"]


def test_swapped_clips_fail():
    exchanges = [ask("a", ORDERS[0], ORDERS[1]), ask("b", ORDERS[1])]
    assert held(Check.VIDEO_CONCURRENCY, exchanges, alone("a", ORDERS[0])) == "fail"


def test_a_check_that_could_not_be_sent_is_skipped_with_its_reason():
    others = [each for each in WHOLE if each.heading.role != Check.THINKING]
    verdict = judge(Config("t"), history(*others, Omitted(Check.THINKING, "no switch")))
    assert (verdict.status, verdict.skipped) == (Status.PASS, {"thinking": "no switch"})


def test_features_left_out_of_the_plan_count_as_unchecked():
    assert verdict_of(Check.CACHE, back_to_back()).skipped.keys() == {"responses", "thinking", "video"}


@pytest.mark.parametrize(("result", "code"), [("It reads 1357.", "vacuous"), (SERVER_ERROR, "unmeasured")])
def test_nothing_is_proven_unless_the_model_fails_without_the_image(result, code):
    verdict = judge(Config("t"), history(*WHOLE[:-1], control(result)))
    assert (verdict.status, verdict.code) == (Status.UNPROVEN, code)


def test_a_fault_outranks_errors_and_a_vacuous_control():
    legs = opening("1357"), leg(batch("7350", SERVER_ERROR), Check.HETEROGENEOUS), alone("image-0", "4821")
    assert judge(Config("t"), history(*legs, control("1357"))).code == Check.HETEROGENEOUS


@pytest.mark.parametrize("result", [REFUSED, SERVER_ERROR, "It shows 1234."])
def test_a_text_model_is_skipped(result):
    verdict = judge(Config("t"), history(opening(result, result, result), control()))
    assert (verdict.status, verdict.code) == (Status.SKIPPED, "no-images")
    assert {"video", "responses", "thinking"} <= verdict.skipped.keys()


@pytest.mark.parametrize(
    ("results", "text"),
    [
        *(([each] * 3, "1000") for each in NEVER_A_SKIP),
        ([SERVER_ERROR] * 3, SERVER_ERROR),
        ([SERVER_ERROR, SERVER_ERROR, MISSING], "1000"),
        (["", "", ""], ""),
    ],
)
def test_a_server_that_is_closed_busy_or_broken_is_not_taken_for_a_text_model(results, text):
    assert judge(Config("t"), history(opening(*results), control(text))).status is Status.UNPROVEN


def test_an_empty_history_counts_nothing():
    values = judge(Config("t"), History()).values
    assert {key for key, value in values.items() if value} == {"checks", "errors"}


@pytest.mark.parametrize("keys", [{"checks": []}, {"checks": ["video"]}, {"images": 4, "concurrency": 5}])
def test_settings_that_cannot_work_are_refused(keys):
    with pytest.raises(ValueError):
        Config("t", **keys)
