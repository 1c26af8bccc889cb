import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from prometheus_client.parser import text_string_to_metric_families

from metrale_load.cli.show import show
from metrale_load.report import conclude
from metrale_load.samples.chat import chat
from scoring.records import Cause, Failure, ToolCall
from scoring.verdict import Finding, Metric, Status, Table, Verdict
from tests.records import answer, exchange, leg
from tests.stored import HOSTILE, rule, store


@pytest.fixture
def hostile(tmp_path, monkeypatch):
    """A run with the same hostile text in every place that a user or a server can reach."""
    link = {"type": "image_url", "image_url": {"url": 'data:image/png;base64,AA" onerror="alert(1)'}}
    request = chat(HOSTILE, [{"role": HOSTILE, "content": [link, {"type": "text", "text": HOSTILE}]}], 8, stop=HOSTILE)
    said = answer(HOSTILE, reasoning=HOSTILE, tool_calls=(ToolCall(HOSTILE, HOSTILE),), finish=HOSTILE)
    error = Failure(Cause.HTTP_5XX, HOSTILE, 500)
    its = leg([exchange(request, said), exchange(HOSTILE, error)], group=HOSTILE, target=HOSTILE)
    verdict = Verdict(
        Status.FAIL,
        "fault",
        HOSTILE,
        HOSTILE,
        [Metric(f"cell_{HOSTILE}", 1, "cell", {"lane": HOSTILE})],
        [Finding.of("fault", HOSTILE, *its.exchanges)] * 20,
        Table(["lane", "status"], [[HOSTILE, Status.FAIL], ["::error::forged", Status.PASS]]),
        {"tools": HOSTILE},
    )
    rule(monkeypatch, equivalence=verdict)
    return store(tmp_path, [its])


def written(folder, name):
    conclude(folder)
    return (folder / name).read_bytes().decode()


def assert_inert(text):
    for line in text.split("\n"):
        assert line.isprintable()
        assert not re.search(r"^\s*::|##\w*\[", line)


def test_hostile_text_stays_text_in_the_terminal(hostile, capsys):
    for command in (conclude, show, lambda folder: show(folder, HOSTILE)):
        command(hostile)
        printed = capsys.readouterr().out
        assert_inert(printed)
        assert r"\x1b[2J" in printed
        assert "[bold red]rich[/] [/nope] :smile:" in printed


def test_hostile_text_comes_back_whole_from_json(hostile, capsys):
    show(hostile, json=True)
    lines, verdict = capsys.readouterr().out, written(hostile, "verdict.json")
    assert_inert(lines + verdict)
    first, second = map(json.loads, lines.splitlines())
    assert first["id"] == first["reply"]["choices"][0]["text"] == second["reply"]["detail"] == HOSTILE
    assert json.loads(verdict)["gates"]["equivalence"]["findings"][0]["sample"] == HOSTILE


def test_hostile_text_stays_text_in_junit(hostile):
    root = ElementTree.fromstring(written(hostile, "junit.xml").encode())
    assert [each.tag for each in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
    assert "</script><script>" in root.find(".//failure").text


def test_hostile_text_stays_text_in_markdown(hostile):
    text = written(hostile, "summary.md")
    assert_inert(text)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {each.type for each in inline} == {"text", "strong_open", "strong_close"}
    assert [token.type for token in tokens].count("heading_open") == 2
    assert any("| a | b |" in each.content and each.content.startswith("</script>") for each in inline)
    assert "www.example" not in text


def test_hostile_text_stays_text_in_a_metric_label(hostile):
    families = {each.name: each for each in text_string_to_metric_families(written(hostile, "metrics.prom"))}
    [sample] = families["metrale_load_equivalence_cell"].samples
    assert sample.labels["lane"].startswith("</script>")
    assert sample.labels["lane"].endswith("%s \\")


def test_hostile_text_stays_text_in_the_page(hostile):
    page, tags, texts = written(hostile, "report.html"), [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(page)
    assert not {"script", "img", "onerror", "src"} & set(tags)
    assert page.replace("\n", "").isprintable()
    assert "{{ 7*7 }}" in "".join(texts)


@pytest.mark.parametrize(
    ("statuses", "counts"),
    [
        ([Status.PASS, Status.SKIPPED], ("0", "0", "1")),
        ([Status.PASS, Status.UNPROVEN], ("0", "1", "0")),
        ([Status.FAIL, Status.UNPROVEN], ("1", "1", "0")),
        ([Status.SKIPPED, Status.SKIPPED], ("0", "1", "2")),
    ],
)
def test_only_a_pass_is_green(tmp_path, monkeypatch, statuses, counts):
    rule(monkeypatch, media=Verdict(statuses[0], "one", "One."), parity=Verdict(statuses[1], "two", "Two."))
    status = conclude(store(tmp_path, [])).status
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (root.get("failures"), root.get("errors"), root.get("skipped")) == counts
    assert tuple(str(len(root.findall(f".//{tag}"))) for tag in ("failure", "error", "skipped")) == counts
    headline = (tmp_path / "summary.md").read_text(encoding="utf-8").splitlines()[0]
    assert ("✅" in headline, status in headline) == (counts[:2] == ("0", "0"), True)
    assert f'<header class="{status}">' in (tmp_path / "report.html").read_text(encoding="utf-8")
