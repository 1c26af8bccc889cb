import codecs
import json

import pytest
import yaml

from metrale_load.errors import InputError
from metrale_load.files import SIZE_LIMIT
from metrale_load.plan import dump, load, parse
from metrale_load.plan.model import words
from tests.harness import ROOT

CLEAN = """\
timeout: 5400
targets:
  sync:
    url: http://localhost:8000
    model: "3.5"
  async:
    url: http://localhost:8001
    model: "3.5"
gates:
  equivalence:
    concurrency: [4]
"""


def saved(tmp_path, data):
    (tmp_path / "plan.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
    return load(tmp_path / "plan.yaml")


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        "---\n# A plan\n" + CLEAN.replace("\n", "  \n\n"),
        json.dumps(yaml.safe_load(CLEAN)),
        *(CLEAN.replace("5400", each) for each in ("5400s", "90m", "1h30m", "1h 30min", "1.5H", "'5400'", "5.4e3")),
        *(CLEAN.replace("[4]", each) for each in ("4", "'4'", "\n    - 4")),
        CLEAN.replace("http://", ""),
        *(
            CLEAN.replace(":8000", f":8000{end}")
            for end in ("/", "/v1", "/v1/", "/v1/chat/completions", "/chat/completions/")
        ),
        CLEAN.replace('"3.5"', "3.5"),
        CLEAN.replace("  sync:", "  sync: &base").replace('8001\n    model: "3.5"', "8001\n    <<: *base"),
    ],
)
def test_a_plan_as_people_save_it_is_the_clean_plan(tmp_path, data):
    assert saved(tmp_path, data) == parse(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "concurrency",
            "concurency",
            "line 11: gates.equivalence: unknown key 'concurency'; the nearest valid one is 'concurrency'",
        ),
        (
            "equivalence",
            "equivalance",
            "line 10: gates: unknown key 'equivalance'; the nearest valid one is 'equivalence'",
        ),
        ("timeout: 5400", "timeout: 1\ntimeout: 2", "line 2: the key 'timeout' is repeated"),
        ("  async:", "  sync:", "line 6: targets: the key 'sync' is repeated"),
        ("5400", "soon", "line 1: timeout: expected a duration"),
        ("5400", "1:30", "line 1: timeout: expected a duration"),
        ("5400", "-1", "timeout: must be above 0"),
        ("5400", "nan", "timeout: the number is out of range"),
        ("[4]", "[0]", "gates.equivalence.concurrency: must be at least 1"),
        ("[4]", "[2.5]", "expected a whole number, not '2.5'"),
        ("[4]", "{a: 1}", "expected a whole number"),
        ("[4]", "1,024", "expected a whole number, not '1,024'"),
        ("[4]", "1,128", "'1,128' could be one number or a list"),
        ("[4]", "[4", "not valid YAML"),
        ("    concurrency", "\tconcurrency", "line 11: not valid YAML"),
        ("concurrency: [4]", "control: maybe", "expected true or false"),
        (
            "concurrency: [4]",
            "lanes: {a: {sync: sync, async: asink}}",
            "no target is named 'asink'; the nearest valid one is 'async'",
        ),
        ("http://localhost:8000", "ftp://localhost", "targets.sync: 'ftp://localhost' is not an http or https address"),
        ("localhost:8000", "localhost:80000", "targets.sync: Port out of range"),
        ("localhost:8000", "me:secret@localhost", "takes no user, password or query"),
        ("url: http://localhost:8000", "preflight: no", "targets.sync: url is missing"),
        ('model: "3.5"', 'headers: {X: "a\\nb"}', "holds a character that no header can"),
        ('model: "3.5"', "api_key_env: sk-abc", "take a variable's name"),
        ('model: "3.5"', "extra_body: {stream: false}", "extra_body cannot set stream"),
        ('model: "3.5"', "extra_body: {a: !!python/name:os.system x}", "JSON cannot hold"),
        ('model: "3.5"', "extra_body: {choice: [yes, no]}", "yes could be text or a value"),
        ('model: "3.5"', "extra_body: {seed: 010}", "010 could be text or a value"),
        ('model: "3.5"', "extra_body: {cache_prompt:false}", "a colon needs a space after it"),
        ('model: "3.5"', "headers: {Authorization:Bearer secret}", "a colon needs a space after it"),
        ('model: "3.5"', "headers: {Bearer secret: x}", "a header's name holds"),
        ('model: "3.5"', "extra_body: {chat_template_kwargs: '{}'}", "takes keys with values"),
        ('model: "3.5"', "extra_body: &a {b: *a}", "nested too deeply"),
        ("timeout: 5400", "require: [video]", "'video' is none of what this plan checks: equivalence"),
        (CLEAN, "", "the plan is empty"),
        (CLEAN, "- a", "expected keys with values"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_plan_is_refused_with_its_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=r"plan\.yaml") as refusal:
        saved(tmp_path, CLEAN.replace(old, new, 1))
    assert message in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_a_plan_past_its_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match="1 MiB at most"):
        saved(tmp_path, CLEAN + "#" * SIZE_LIMIT)
    levels = ", ".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12))
    with pytest.raises(InputError, match="expands to more than"):
        saved(tmp_path, CLEAN.replace('model: "3.5"', f"extra_body: {{k0: &k0 x, {levels}}}", 1))


def test_extra_body_keeps_its_json_types_and_names_stay_text():
    extra = "extra_body: {a: false, b: 1e-5, c: '1e5', d: null, e: [1], f: 2027-13-45, g: [12:30, 'no']}"
    plan = parse(CLEAN.replace('model: "3.5"', extra, 1) + "    lanes: {off: {sync: sync, async: async}}")
    assert plan.targets["sync"].extra_body == {
        "a": False,
        "b": 1e-5,
        "c": "1e5",
        "d": None,
        "e": [1],
        "f": "2027-13-45",
        "g": ["12:30", "no"],
    }
    assert list(plan.gates["equivalence"].lanes) == ["off"]
    assert parse(dump(plan)) == plan


@pytest.mark.parametrize("style", ["|", ">", ""])
def test_a_command_pasted_with_continued_lines_keeps_its_arguments(style):
    serve = f"serve: {style}\n      server my\\ model \\\n      --port 8000 \\\n        --name 'a b'"
    command = parse(CLEAN.replace('model: "3.5"', serve, 1)).targets["sync"].serve
    assert words(command) == ["server", "my model", "--port", "8000", "--name", "a b"]


def test_a_path_is_relative_to_the_plan(tmp_path):
    assert saved(tmp_path, CLEAN + "    dataset: a.jsonl").gates["equivalence"].dataset == str(tmp_path / "a.jsonl")


def test_a_url_keeps_its_path_through_a_printed_plan():
    plan = parse(CLEAN.replace(":8000", ":8000/v1/team/v1/v1"))
    assert parse(dump(plan)) == plan


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.name)
def test_a_printed_plan_reads_back_the_same(path):
    assert parse(dump(load(path))) == load(path)
