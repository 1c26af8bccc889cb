"""For each reply: is it right, and if not, is that the server's doing or the model's?"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from scoring.gates.media.config import OPENING, Form, Shown
from scoring.gates.media.reading import is_slip, said
from scoring.records import Choice, Exchange, Failure

ASKED_ALONE = 2
"""How often a picture must be read alone before a wrong answer to it is the server's fault."""
FEWEST_MEDIA_TOKENS = 16
"""A picture that adds less to `prompt_tokens` was dropped: a template may leave a marker in its place."""


class Blame(Enum):
    NONE = auto()
    SERVER = auto()
    SLIP = auto()  # nearly right, and right alone: rounding does that to a borderline reading
    MODEL = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Trial:
    exchange: Exchange
    blame: Blame
    why: str = ""
    references: tuple[Exchange, ...] = ()

    def __str__(self) -> str:
        return f"{self.exchange.request.id} {self.why}"


def shown_in(exchange: Exchange) -> Shown:
    return exchange.request.told(Shown)


def readings(exchange: Exchange) -> list[tuple[str, ...]]:
    """One for each choice, and none for a failed request."""
    shown = shown_in(exchange)
    return [said(choice.text, shown) for choice in exchange.answer.choices] if exchange.answer else []


def is_right(exchange: Exchange) -> bool:
    return set(readings(exchange)) == {shown_in(exchange).answer}


def unmeasured(exchange: Exchange) -> str:
    """Why there is no answer to judge, or nothing."""
    result = exchange.result
    if isinstance(result, Failure):
        return f"failed ({result})"
    cut = any(_cut_while_thinking(choice) for choice in result.choices)
    return "spent its budget on thinking" if cut and not is_right(exchange) else ""


def _cut_while_thinking(choice: Choice) -> bool:
    thought_aloud = "<think>" in choice.text and "</think>" not in choice.text
    return choice.finish == "length" and (thought_aloud or bool(choice.reasoning))


def is_wrong(exchange: Exchange) -> bool:
    return not unmeasured(exchange) and not is_right(exchange)


def token_gap(one: Exchange, other: Exchange) -> int | None:
    """How many more prompt tokens the first has, where both counts are known."""
    ours, theirs = (each.answer.prompt_tokens if each.answer else None for each in (one, other))
    return None if ours is None or theirs is None else ours - theirs


class Ledger:
    """Every exchange of the gate so far."""

    def __init__(self, exchanges: Iterable[Exchange]) -> None:
        self._follow_ups: dict[str, list[Exchange]] = defaultdict(list)
        self._owners: dict[tuple[str, ...], Exchange] = {}
        self.add(exchanges)

    def add(self, exchanges: Iterable[Exchange]) -> None:
        for each in exchanges:
            shown = shown_in(each)
            if shown.follows:
                self._follow_ups[shown.follows].append(each)
            else:
                self._owners.setdefault(shown.answer, each)

    def follow_ups(self, exchange: Exchange, form: Form) -> list[Exchange]:
        return [each for each in self._follow_ups[exchange.request.id] if shown_in(each).form is form]

    def trial(self, exchange: Exchange) -> Trial:
        if why := unmeasured(exchange):
            return Trial(exchange, Blame.UNKNOWN, why)
        if is_right(exchange):
            return Trial(exchange, Blame.NONE)
        shown, alone = shown_in(exchange), self.follow_ups(exchange, Form.ALONE)
        owner = self._owner(exchange)
        why = self._complaint(exchange, owner)
        references = (*alone, *filter(None, [owner]))

        def ruled(blame: Blame, more: str) -> Trial:
            return Trial(exchange, blame, f"{why}; {more}", references)

        if shown.is_pair and (strangers := self._strangers(exchange)):
            # A model that blends two numbers may hit on a third that was dealt, but hardly on two.
            sure = readings(exchange) == [tuple(strangers)] and len(strangers) == 2
            blame = Blame.SERVER if sure and sum(map(is_right, alone)) >= ASKED_ALONE else Blame.UNKNOWN
            return ruled(blame, f"it was never shown {' or '.join(strangers)}, which other requests were")
        if shown.is_pair and not (owner and is_right(owner) and owner.request.id == shown.after):
            return ruled(Blame.MODEL, "the model is unsteady with two images")
        if owner and not shown.is_pair and alone and self._leaks_alone(owner, exchange, alone[0]):
            return ruled(Blame.SERVER, "alone, too, it gets another request's answer")
        if any(map(is_wrong, alone)):
            return ruled(Blame.MODEL, "the model gets that wrong alone too")
        if sum(map(is_right, alone)) < ASKED_ALONE:
            return ruled(Blame.UNKNOWN, "it could not be asked again alone")
        if not owner and shown.form is Form.BURIED:
            return self._buried(exchange, why, references)
        if not owner and all(is_slip(seen, shown) for seen in readings(exchange)):
            return ruled(Blame.SLIP, "that is a slip which rounding can cause")
        return ruled(Blame.SERVER, "alone it is right")

    def _buried(self, exchange: Exchange, why: str, references: tuple[Exchange, ...]) -> Trial:
        twins = self.follow_ups(exchange, Form.STRIPPED)
        gap = token_gap(exchange, twins[0]) if twins else None
        if gap is None:
            return Trial(exchange, Blame.UNKNOWN, f"{why}; no token counts tell whether its media arrived")
        if gap >= FEWEST_MEDIA_TOKENS:
            return Trial(exchange, Blame.MODEL, f"{why}; its media added {gap} tokens, so the model lost its way")
        why += f"; its media added {gap} prompt tokens, so the server dropped it"
        return Trial(exchange, Blame.SERVER, why, (*references, *twins))

    def _owner(self, exchange: Exchange) -> Exchange | None:
        """The other request whose answer this one got."""
        own = shown_in(exchange).answer
        for seen in readings(exchange):
            for answer in (seen, *((each,) for each in seen)):
                if answer != own and answer in self._owners:
                    return self._owners[answer]
        return None

    def _strangers(self, exchange: Exchange) -> list[str]:
        """The numbers in this reply that belong to other requests alone."""
        seen = dict.fromkeys(number for reading in readings(exchange) for number in reading)
        return [each for each in seen if each not in shown_in(exchange).answer and (each,) in self._owners]

    def _leaks_alone(self, owner: Exchange, exchange: Exchange, alone: Exchange) -> bool:
        """Asking alone is no control where it too gets another picture's number.

        A model may misread one picture as the same other number twice, so that counts only for one sent just before.
        """
        if shown_in(exchange).is_clip or not (second := self._owner(alone)):
            return False
        went_before = owner.request.id == shown_in(exchange).after or owner.request.id.startswith(OPENING)
        return second is not owner or (went_before and is_right(owner))

    def _complaint(self, exchange: Exchange, owner: Exchange | None) -> str:
        assert exchange.answer
        shown, choices = shown_in(exchange), exchange.answer.choices
        index, seen = next(each for each in enumerate(readings(exchange)) if each[1] != shown.answer)
        told = f"should give {', '.join(shown.answer)} and gave {choices[index].text.strip()[:80]!r}"
        told += f" in choice {index + 1}" if len(choices) > 1 else ""
        if shown.is_clip and seen == shown.answer[::-1]:
            return f"{told}, which is backwards"
        if owner and owner.request.id == shown.after:
            return f"{told}, so it answered the first image, that of {shown.after}"
        return f"{told}, the answer of {owner.request.id}" if owner else told
