import socket

import pytest

from scoring.expect import fits, flaw, meets
from scoring.records import Answer, Choice, Expect, ToolCall
from tests.records import answer

AGE = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}


@pytest.mark.parametrize(
    ("expect", "text", "met"),
    [
        (Expect(contains="Oslo"), "It is Oslo.", True),
        (Expect(contains="Oslo"), "It is oslo.", False),
        (Expect(regex=r"\b42\b"), "So 42.", True),
        (Expect(regex=r"\b42\b"), "So 421.", False),
        (Expect(json_schema=AGE), '{"age": 3}', True),
        (Expect(json_schema=AGE), '{"age": "3"}', False),
        (Expect(json_schema={}), '{"age": ', False),
        (Expect(json_schema={}), "NaN", False),
        (Expect(json_schema={}), "[" * 100_000, False),
        (Expect(contains="age", regex="4", json_schema=AGE), '{"age": 3}', False),
    ],
    ids=range(10),
)
def test_every_part_that_is_given_must_hold(expect, text, met):
    assert meets(answer(text), expect) is met


def test_a_tool_call_is_an_answer_and_reasoning_is_not():
    assert meets(answer(tool_calls=(ToolCall("save", '{"age": 3}'),)), Expect(json_schema=AGE))
    assert not meets(answer("Bergen", reasoning="Oslo?"), Expect(contains="Oslo"))


def test_every_choice_must_have_the_answer():
    assert not meets(Answer((Choice("Oslo"), Choice("Bergen"))), Expect(contains="Oslo"))


def test_a_local_reference_is_followed_and_a_remote_one_is_never_fetched():
    assert fits("3", {"$ref": "#/$defs/age", "$defs": {"age": {"type": "integer"}}})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        assert not fits("3", {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"})
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_an_unusable_expectation_says_why():
    assert flaw(Expect(regex="(")).startswith("regex: ")
    assert flaw(Expect(json_schema={"type": "colour"})).startswith("json_schema: ")
    assert flaw(Expect("a", "b", AGE)) == ""
