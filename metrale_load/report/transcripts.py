"""What `show` prints: requests and replies for a terminal, or as JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from rich.console import RenderableType
from rich.text import Text

from metrale_load import codec
from metrale_load.client.session import PATHS
from metrale_load.errors import InputError
from metrale_load.report import evidence, terminal
from metrale_load.report.ci_log import inert_json
from metrale_load.report.evidence import Case
from metrale_load.report.terminal import line
from metrale_load.report.timeline import timeline_of
from metrale_load.store.reader import StoredRun
from metrale_load.text import visible
from scoring.history import Heading
from scoring.records import Exchange, Figures
from scoring.verdict import named

_IN_FULL = 3
_BRIEF = 600  # characters of a turn or a reply, where a finding is shown among others
_WHOLE = 2**31
_WIDTH = 48


def findings(run: StoredRun) -> Iterator[RenderableType]:
    outcome = run.outcome()
    cases = evidence.cases_of(outcome)
    yield from terminal.verdicts(outcome, len(cases))
    shown = [each for each in cases if each.finding.evidence][:_IN_FULL]
    for case in shown:
        yield from _case(run, case, _BRIEF)
    yield Text()
    yield terminal.status_text(outcome.status)
    if shown:
        yield Text("Add a sample's id to see it in full. `metrale-load repro` shrinks a finding to a script.")


def sample(run: StoredRun, name: str) -> Iterator[RenderableType]:
    """Its findings, then each request that had this id, with each distinct reply once."""
    kept = list(_stored(run, name))
    for case in [each for each in evidence.cases_of(run.outcome()) if each.finding.sample == name][:_IN_FULL]:
        yield from _case(run, case, _BRIEF)
    requests: dict[bytes, list[tuple[Heading, Exchange]]] = defaultdict(list)
    for heading, each in kept:
        requests[codec.encode([each.request.body, each.request.stream])].append((heading, each))
    for sendings in requests.values():
        heading, first = sendings[0]
        yield from (Text(), line(f"Sample {name}", "bold"))
        yield from _request(heading.envelope.wrap(first.request), _WHOLE)
        replies: dict[tuple[str, str], list[str]] = defaultdict(list)
        for heading, each in sendings:
            replies[evidence.reply_text(each.result), evidence.reply_facts(each.result)].append(
                evidence.origin(heading)
            )
        partings = evidence.partings([text for text, _ in replies])
        for ((text, facts), origins), at in zip(replies.items(), partings, strict=True):
            yield from _reply(named(origins), text, at, facts, _WHOLE)


def json_lines(run: StoredRun, name: str | None) -> Iterator[str]:
    for heading, each in _stored(run, name):
        figures = each.figures
        record = {
            "id": each.request.id,
            **{key: getattr(heading, key) for key in ("gate", "target", "role", "group")},
            "leg": heading.id,
            "position": figures.position,
            "path": PATHS[each.request.api],
            "request": heading.envelope.wrap(each.request),
            "reply": each.result,
            **{key: getattr(figures, key) for key in ("start", "duration", "ttft", "mark")},
        }
        yield inert_json(msgspec.to_builtins(record))


def _stored(run: StoredRun, name: str | None) -> Iterator[tuple[Heading, Exchange]]:
    names: list[str] = []
    for heading in run.headings():
        for each in run.leg(heading.id).exchanges:
            names.append(each.request.id)
            if name in (None, each.request.id):
                yield heading, each
    if name is not None and name not in names:
        hint = " A load stage keeps most requests as figures only." * ("load" in run.gates)
        raise InputError(f"{run.folder} holds no sample {name!r}. It has {named(names) or 'none'}.{hint}")


def _case(run: StoredRun, case: Case, most: int) -> Iterator[RenderableType]:
    finding = case.finding
    yield from (Text(), line(case.title, "bold"))
    yield line(f"  {finding.detail}")
    if not (exchanges := case.exchanges(run)):
        return
    headings = {each.id: each for each in run.headings()}
    asked = None
    for each, (text, at) in zip(exchanges, evidence.marked_replies(exchanges, run.header.nonce), strict=True):
        if asked != (asked := evidence.turns_of(each.request.body)):
            yield from _request(headings[each.leg].envelope.wrap(each.request), most)
        yield from _reply(evidence.origin(headings[each.leg]), text, at, evidence.reply_facts(each.result), most)
    [others] = evidence.in_flight_with(run.figures(exchanges[0].leg), [exchanges[0].figures])
    yield from _timeline(run, exchanges[0], others)


def _request(body: dict[str, Any], most: int) -> Iterator[Text]:
    for turn in evidence.turns_of(body):
        yield line(f"  {turn.role}:", "cyan")
        media = [f"[{evidence.describe_media(url)}]" for url in turn.media]
        yield _quoted("\n".join([*media, evidence.clip(turn.text, most)]))
    yield line(f"  settings: {evidence.clip(evidence.settings_of(body), most)}", "dim")


def _reply(origin: str, text: str, at: int | None, facts: str, most: int) -> Iterator[Text]:
    yield line(f"  reply from {origin} ({facts}):", "cyan")
    before, word, after = evidence.split_at(text, at, most)
    yield _quoted(before, word and f"»{word}«", after)  # the marks show in a log, which has no colour


def _quoted(before: str, word: str = "", after: str = "") -> Text:
    before, word, after = (visible(each).replace("\n", "\n  | ") for each in (before, word, after))
    return Text.assemble("  | ", before, (word, "bold reverse"), after)


def _timeline(run: StoredRun, faulty: Exchange, others: Sequence[Figures]) -> Iterator[Text]:
    timeline = timeline_of(run, faulty, others)
    yield line(f"  in flight at some time with it: {timeline.others or 'nothing'}", "cyan")
    for bar in timeline.bars if others else ():
        start, output, end = (round(each * _WIDTH / 100) for each in (bar.start, bar.output, bar.end))
        drawn = f"{' ' * start}{'.' * (output - start)}{'=' * max(end - output, 1)}".ljust(_WIDTH + 1)
        note = "" if bar.kind == "plain" else f" ({bar.kind})"
        yield line(f"  |{drawn}| {bar.name}{note}", "bold red" if bar.kind == "faulty" else "")
