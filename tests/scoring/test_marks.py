import pytest
from msgspec.structs import replace

from metrale_load.samples.canary import canary, long_canary
from metrale_load.samples.chat import chat
from scoring.codes import code
from scoring.marks import mark
from scoring.records import HUNG_UP, Answer, Choice, Expect, Mark, ToolCall
from tests.records import answer

CANARY = canary("run", 1)
TEXT, BUDGET = CANARY.expect.contains, CANARY.body["max_tokens"]
HOT = replace(CANARY, body=CANARY.body | {"temperature": 0.8})
OPEN = chat("open", "Tell a story.", 64)
FOREIGN = code("run", 2)
LOOP = "and then the dog ran home " * 6
RAMBLE = " ".join(f"word{number}" for number in range(40))


def marked(request, text="", **more):
    return mark(request, answer(text, **more), "run")


@pytest.mark.parametrize("request_", [CANARY, HOT, OPEN])
@pytest.mark.parametrize(
    "reply",
    [
        answer(f"{TEXT} {FOREIGN}"),
        answer(TEXT, reasoning=FOREIGN),
        answer(tool_calls=(ToolCall("record", f'{{"code": "{FOREIGN}"}}'),)),
        answer(FOREIGN, finish=HUNG_UP),
        answer(FOREIGN, finish="length"),
        Answer((Choice(), Choice(FOREIGN))),
    ],
)
def test_a_foreign_code_anywhere_in_any_reply_is_a_leak(request_, reply):
    assert mark(request_, reply, "run") is Mark.LEAK


def test_a_code_from_the_requests_own_history_or_from_another_run_is_no_leak():
    assert marked(chat("own", f"Earlier: {FOREIGN}", 9), FOREIGN) is Mark.UNCHECKED
    assert marked(CANARY, f"Code {code('earlier', 2)}") is Mark.WRONG


def test_a_canary_is_right_only_with_its_whole_text():
    long = long_canary("run", 3)
    assert marked(CANARY, f'Of course! "{TEXT}"') is Mark.RIGHT
    assert marked(long, long.expect.contains) is Mark.RIGHT
    assert marked(long, long.expect.contains.replace("snow", "walrus", 1)) is Mark.WRONG
    assert marked(CANARY, TEXT[:-1]) is marked(CANARY, "") is Mark.WRONG


def test_a_reply_that_is_hot_cut_by_its_budget_or_hung_up_is_never_wrong():
    assert marked(HOT, "No.") is marked(HOT, TEXT) is Mark.UNCHECKED
    assert marked(replace(CANARY, body={"messages": CANARY.body["messages"]}), "No.") is Mark.UNCHECKED
    tight, long = replace(CANARY, body=CANARY.body | {"max_tokens": 2}), long_canary("run", 3)
    assert marked(tight, "Code", finish="length", tokens=2) is marked(tight, "Code", finish="length") is Mark.UNCHECKED
    assert marked(long, long.expect.contains[:-20], finish="length") is Mark.UNCHECKED
    assert marked(CANARY, reasoning=RAMBLE, finish="length", tokens=0) is Mark.UNCHECKED
    assert marked(CANARY, "Code", finish=HUNG_UP) is Mark.UNCHECKED


def test_a_reply_cut_far_short_of_its_own_budget_is_wrong():
    assert marked(CANARY, "Code", finish="length", tokens=2) is Mark.WRONG


@pytest.mark.parametrize("request_", [CANARY, HOT, OPEN])
@pytest.mark.parametrize("flood", ["!", "G", "\ufffd"])
def test_a_flood_is_degenerate_in_any_reply(request_, flood):
    assert marked(request_, f"Once {flood * 40}") is Mark.DEGENERATE


@pytest.mark.parametrize("text", ["", "| a |\n|" + "-" * 60, "1/3 is 0." + "3" * 60, "x" + " " * 60, "Wow!!!!", LOOP])
def test_what_a_healthy_model_writes_to_an_open_prompt_is_not_degenerate(text):
    assert marked(OPEN, text, finish="length") is Mark.UNCHECKED


def test_a_loop_is_degenerate_where_the_answer_is_known_even_after_that_answer():
    assert marked(CANARY, f"{TEXT} {LOOP}", finish="length", tokens=BUDGET) is Mark.DEGENERATE
    assert marked(CANARY, f"{TEXT} {RAMBLE}", finish="length", tokens=BUDGET) is Mark.RIGHT


def test_only_a_canary_can_run_away():
    question = chat("q", "Think it through. What is 6 times 7?", BUDGET, expect=Expect(contains="42"))
    assert marked(CANARY, RAMBLE, finish="length", tokens=BUDGET) is Mark.DEGENERATE
    assert marked(question, RAMBLE, finish="length", tokens=BUDGET) is Mark.UNCHECKED


@pytest.mark.parametrize("text", ["", "Code", "\n" * 63, "0" * 63, "".join(map(chr, range(0x4E00, 0x4E3F)))])
@pytest.mark.parametrize("tokens", [BUDGET, None])
def test_a_canary_that_spends_an_ample_budget_and_never_comes_to_its_code_is_degenerate(text, tokens):
    assert marked(CANARY, text, finish="length", tokens=tokens) is Mark.DEGENERATE
