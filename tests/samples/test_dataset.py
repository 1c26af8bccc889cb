import json

import pytest

from metrale_load.errors import InputError
from metrale_load.samples import dataset
from scoring.records import Expect, Request
from tests.harness import ROOT

HELLO = [{"role": "user", "content": "Héllo"}]
ITEMS = [{"id": "a", "prompt": "Héllo"}, {"id": 7, "prompt": "one\u2028line", "max_tokens": 5}]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in ITEMS)


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="d.jsonl"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return dataset.load_dataset(str(tmp_path / name))

    return write_and_load


@pytest.mark.parametrize(
    "item",
    [
        {"id": "a", "prompt": "Héllo"},
        {"id": "a", "messages": HELLO, "model": "m", "stream": False, "stream_options": {}},
        {"id": "a", "messages": HELLO, "prompt": None, "max_tokens": None, "expect": None},
        {"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": {"model": "m", "messages": HELLO}},
        {"id": "a", "lang": "fr", "conversations": [{"from": "human", "value": "Héllo"}, {"from": "gpt", "value": ""}]},
    ],
)
def test_every_form_gives_the_same_request(load, item):
    assert load(item) == [Request("a", {"messages": HELLO})]


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        "\n \n" + LINES.replace("\n", " \t\n\n"),
        LINES.replace("\n", ",\n"),
        LINES.rstrip("\n"),
        json.dumps(ITEMS),
        json.dumps(ITEMS, indent=2),
        "\n".join(json.dumps(each, indent=2) for each in ITEMS),
    ],
)
def test_how_a_file_was_saved_changes_nothing(load, text):
    assert load(text) == [
        Request("a", {"messages": HELLO}),
        Request("7", {"max_tokens": 5, "messages": [{"role": "user", "content": "one\u2028line"}]}),
    ]


def test_an_item_without_an_id_is_named_by_its_line_or_its_place_in_an_array(load):
    assert [each.id for each in load('{"prompt": "a"}\n\n{"prompt": "b"}')] == ["1", "3"]
    assert [each.id for each in load([{"prompt": "a"}, "b"], "d.json")] == ["1", "2"]


def test_a_txt_file_is_one_prompt_a_line(load):
    samples = load('\ufeffHéllo \r\n\r\n{"not": "json"}', "D.TXT")
    assert [(each.id, each.body["messages"][0]["content"]) for each in samples] == [
        ("1", "Héllo"),
        ("3", '{"not": "json"}'),
    ]


def test_a_conversation_is_sent_up_to_its_last_human_turn(load):
    turns = [{"from": who, "value": who} for who in ("human", "gpt", "human", "gpt", "gpt")]
    [sample] = load({"system": "Be brief.", "conversations": turns})
    assert [each["role"] for each in sample.body["messages"]] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize("budget", [64.0, "64"])
def test_a_budget_exported_from_a_table_is_sent_as_a_whole_number(load, budget):
    [sample] = load({"prompt": "a", "max_tokens": budget})
    assert repr(sample.body["max_tokens"]) == "64"


def test_a_known_answer_is_kept_and_never_sent(load):
    schema = {"$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}}
    expect = {"contains": "4", "regex": "^4$", "json_schema": schema}
    [sample] = load({"body": {"messages": HELLO}, "expect": expect})
    assert sample == Request("1", {"messages": HELLO}, expect=Expect("4", "^4$", schema))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"prompt": "cut"', "not valid JSON"),
        ("prompt,answer", "a .txt file"),
        ('{"id": "first", "prompt": "b"}', "'first' is already used on line 1"),
        ('{"prompt": "a", "prompt": "b"}', "'prompt' is repeated"),
        ('{"prompt": "a", "temperature": NaN}', "NaN is not a number"),
        ('{"prompt": "a", "max_tokens": "many"}', "max_tokens"),
        ('{"question": "a"}', "this has 'question'"),
        ('{"prompt": "a", "messages": []}', "exactly one of"),
        ('{"prompt": " "}', "not empty"),
        ('{"messages": []}', "messages is empty"),
        ('{"messages": [{"content": "a"}]}', "role"),
        ('{"id": true, "prompt": "a"}', "an id is"),
        ("12", "an item is an object"),
        ('{"url": "/v1/embeddings", "body": {"input": "a"}}', "not a chat request"),
        ('{"conversations": [{"from": "gpt", "value": "a"}]}', "no human turn"),
        ('{"conversations": [{"from": "narrator", "value": "a"}]}', "'narrator'"),
        ('{"prompt": "a", "expected": "b"}', "goes in `expect`"),
        ('{"prompt": "a", "expect": "b"}', "expect takes"),
        ('{"prompt": "a", "expect": {"contain": "b"}}', "unknown field `contain`"),
        ('{"prompt": "a", "expect": {"contains": ""}}', "any reply"),
        ('{"prompt": "a", "expect": {"regex": "("}}', "expect.regex"),
        ('{"prompt": "a", "expect": {"json_schema": {"type": "int"}}}', "expect.json_schema: 'int' is not valid"),
        ('{"prompt": "a", "expect": {"json_schema": {"$schema": []}}}', "$schema is not a string"),
        ('{"prompt": "a", "expect": {"json_schema": {"$ref": "other.json"}}}', "not inside it"),
        ('{"prompt": "a", "expect": {"json_schema": {"items": {"$ref": "#/nowhere"}}}}', "not inside it"),
        pytest.param('{"a": ' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_item_is_refused_with_its_file_line_and_cause(load, line, cause):
    with pytest.raises(InputError, match=r"d\.jsonl, line 3: ") as refusal:
        load(f'{{"id": "first", "prompt": "a"}}\r\n\r\n{line}\r\n{{"prompt": "z"}}')
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINES.encode("utf-16"), "not UTF-8"),
        ('{"prompt": "Héllo"}'.encode("cp1252"), "not UTF-8"),
        ("\n\n", "holds no samples"),
        ("[]", "holds no samples"),
        ('[\n{"prompt": "a"},\n{"prompt": "b"},\n', "line 3: the array has no closing"),
        ('[{"prompt": "a"}]\n[{"prompt": "b"}]', "line 2: more follows"),
        ('[\n{"prompt": "a"},\n{"prompt": 1}]', "line 3: a prompt is"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_a_file_or_an_item_past_its_limit_is_refused(load, tmp_path, monkeypatch):
    with (tmp_path / "huge.jsonl").open("wb") as sparse:
        sparse.truncate(dataset.FILE_LIMIT + 1)
    with pytest.raises(InputError, match="1024 MiB at most"):
        dataset.load_dataset(sparse.name)
    monkeypatch.setattr(dataset, "ITEM_LIMIT", 20)
    for name in ("d.txt", "d.jsonl"):
        with pytest.raises(InputError, match="line 2: an item may have 20 characters"):
            load('"short"\n"' + "long" * 5 + '"', name)


def test_the_example_loads():
    samples = dataset.load_dataset(str(ROOT / "examples" / "requests.jsonl"))
    assert (len(samples), sum(each.expect is not None for each in samples)) == (6, 3)
