import html
import json
import os
import re
import shutil
import subprocess

import pytest

from metrale_load.report import conclude
from metrale_load.samples.chat import chat, user
from scoring.verdict import Finding, Status, Table, Verdict
from tests.harness import PATIENCE, need
from tests.records import exchange, leg
from tests.stored import HOSTILE, picture, rule, static, store

pytestmark = pytest.mark.real

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# The report has no script, so a page around it does the measuring. A frame takes its colour scheme from its element.
PROBE = """<!doctype html>
<iframe src="report.html" style="width: 1100px; color-scheme: light"></iframe>
<iframe src="report.html" style="width: 380px; color-scheme: dark"></iframe>
<output></output>
<script>
onload = () => document.querySelector("output").textContent = JSON.stringify([frames[0], frames[1]].map(frame => {
  const page = frame.document, all = selector => [...page.querySelectorAll(selector)];
  return {
    title: page.title,
    scripts: page.scripts.length,
    imageWidths: all("img").map(each => each.naturalWidth),
    marks: all("mark").map(each => each.textContent),
    replyRows: new Set(all(".sides > div").map(each => each.getBoundingClientRect().top)).size,
    overflows: page.documentElement.scrollWidth > frame.innerWidth,
    brightness: Number(frame.getComputedStyle(page.body).backgroundColor.match(/[0-9]+/)[0]),
    reply: page.querySelector(".sides pre").textContent,
  };
}));
</script>"""


def test_a_browser_shows_hostile_text_as_text_in_light_and_dark_and_on_a_phone(tmp_path, monkeypatch):
    chromium = need(shutil.which("chromium"), "install Debian's chromium")
    request = chat(HOSTILE, [user([picture(static(600)), {"type": "text", "text": HOSTILE}])], 8)
    its = leg([exchange(request, f"{HOSTILE} dog {'x' * 300}"), exchange(request, f"{HOSTILE} cat")])
    findings, table = [Finding.of("fault", HOSTILE, *its.exchanges)], Table(["check"], [[HOSTILE]])
    rule(monkeypatch, media=Verdict(Status.FAIL, "fault", HOSTILE, HOSTILE, findings=findings, table=table))
    conclude(store(tmp_path, [its]))
    (tmp_path / "probe.html").write_text(PROBE)
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run(
        [chromium, *flags, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=PATIENCE
    )
    wide, narrow = json.loads(html.unescape(re.search("<output>(.*)</output>", done.stdout, re.DOTALL)[1]))
    for seen in (wide, narrow):
        assert (seen["title"], seen["scripts"], seen["overflows"]) == ("fail · metrale-load", 0, False)
        assert (seen["imageWidths"], seen["marks"]) == ([384], ["dog", "cat"])
        assert seen["reply"].startswith('</script><script>document.title="ran"</script>')
    assert (wide["replyRows"], narrow["replyRows"]) == (1, 2)
    assert wide["brightness"] > 200 > 50 > narrow["brightness"]
