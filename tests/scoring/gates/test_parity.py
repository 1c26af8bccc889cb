import pytest
from msgspec.structs import replace

from scoring.gates.parity import Case, Check, Config, Planned, judge
from scoring.records import Request, ToolCall
from tests.records import REFUSED, SERVER_ERROR, answer, exchange, history, leg

SCHEMA = {"type": "object", "properties": {"tag": {"type": "boolean"}}, "required": ["tag"]}
BODY = {"stop": [" the end"], "n": 2, "max_tokens": 9, "response_format": {"json_schema": {"schema": SCHEMA}}}
VALID = '{"tag": true}'


def pair(check, streamed, blocking, times=6):
    """A reply may be a list, one for each sending."""
    case = Case(Check(check), f"{check}-x")
    return [
        exchange(Request(f"{case.name}-{'streamed' if stream else 'blocking'}", BODY, stream, about=case), reply)
        for stream, replies in ((True, streamed), (False, blocking))
        for reply in (replies if isinstance(replies, list) else [replies] * times)
    ]


def loaded(*replies, gap=0.0):
    exchanges = [exchange(Request(f"load-{n}", BODY), each, start=gap * n) for n, each in enumerate(replies)]
    return leg(exchanges, "schema", concurrency=2)


def verdict_of(exchanges, *legs):
    text = [
        replace(each, request=replace(each.request, about=Case(Check.TEXT, "base")))
        for each in pair("text", "a", "a", 1)
    ]
    return judge(Config("t", 2), history(leg(text + exchanges, "pairs"), *legs, Planned(warm=False)))


def call(arguments, finish="tool_calls", **keys):
    return answer(tool_calls=(ToolCall("f", arguments),), finish=finish, **keys)


def two(first, second):
    return replace(answer(first), choices=(*answer(first).choices, *answer(second).choices))


@pytest.mark.parametrize(
    ("check", "streamed", "blocking", "told"),
    [
        ("stop", "one the", "one", "text"),
        ("multi-byte", "caf\ufffd\ufffd", "café", "text"),
        ("reasoning", answer("a", reasoning="x"), answer("a", reasoning="y"), "reasoning"),
        ("tools", call(""), call('{"a": 1}'), "tool calls"),
        ("tools", call('{"a": true}'), call('{"a": 1}'), "tool calls"),
        ("max-tokens", "a", answer("a", finish="length"), "finish reason"),
        ("cut-tool-call", call('{"a'), call('{"a', "length"), "finish reason"),
        ("text", answer("a", tokens=2), answer("a", tokens=1), "completion_tokens"),
        ("text", answer("a", prompt=2), answer("a", prompt=1), "prompt_tokens"),
        ("n", "a", two("a", "a"), "number of choices"),
        ("n", two("a", "b"), two("a", "a"), "text"),
    ],
)
def test_a_steady_difference_between_the_paths_fails(check, streamed, blocking, told):
    verdict = verdict_of(pair(check, streamed, blocking))
    assert (verdict.status, verdict.code, verdict.values["paths_differ"]) == ("fail", "paths-differ", 1)
    [finding] = verdict.findings
    assert (finding.sample, len(finding.evidence)) == (f"{check}-x-streamed", 2)
    assert finding.detail.startswith(told)


@pytest.mark.parametrize(
    ("check", "streamed", "blocking", "harmless"),
    [
        ("tools", call('{"a":1,"b":"\\u00e9"}'), call('{"b": "é", "a": 1}'), 0),
        ("text", "\na ", "a", 1),
        ("max-tokens", answer("a", finish="length"), answer("a\ufffd", finish="length"), 1),
        ("cut-tool-call", call('{"a', "length"), answer('<call>f {"a', finish="length"), 1),
        ("text", ["b", "a"], ["a", "a"], 0),
    ],
)
def test_differences_of_form_pass_and_are_reported(check, streamed, blocking, harmless):
    verdict = verdict_of(pair(check, streamed, blocking, 1))
    assert (verdict.status, verdict.values["agreed"], verdict.values["harmless_differences"]) == ("pass", 2, harmless)
    assert (f"{check}-x" in verdict.summary) == bool(harmless)


def test_a_count_that_one_path_lacks_is_not_compared_and_the_sentence_says_so():
    verdict = verdict_of(pair("text", answer("a"), answer("a", tokens=1), 1))
    assert verdict.status == "pass"
    assert "Token counts were not compared" in verdict.summary


@pytest.mark.parametrize(
    ("streamed", "blocking", "code"),
    [
        (["b"] * 5 + ["c"], "a", "unstable"),
        (["b"] * 5, "a", "unmeasured"),
        (["b"] + [SERVER_ERROR] * 5, "a", "unmeasured"),
        (SERVER_ERROR, SERVER_ERROR, "unmeasured"),
        (REFUSED, "a", "unmeasured"),
        ("a", [], "unmeasured"),
    ],
)
def test_a_difference_that_is_not_confirmed_is_unproven(streamed, blocking, code):
    verdict = verdict_of(pair("text", streamed, blocking))
    assert (verdict.status, verdict.code, verdict.findings) == ("unproven", code, [])


@pytest.mark.parametrize(
    ("check", "reply", "why"),
    [
        ("tools", REFUSED, "refuses"),
        ("tools", "It is sunny.", "called no tool"),
        ("n", "a", "ignores n"),
        ("stop", "to the end", "ignores stop"),
        ("multi-byte", "cafe", "ASCII"),
        ("max-tokens", "a", "did not cut"),
        ("reasoning", "a", "no reasoning"),
        ("schema", "A crate.", "ignores"),
        ("schema", REFUSED, "refuses"),
    ],
)
def test_a_feature_that_both_paths_refuse_or_ignore_is_skipped_by_name(check, reply, why):
    verdict = verdict_of(pair(check, reply, reply, 1))
    assert verdict.status == "pass"
    assert why in verdict.skipped[check]


@pytest.mark.parametrize("reply", ["", REFUSED])
def test_nothing_passes_without_plain_text(reply):
    verdict = judge(Config("t"), history(leg(pair("text", reply, reply, 1), "pairs"), Planned(warm=False)))
    assert (verdict.status, verdict.code) == ("unproven", "vacuous")


def test_a_history_that_stops_early_is_unproven_but_keeps_a_fault():
    assert judge(Config("t"), history()).status == "unproven"
    assert judge(Config("t"), history()).values["schema_broken"] == 0
    assert judge(Config("t"), history(leg(pair("text", "a", "a"), "pairs"))).status == "unproven"
    assert judge(Config("t"), history(leg(pair("text", "a", "b"), "pairs"))).status == "fail"


@pytest.mark.parametrize("bad", ['{"tag": true', '{"tag": 1}', "A crate.", ""])
def test_a_finished_reply_that_breaks_its_schema_under_load_fails(bad):
    verdict = verdict_of(pair("schema", VALID, VALID, 1), loaded(VALID, bad, SERVER_ERROR))
    assert (verdict.status, verdict.code) == ("fail", "schema-broken")
    assert [each.sample for each in verdict.findings] == ["load-1"]


def test_a_reply_cut_by_its_budget_need_not_validate():
    cut = answer('{"tag', finish="length")
    verdict = verdict_of(pair("schema", VALID, VALID, 1), loaded(VALID, cut))
    assert (verdict.status, verdict.values["schema_replies"], "schema" in verdict.skipped) == ("pass", 1, False)
    assert "schema" in verdict_of(pair("schema", VALID, VALID, 1), loaded(cut, cut)).skipped


@pytest.mark.parametrize("load", [loaded(VALID, SERVER_ERROR), loaded(VALID, VALID, gap=2.0)])
def test_a_schema_is_unproven_when_its_load_failed_or_never_overlapped(load):
    assert verdict_of(pair("schema", VALID, VALID, 1), load).status == "unproven"
