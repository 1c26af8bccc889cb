import io
import random
import re
from base64 import b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from metrale_load.report.evidence import in_flight_with, partings, split_at
from metrale_load.report.page import render
from metrale_load.report.pictures import Album
from metrale_load.report.slices import slices_of
from metrale_load.samples.chat import chat, user
from metrale_load.store.reader import open_run
from scoring.codes import code
from scoring.gates import GATES
from scoring.history import Leg
from scoring.records import Cause, Figures, Mark
from scoring.verdict import Finding, Metric, Status, Table, Verdict
from tests.records import exchange, leg
from tests.stored import NONCE, picture, rule, static, store


def page_of(folder):
    with open_run(folder) as run:
        return render(run, run.outcome())


def test_a_finding_has_its_image_its_replies_marked_and_what_was_in_flight(tmp_path, monkeypatch):
    request = chat("cat", [user([picture(small := static(8)), {"type": "text", "text": "What is it?"}])], 8)
    its = leg([exchange(request, "A dog."), exchange("beside", "x", start=0.5), exchange("later", "x", start=2.0)])
    alone = leg([exchange(request, "A cat.")])
    finding = Finding.of("swapped", "it saw a dog", its.exchanges[0], alone.exchanges[0])
    rule(monkeypatch, media=Verdict(Status.FAIL, "swapped", "Swapped.", "Look.", findings=[finding]))
    page = page_of(store(tmp_path, [its, alone]))
    for part in (f'<img src="{small}"', "What is it?", "A <mark>dog</mark>.", "A <mark>cat</mark>.", ">beside<"):
        assert part in page
    assert ">later<" not in page
    assert not re.search(r'(src|href)="(?!data:|#)|url\(|@import', page)


def test_in_a_leak_the_foreign_code_is_what_is_marked(tmp_path, monkeypatch):
    theirs = code(NONCE, 1)
    its = leg([exchange("victim", f"My story. {theirs} ends."), exchange(theirs, f"Code {theirs}")])
    rule(monkeypatch, isolation=Verdict(Status.FAIL, "leak", "", findings=[Finding.of("leak", "", *its.exchanges)]))
    assert re.findall("<mark>(.*?)</mark>", page_of(store(tmp_path, [its]))) == [theirs, theirs]


def test_the_page_stays_under_5_mb_with_hundreds_of_findings_long_replies_and_large_images(tmp_path, monkeypatch):
    long, large = "'<" * 5000, static(600)
    assert len(large) > 2**20
    turns = [user([picture(large), picture(large), {"type": "text", "text": long}])] + [user(long)] * 8
    its = leg([exchange(chat(f"s{n}", [*turns, user(str(n))], 8, stop=long), long + str(n)) for n in range(3)])
    findings = [Finding.of("fault", long[:900], *its.exchanges)] * 300
    table = Table(["cell", "status"], [["lane", Status.FAIL]] * 1000)
    rule(monkeypatch, **dict.fromkeys(GATES, Verdict(Status.FAIL, "fault", long, "", [], findings, table)))
    page = page_of(store(tmp_path, [its]))
    assert len(page.encode()) < 5_000_000
    assert '<img src="data:image/webp' in page


def test_only_plain_pictures_are_embedded_and_large_ones_shrink():
    album = Album()
    with Image.open(io.BytesIO(b64decode(album.embed(static(600)).partition(",")[2]))) as small:
        assert small.size == (384, 384)
    broken = static(200)[:50_001]
    for url in ("http://127.0.0.1:1/a.png", "data:image/svg+xml;base64,AAAA", static(200, "EPS"), broken):
        assert album.embed(url) == ""


def test_load_gets_charts_over_time_and_by_stage(tmp_path, monkeypatch):
    rows = [Figures(n, n / 10, 0.5, 0.2, 0.3, completion_tokens=31) for n in range(600)]
    stage = Leg(leg([], "stage", number=1).heading, (), rows)
    metrics = [Metric(f"s{n}", n, "stage_ttft_p99_s", {"stage": str(n)}) for n in (1, 2)]
    rule(monkeypatch, load=Verdict(Status.PASS, "held", "Held.", metrics=metrics))
    over_time, by_stage = page_of(store(tmp_path, [stage], gate="load")).split("By stage")
    assert (over_time.count("<figure>"), by_stage.count("<figure>")) == (4, 1)
    assert set(re.findall(r"[ML][\d.]+ ([\d.]+)", over_time.split("<figure>")[1])) == {"20.00"}  # 200 ms of 250
    assert 'd="M25 60.00L75 20.00"' in by_stage  # 1,000 and 2,000 ms of 2,500


def test_slices_give_a_steady_stage_its_steady_rate_and_lose_no_request():
    rows = [Figures(n, 100 + n / 20, 0.01, 0.005, 0.004, completion_tokens=5) for n in range(20_000)]
    rows[7].cause, rows[9].mark, rows[11].cause = Cause.TIMEOUT, Mark.LEAK, Cause.MISSING
    random.Random(0).shuffle(rows)
    slices = slices_of(rows, 100, 50)
    assert 20 < len(slices) <= 50
    assert [sum(getattr(each, name) for each in slices) for name in ("requests", "failed", "wrong")] == [19_999, 1, 1]
    assert [each.tokens / (each.end - each.start) for each in slices] == pytest.approx([100] * len(slices), rel=0.01)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 6)), min_size=1, max_size=12))
def test_in_flight_means_overlapping(spans):
    rows = [Figures(n, start, duration) for n, (start, duration) in enumerate(spans)]
    for centre, found in zip(rows[:3], in_flight_with(rows, rows[:3]), strict=True):
        apart = [r for r in rows if r.start >= centre.start + centre.duration or centre.start >= r.start + r.duration]
        assert {r.position for r in found} == {r.position for r in rows if r not in apart and r is not centre}


def test_a_difference_deep_in_a_long_reply_or_at_its_end_is_still_shown():
    texts = ["a " * 5000 + "left" + " z" * 5000, "a " * 5000]
    one, other = (split_at(text, at, 100) for text, at in zip(texts, partings(texts), strict=True))
    assert (one[1], other[1], len("".join(one)) < 200) == ("left", "[ends here]", True)
