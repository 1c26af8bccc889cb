import json
import subprocess
import sys

import pytest

from metrale_load.cli.show import show
from metrale_load.errors import InputError
from metrale_load.plan import build
from metrale_load.samples.chat import chat
from scoring.verdict import Finding, Status, Verdict
from tests.records import exchange, leg
from tests.stored import rule, store


@pytest.fixture
def folder(tmp_path, monkeypatch):
    request = chat("s1", "Count to three.", 8, thinking=False)
    sync, control = (leg([exchange(request, "one two three")], role) for role in ("sync", "control"))
    late = exchange("long-gone", "x", start=5.0)
    loaded = leg([exchange(request, "one ten three"), exchange("beside", "x", start=0.5), late], "async")
    finding = Finding.of("differs", "it miscounted", loaded.exchanges[0], sync.exchanges[0])
    rule(monkeypatch, equivalence=Verdict(Status.FAIL, "differs", "One differs.", findings=[finding]))
    return store(tmp_path, [sync, control, loaded])


def test_a_finding_is_shown_with_its_request_its_first_difference_and_its_neighbours(folder, capsys):
    show(folder)
    printed = capsys.readouterr().out
    for part in ("1. s1: it miscounted", "| Count to three.", "one t»en« three", "one t»wo« three", "| beside"):
        assert part in printed
    assert "long-gone" not in printed


def test_a_sample_is_shown_with_each_distinct_reply_once(folder, capsys):
    show(folder, "s1")
    printed = capsys.readouterr().out.partition("Sample s1")[2]
    assert (printed.count("Count to three."), printed.count("reply from")) == (1, 2)
    assert "sync at concurrency 1, t: equivalence control" in printed


def test_json_has_each_body_as_it_was_sent(folder, capsys):
    show(folder, "s1", json=True)
    records = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(each["role"], each["reply"]["choices"][0]["text"]) for each in records] == [
        ("sync", "one two three"),
        ("control", "one two three"),
        ("async", "one ten three"),
    ]
    assert records[0]["request"] == {
        "messages": [{"role": "user", "content": "Count to three."}],
        "temperature": 0,
        "max_tokens": 8,
        "chat_template_kwargs": {"enable_thinking": False},
        "stream": True,
        "stream_options": {"include_usage": True},
    }


@pytest.mark.parametrize("as_json", [False, True])
def test_an_unknown_sample_is_refused_with_those_there_are(folder, as_json):
    with pytest.raises(InputError, match=r"no sample 's2'\. It has s1, beside, long-gone"):
        show(folder, "s2", as_json)


WATCHED = """
import sys
from metrale_load.cli import app

def watch(event, _arguments):
    if event.startswith(("subprocess.", "os.exec", "os.system", "os.posix_spawn", "os.fork", "socket.connect")):
        print("forbidden:", event)

sys.addaudithook(watch)
for arguments in (["score"], ["show"], ["show", "--json"]):
    app([*arguments, sys.argv[1]], standalone_mode=False)
"""


def test_scoring_showing_and_reporting_start_nothing_and_send_nothing(tmp_path):
    touch = f"touch {tmp_path}/ran"
    targets = {name: {"url": "127.0.0.1:1", "serve": touch, "stop": touch, "reset": "/x"} for name in ("sync", "async")}
    code = f"import os; os.system({touch!r})"
    plan = build(targets=targets, gates={"equivalence": {}, "matrix": {"targets": ["sync"]}})
    folder = store(tmp_path / "run", [leg([exchange("s1", code)], "sync", "default")], plan=plan)
    for name in ("page.html", "findings.html", "jinja2.py"):
        (folder / name).write_text(code)
    done = subprocess.run([sys.executable, "-P", "-c", WATCHED, "."], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "os.system(" in done.stdout
    assert "forbidden" not in done.stdout
    assert code not in (folder / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "ran").exists()
