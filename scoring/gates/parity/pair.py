"""One request's replies on both paths, and whether they agree."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import product

from scoring.gates.parity.config import REPEATS, Case, Check
from scoring.records import Answer, Choice, Exchange, Failure
from scoring.transcript import common_prefix, empty, written


class State(StrEnum):
    AGREE = "agree"
    DIFFER = "paths-differ"
    UNSTABLE = "unstable"  # no two replies agree across the paths, but a path does not repeat itself either
    UNCONFIRMED = "unconfirmed"  # differs so far, on too few repeats
    UNMEASURED = "unmeasured"
    SKIPPED = "skipped"


@dataclass
class Pair:
    case: Case
    streamed: list[Exchange] = field(default_factory=list)
    blocking: list[Exchange] = field(default_factory=list)

    @property
    def answers(self) -> tuple[list[Answer], list[Answer]]:
        """Streamed, then blocking."""
        return [e.answer for e in self.streamed if e.answer], [e.answer for e in self.blocking if e.answer]

    @property
    def agreed(self) -> tuple[Answer, Answer] | None:
        return next((each for each in product(*self.answers) if not self.difference(*each)), None)

    def state(self) -> tuple[State, str]:
        failures = [each.result for each in self.streamed + self.blocking if isinstance(each.result, Failure)]
        streamed, blocking = self.answers
        if not (streamed or blocking) and self.streamed and self.blocking and all(each.refused for each in failures):
            return State.SKIPPED, f"the server refuses it ({failures[0].detail[:120]})"
        if not (streamed and blocking):
            path = "streamed" if not streamed else "blocking"
            sent = self.blocking if streamed else self.streamed
            return State.UNMEASURED, f"the {path} request " + (f"failed ({sent[0].result})" if sent else "was not sent")
        if agreed := self.agreed:
            idle = self._unexercised(agreed[1])
            return (State.SKIPPED, idle) if idle else (State.AGREE, "")
        why = self.difference(streamed[0], blocking[0])
        if any(self.difference(path[0], each) for path in (streamed, blocking) for each in path[1:]):
            return State.UNSTABLE, f"{why}, but a path also disagrees with itself"
        if min(len(streamed), len(blocking)) <= REPEATS:
            return State.UNCONFIRMED, f"{why}, but too few repeats were answered to confirm it"
        return State.DIFFER, why

    def difference(self, streamed: Answer, blocking: Answer) -> str:
        """The first thing that counts and differs."""
        rows: list[tuple[str, object, object]] = [("number of choices", len(streamed.choices), len(blocking.choices))]
        for one, two in zip(streamed.choices, blocking.choices, strict=False):
            if not self._cut_call(one, two):
                rows += [
                    ("reasoning", _core(one.reasoning, one), _core(two.reasoning, two)),
                    ("text", _core(one.text, one), _core(two.text, two)),
                    ("tool calls", _calls(one), _calls(two)),
                ]
            rows.append(("finish reason", one.finish, two.finish))
        for count in ("prompt_tokens", "completion_tokens"):
            if None not in (counts := (getattr(streamed, count), getattr(blocking, count))):
                rows.append((count, *counts))
        return next((_told(*row) for row in rows if row[1] != row[2]), "")

    def remark(self) -> str:
        """A difference that is reported without failing."""
        if not (agreed := self.agreed):
            return ""
        for one, two in zip(*(each.choices for each in agreed), strict=True):
            if self._cut_call(one, two):
                if one.written != two.written:
                    return "the partial arguments of a cut call"
            elif (one.reasoning, one.text) != (two.reasoning, two.text):
                return "whitespace or a cut character at the edges"
        return ""

    def _cut_call(self, one: Choice, two: Choice) -> bool:
        """Half a call may come as a call on one path, and as raw text or nothing on the other."""
        ran_out = self.case.check is Check.TOOLS and "length" in (one.finish, two.finish)
        return ran_out or self.case.check is Check.CUT_TOOL

    def _unexercised(self, answer: Answer) -> str:
        """Why a reply on which both paths agree does not show the feature at work."""
        body, first = self.blocking[0].request.body, answer.choices[0]
        match self.case.check:
            case Check.CUT_TOOL:
                fits = (answer.completion_tokens or 0) >= body["max_tokens"] or first.finish == "length"
                return "" if fits else "the budget did not cut the call"
            case _ if empty(answer):
                return "the reply is empty"
            case Check.MULTI_BYTE if written(answer).isascii():
                return "the model wrote only ASCII"
            case Check.STOP if any(stop in first.text for stop in body["stop"]):
                return "the server ignores stop"
            case Check.STOP if first.finish != "stop":
                return "the reply never reached its stop string"
            case Check.CUT if first.finish != "length":
                return "max_tokens did not cut the reply"
            case Check.REASONING if not first.reasoning:
                return "the model gave no reasoning"
            case Check.TOOLS if not first.tool_calls or first.finish == "length":
                return "the model called no tool"
            case Check.N if len(answer.choices) < body["n"]:
                return "the server ignores n"
        return ""


def pairs_of(exchanges: Iterable[Exchange]) -> list[Pair]:
    pairs: dict[Case, Pair] = {}
    for each in (each for each in exchanges if each.request.about):
        case = each.request.told(Case)
        pair = pairs.setdefault(case, Pair(case))
        (pair.streamed if each.request.stream else pair.blocking).append(each)
    return list(pairs.values())


def _core(text: str, choice: Choice) -> str:
    """A budget can end inside a character, which a stream holds back and a whole reply shows as U+FFFD."""
    return (text.rstrip("\ufffd") if choice.finish == "length" else text).strip()


def _calls(choice: Choice) -> str:
    return " ".join(f"{call.name}({_parsed(call.arguments)})" for call in choice.tool_calls)


def _parsed(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments


def _told(what: str, streamed: object, blocking: object) -> str:
    if isinstance(streamed, str) and isinstance(blocking, str):
        at = common_prefix(streamed, blocking)
        shown = slice(max(at - 24, 0), at + 30)
        streamed, blocking = streamed[shown], blocking[shown]
    return f"{what} {streamed!r} streamed, {blocking!r} blocking"
