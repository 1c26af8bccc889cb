"""A finding with its exchanges, laid out for reading. The page, `show` and `repro` all number findings from here."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from metrale_load.store.reader import StoredRun
from scoring.history import Heading
from scoring.marks import foreign_codes
from scoring.records import Cause, Exchange, Failure, Figures, Result
from scoring.transcript import common_prefix
from scoring.verdict import Finding, Outcome


@dataclass(frozen=True)
class Case:
    number: int  # in the whole run, from 1
    gate: str
    finding: Finding

    @property
    def title(self) -> str:
        return f"Finding {self.number}: {self.finding.sample} ({self.gate}, {self.finding.code})"

    def exchanges(self, run: StoredRun) -> list[Exchange]:
        """The faulty one first. Empty for a finding that is about no single request."""
        found = [run.exchange(place) for place in self.finding.evidence]
        return [each for each in found if each] if found and found[0] else []


def cases_of(outcome: Outcome) -> list[Case]:
    findings = [(gate, finding) for gate, verdict in outcome.gates.items() for finding in verdict.findings]
    return [Case(number, *each) for number, each in enumerate(findings, 1)]


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    media: list[str]  # URLs, most of them data


def turns_of(body: dict[str, Any]) -> list[Turn]:
    """The conversation in a body of either API. What has no known shape is shown as JSON."""
    given = body.get("messages", body.get("input", []))
    return [_turn(each) for each in (given if isinstance(given, list) else [given])]


def _turn(message: object) -> Turn:
    fields = dict(message) if isinstance(message, dict) else {"role": "user", "content": message}
    role, content = fields.pop("role", ""), fields.pop("content", None) or []
    texts, media = [], []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and (link := part.get("image_url") or part.get("video_url")):
            media.append(str(link.get("url") if isinstance(link, dict) else link))
        else:
            texts.append(_as_text(part.get("text", part) if isinstance(part, dict) else part))
    return Turn(str(role), "\n".join([*texts, *[_as_text(fields)] * bool(fields)]), media)


def settings_of(body: dict[str, Any]) -> str:
    """All of a body but its conversation."""
    return _as_text({key: each for key, each in body.items() if key not in ("messages", "input")})


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def describe_media(url: str) -> str:
    head, _, data = url.partition(",")
    return f"{head[5:45].partition(';')[0]}, {len(data) * 3 // 4:,} bytes" if url.startswith("data:") else url[:200]


def reply_text(result: Result) -> str:
    """Every channel of every choice, each named where there is more than plain text."""
    if isinstance(result, Failure):
        return f"[failed] {result}"
    lines = []
    for number, choice in enumerate(result.choices, 1):
        lines += [f"[choice {number}]"] * (len(result.choices) > 1)
        lines += [f"[reasoning] {choice.reasoning}", f"[answer] {choice.text}"] if choice.reasoning else [choice.text]
        lines += [f"[tool call] {call.name}({call.arguments})" for call in choice.tool_calls]
    return "\n".join(filter(None, lines))


def reply_facts(result: Result) -> str:
    if isinstance(result, Failure):
        return "no reply"
    counts = {"prompt": result.prompt_tokens, "cached": result.cached_tokens, "completion": result.completion_tokens}
    known = ", ".join(f"{count} {name}" for name, count in counts.items() if count is not None)
    return f"finish {'/'.join(each.finish for each in result.choices)}" + f"; tokens: {known}" * bool(known)


def origin(heading: Heading) -> str:
    return f"{heading.target}: {heading.title}"


def partings(texts: Sequence[str]) -> list[int | None]:
    """Where each reference parts from the first text, and the first from the first reference that does."""
    others = [common_prefix(texts[0], text) if text != texts[0] else None for text in texts[1:]]
    return [next((at for at in others if at is not None), None), *others]


def marked_replies(exchanges: Sequence[Exchange], nonce: str) -> list[tuple[str, int | None]]:
    """A finding's replies, each with the place to look at: a leaked code, or else the first difference."""
    faulty, texts = exchanges[0], [reply_text(each.result) for each in exchanges]
    if faulty.answer and (codes := foreign_codes(faulty.request, faulty.answer, nonce)):
        return [(text, min((text.index(code) for code in codes if code in text), default=None)) for text in texts]
    return list(zip(texts, partings(texts), strict=True))


def clip(text: str, most: int) -> str:
    """Its start and its end, since a long prompt ends with its question."""
    if len(text) <= most + 40:
        return text
    return f"{text[: most // 2]} [… {len(text) - most // 2 * 2:,} characters …] {text[-(most // 2) :]}"


def split_at(text: str, at: int | None, most: int) -> tuple[str, str, str]:
    """What comes before the first difference, the word there, and the rest."""
    if at is None:
        return clip(text, most), "", ""
    end = at + 1
    while end < min(len(text), at + 24) and text[end].isalnum():
        end += 1
    return clip(text[:at], most // 2), text[at:end] or "[ends here]", clip(text[end:], most // 2)


def in_flight_with(rows: Iterable[Figures], centres: Sequence[Figures]) -> list[list[Figures]]:
    """For each centre, the other rows that overlap it, by start. One pass, since there may be millions."""
    spans = sorted((each.start, each.start + each.duration) for each in centres)
    starts, reach = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))
    found: list[list[Figures]] = [[] for _ in centres]
    for row in rows:
        end = row.start + row.duration
        if (before := bisect_left(starts, end)) and reach[before - 1] > row.start and row.cause is not Cause.MISSING:
            for centre, its in zip(centres, found, strict=True):
                if centre.start < end and row.start < centre.start + centre.duration:
                    its += [row] * (row.position != centre.position)
    return [sorted(its, key=lambda row: row.start) for its in found]
