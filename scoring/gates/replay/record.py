"""Sorts a history's legs into turns and rounds."""

from collections import defaultdict
from dataclasses import dataclass

from scoring.gates.replay.config import TOOL_TURN, TURNS, Config, Role
from scoring.gates.replay.turn import Grade, Turn
from scoring.history import History
from scoring.records import MISSING, Exchange, Failure
from scoring.wanted import measured, right


@dataclass(frozen=True)
class Record:
    """All that the gate recorded, by turn."""

    planned: range  # the rounds
    talk: list[Turn]
    tool: Turn | None

    @property
    def turns(self) -> list[Turn]:
        """Those that are graded. The tool call is, unless the server or the model cannot make it."""
        return self.talk + ([self.tool] if self.tool and not self.no_tools else [])

    @property
    def no_tools(self) -> str:
        if self.tool is None:
            return ""
        first = self.tool.reference
        if isinstance(first.result, Failure) and first.result.refused:
            return f"the server refuses tools: {first.result.detail}"
        return "the model does not make the call even uncached" if measured(first) and not right(first) else ""

    @property
    def ran(self) -> list[int]:
        return [n for n in self.planned if any(n in turn.replays for turn in self.talk)]

    @property
    def openings(self) -> dict[int, Exchange]:
        """Each round's first turn."""
        return dict(self.talk[0].replays) if self.talk else {}

    def grade(self, round: int) -> Grade:
        grades = [turn.grade(round) for turn in self.turns] + [Grade.UNMEASURED] * (len(self.talk) < len(TURNS))
        return min(grades, key=list(Grade).index)


def record_of(config: Config, history: History) -> Record:
    replays: defaultdict[str, dict[int, Exchange]] = defaultdict(dict)
    for leg in history.select(Role.REPLAY):
        if any(each.result != MISSING for each in leg.exchanges):
            for each in leg.exchanges:
                replays[each.request.id][leg.heading.number] = each
    retries = history.exchanges(Role.RETRY)
    turns = {
        (id := first.request.id): Turn(first, replays[id], [each for each in retries if each.request.id == id])
        for first in history.exchanges(Role.REFERENCE)
    }
    return Record(range(1, config.rounds + 1), [turns[id] for id in TURNS if id in turns], turns.get(TOOL_TURN))
