"""A run that a release stored opens, whole, in every later one."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from metrale_load.samples.chat import chat, user
from metrale_load.store import schema
from metrale_load.store.reader import open_run
from tests import records, stored

RUNS = sorted(Path(__file__).parent.glob("format-*/*.db.gz"))


def unpacked(packed, folder):
    folder.mkdir()
    (folder / schema.FILE).write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


def test_every_format_has_stored_runs():
    assert {each.parent.name for each in RUNS} == {f"format-{n}" for n in range(1, schema.FORMAT + 1)}


@pytest.mark.parametrize("packed", RUNS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_of_every_gate_scores_as_it_did(cli, packed):
    folder = unpacked(packed, cli.cwd / "old")
    then = json.loads(packed.with_name(packed.name.replace(".db.gz", ".json")).read_text())
    assert cli("score", folder).code == {"pass": 0, "fail": 1}[then["status"]]
    now = json.loads((folder / "verdict.json").read_text())["gates"]
    assert list(now) == list(then["gates"])
    assert len(now) >= 7
    for name, old in then["gates"].items():
        assert (now[name]["status"], now[name]["code"]) == (old["status"], old["code"])
        assert {key: now[name]["metrics"].get(key) for key in old["metrics"]} == pytest.approx(old["metrics"])
        assert [each["sample"] for each in now[name]["findings"]] == [each["sample"] for each in old["findings"]]
    assert (folder / schema.FILE).read_bytes() == gzip.decompress(packed.read_bytes())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (f"PRAGMA user_version = {schema.FORMAT + 1}", f"has format {schema.FORMAT + 1}, and this release reads up to"),
        ("PRAGMA application_id = 7", "is not a metrale-load run"),
        ("UPDATE legs SET heading = '{'", "is damaged"),
        ("DELETE FROM blobs", "is damaged"),
        ("DELETE FROM run", "is damaged"),
        (b"just some text, and no database", "is not a metrale-load run"),
    ],
)
def test_a_newer_format_or_a_file_that_is_no_run_gets_a_clear_message(cli, damage, message):
    path = unpacked(RUNS[0], cli.cwd / "old") / schema.FILE
    if isinstance(damage, bytes):
        path.write_bytes(damage)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.executescript(damage)
    done = cli("score", path.parent)
    assert (done.code, message in done.output, len(done.output.splitlines())) == (2, True, 1), done.output


def test_an_image_is_stored_once_and_comes_back_in_each_request(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 50_000}}
    requests = [chat(f"r{n}", [user([image, {"type": "text", "text": f"\0 {n} \ud800"}])], 8) for n in range(20)]
    leg = records.leg([records.exchange(each, "seen") for each in requests])
    stored.store(tmp_path / "run", [leg])
    assert (tmp_path / "run" / schema.FILE).stat().st_size < 400_000
    with open_run(tmp_path / "run") as run:
        assert [each.request for each in run.leg(leg.heading.id).exchanges] == requests
