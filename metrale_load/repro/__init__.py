"""From a finding to the fewest requests that cause it. Of the stored run, only requests and replies are used."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from metrale_load.errors import InputError, Unavailable
from metrale_load.plan import Target
from metrale_load.report import terminal
from metrale_load.report.evidence import Case, cases_of, clip, reply_text
from metrale_load.repro import script
from metrale_load.repro.scene import Scene
from metrale_load.repro.search import MOST_LOOKS, Found, Search
from metrale_load.repro.sender import Sender
from metrale_load.repro.signs import Sign
from metrale_load.servers.server import Server
from metrale_load.store.reader import open_run
from scoring.verdict import Status, named

_NOISE = (
    "A healthy server's rounding can change a reply in a batch, on a cache hit or between builds, and that may be all: "
    "`metrale-load compare --tolerant` tells rounding from faults."
)


def reproduce(folder: Path, which: str | None, target: Target, timeout: float, budget: int, out: Path | None) -> Status:
    """Fail: it recurred. Pass: it did not, however it was sent."""
    with open_run(folder) as run:
        case = _pick(cases_of(run.outcome()), which)
        if not (exchanges := case.exchanges(run)):
            raise InputError(f"Finding {case.number} is about no single request, so there is nothing to send again.")
        scene = Scene(run, exchanges)
        path = out or run.folder / f"repro-{case.number}.sh"
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in an existing folder with --out.")
    _say(case.title, f"  {case.finding.detail}")
    try:
        sender = Sender(_server(target, timeout, scene), scene.subject, budget)
    except Unavailable as error:
        _say(f"CANNOT TELL. {error}")
        return Status.UNPROVEN
    search = Search(scene, sender, _say)
    search.run()
    _say(f"Used {sender.sent} of a budget of {budget} requests.", "")
    if (found := search.found) is None:
        _say("CANNOT TELL. It did not recur, but:" if search.doubts else "NOT REPRODUCED.", *search.doubts)
        if not search.doubts:
            _say(f"It may still need a longer history, or come in under {search.bound:.0%} of tries.")
            if search.looked < MOST_LOOKS:
                _say("A larger --budget looks for longer.")
        if not sender.salted and scene.before:
            _say("The tries shared the server's prefix cache, which can hide a fault of that cache.")
        return Status.UNPROVEN if search.doubts else Status.PASS
    found.cautions += search.doubts + [_NOISE] * found.noisy
    if found.arrangement.others and not found.minimal:
        found.cautions.append("Shrinking was cut short, so fewer requests may do. Raise --budget.")
    status = Status.UNPROVEN if found.noisy and found.sign is Sign.CHANGE else Status.FAIL
    _tell_found(found, scene, status)
    _write(path, script.render(case.title, scene, sender, search.examiner, found), in_run=out is None)
    return status


def _pick(cases: list[Case], which: str | None) -> Case:
    if not cases:
        raise InputError("This run has no findings.")
    if which is None:
        return next((each for each in cases if each.finding.evidence), cases[0])
    matching = [each for each in cases if str(each.number) == which] + [c for c in cases if c.finding.sample == which]
    if not matching:
        samples = named(each.finding.sample for each in cases)
        raise InputError(f"No finding is {which!r}. Give a number from 1 to {len(cases)}, or a sample: {samples}.")
    return matching[0]


def _server(target: Target, timeout: float, scene: Scene) -> Server:
    """Of several models, the run's."""
    server, recorded = Server("repro", target, timeout), scene.subject.request.body.get("model")
    try:
        server.start(Path())
    except Unavailable:
        if target.model or recorded not in (server.listed or ()):
            raise
        return _server(replace(target, model=recorded), timeout, scene)
    return server


def _tell_found(found: Found, scene: Scene, status: Status) -> None:
    headline = "REPRODUCED" if status is Status.FAIL else "CANNOT TELL"
    arrangement = found.arrangement
    _say(f"{headline}. Sent {arrangement}, {found.sign.value}, in {len(found.hits)} of {found.tries} tries.")
    _say(f"  request: {scene.subject.request.id}")
    for label, calls in (("after", arrangement.before), ("with", arrangement.beside)):
        if calls:
            _say(f"  {label}: {named((each.request.id for each in calls), 32)}")
    _say(f"  reply: {clip(reply_text(found.hits[-1].result), 600)}", *found.cautions)


def _write(path: Path, text: str, in_run: bool) -> None:
    try:
        if in_run:
            path.unlink(missing_ok=True)  # a run from elsewhere may have a link in its place
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        _say(f"Cannot write {path}: {error.strerror}. Choose another place with --out.")
    else:
        _say(f"Script: sh {shlex.quote(str(path))}")


def _say(*lines: str) -> None:
    terminal.emit(map(terminal.line, lines))
