"""From a check's replies to its ruling."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from scoring.gates.media.blame import (
    Blame,
    Ledger,
    Trial,
    is_right,
    is_wrong,
    readings,
    shown_in,
    token_gap,
    unmeasured,
)
from scoring.gates.media.config import Check, Form
from scoring.history import Leg
from scoring.records import Exchange, Failure

NO_SUCH_MEDIA = (400, 415, 422, 500, 501)
"""What servers answer to a kind of media that their model lacks. llama.cpp says 500."""
_NO_SUCH_FORM = (400, 422)
_NO_SUCH_ROUTE = (404, 405, 501)
_FEWEST_BACKWARD_CLIPS = 6


class Held(StrEnum):
    """A check's status, from the one that outranks all to the one that needs all."""

    FAIL = "fail"
    ERROR = "error"
    SKIPPED = "skipped"
    PASS = "pass"


@dataclass(frozen=True)
class Ruling:
    held: Held
    why: str = ""
    faults: Sequence[Trial] = ()
    beyond: bool = False  # skipped for a wrong answer that is the model's own

    @classmethod
    def failing(cls, *faults: Trial) -> "Ruling":
        return cls(Held.FAIL, str(faults[0]), faults)


def rule(check: Check, leg: Leg, ledger: Ledger) -> Ruling:
    rulings = list(_RULES[check](leg, ledger))
    return min(rulings, key=lambda ruling: list(Held).index(ruling.held))


def refusal(exchanges: Sequence[Exchange], statuses: Sequence[int]) -> Failure | None:
    """The server's objection, if it turned every one of these away."""
    refusals = [
        each.result for each in exchanges if isinstance(each.result, Failure) and each.result.status in statuses
    ]
    return refusals[0] if refusals and len(refusals) == len(exchanges) else None


def _answers(exchanges: Sequence[Exchange], ledger: Ledger, spare: float = 0) -> Ruling:
    """Each gets its own answer. The model may misread a `spare` share of the pictures, which are left out."""
    trials = [ledger.trial(each) for each in exchanges]

    def blamed(*blames: Blame) -> list[Trial]:
        return [each for each in trials if each.blame in blames]

    slips = blamed(Blame.SLIP)
    if faults := blamed(Blame.SERVER) or (slips if len(slips) >= max(2, len(trials) / 4) else []):
        return Ruling.failing(*faults)
    if unknown := blamed(Blame.UNKNOWN):
        return Ruling(Held.ERROR, str(unknown[0]))
    # Text and pairs of images only add to a check: a model may be unable to do either.
    vital = [each for each in trials if (told := shown_in(each.exchange)).form is not Form.TEXT and not told.is_pair]
    if not vital:
        return Ruling(Held.ERROR, "nothing was asked")
    if len(beyond := [each for each in vital if each.blame is not Blame.NONE]) > spare * len(vital):
        return Ruling(Held.SKIPPED, f"beyond the model: {beyond[0]}", beyond=True)
    left_out = blamed(Blame.MODEL, Blame.SLIP)
    return Ruling(Held.PASS, f"{len(left_out)} left out as beyond the model" if left_out else "")


def _unless_refused(
    exchanges: Sequence[Exchange], optional: Sequence[Exchange], statuses: Sequence[int], ledger: Ledger
) -> Iterator[Ruling]:
    """Where the server turns the `optional` ones away, the check is skipped, unless the others object."""
    if objection := refusal(optional, statuses):
        yield Ruling(Held.SKIPPED, f"the server refuses it ({objection.detail[:160]})")
        exchanges = [each for each in exchanges if each not in optional]
        if not exchanges:
            return
    yield _answers(exchanges, ledger)


def _concurrent(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    ruling = _answers(leg.exchanges, ledger, spare=0.25)
    peak, planned = leg.peak_in_flight(), leg.heading.pace.concurrency or 0
    yield Ruling(Held.PASS, "; ".join(filter(None, [f"{peak} in flight at once", ruling.why])))
    yield ruling
    if peak < max(2, planned / 2):
        yield Ruling(Held.ERROR, f"at most {peak} of {planned} requests were in flight at once")


def _cache(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    pairs = [each for each in leg.exchanges if shown_in(each).is_pair]
    if refusal(pairs, _NO_SUCH_FORM):
        yield Ruling(Held.PASS, "the server refuses two images in one request")
        yield _answers([each for each in leg.exchanges if each not in pairs], ledger)
    else:
        yield _answers(leg.exchanges, ledger)


def _buried(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    buried = [each for each in leg.exchanges if shown_in(each).form is Form.BURIED]
    return _unless_refused(leg.exchanges, buried, _NO_SUCH_FORM, ledger)


def _equal_counts(what: str, gaps: Sequence[int | None], faulty: Exchange, *references: Exchange) -> Iterator[Ruling]:
    if None in gaps:
        yield Ruling(Held.SKIPPED, "the server does not report prompt tokens")
    elif gaps[0] != gaps[1]:
        yield Ruling.failing(Trial(faulty, Blame.SERVER, what.format(*gaps), references))


def _paths(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    yield _answers(leg.exchanges, ledger)
    for streamed, blocking in zip(leg.exchanges[::2], leg.exchanges[1::2], strict=False):
        counts = [each.answer.prompt_tokens if each.answer else None for each in (blocking, streamed)]
        yield from _equal_counts("has {} prompt tokens blocking and {} streamed", counts, blocking, streamed)


def _choices(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    """Images with `n: 2`, and one request in text that tells whether the server honours `n` at all."""
    texts = [each for each in leg.exchanges if shown_in(each).form is Form.TEXT]
    images = [each for each in leg.exchanges if each not in texts]
    yield from _unless_refused(images, images, _NO_SUCH_FORM, ledger)
    short = [each for each in images if len(readings(each)) == 1]
    for text in texts:
        if (why := unmeasured(text)) and not refusal([*images, text], _NO_SUCH_FORM):
            yield Ruling(Held.ERROR, f"{text.request.id} {why}")
        elif short and len(readings(text)) == 1:
            yield Ruling(Held.SKIPPED, "the server ignores n, for text too")
        elif short:
            why = "got one choice of two, while a request without an image got both"
            yield Ruling.failing(*(Trial(each, Blame.SERVER, why, (text,)) for each in short))


def _against_chat(leg: Leg, ledger: Ledger, statuses: Sequence[int]) -> Iterator[Ruling]:
    """A small and a large image by the other way, then the same two by plain chat."""
    if len(leg.exchanges) != 4:
        yield Ruling(Held.ERROR, "its four requests were not all recorded")
        return
    small, large, chat_small, chat_large = leg.exchanges
    yield from _unless_refused(leg.exchanges, [small, large], statuses, ledger)
    gaps = [token_gap(large, small), token_gap(chat_large, chat_small)]
    what = "costs {} more prompt tokens than the small image, and {} more in plain chat"
    yield from _equal_counts(what, gaps, large, small, chat_large, chat_small)


def _responses(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    return _against_chat(leg, ledger, _NO_SUCH_ROUTE)


def _thinking(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    yield from _against_chat(leg, ledger, _NO_SUCH_FORM)
    replies = [each.answer for each in leg.exchanges if each.request.thinking and each.answer]
    if not any(each.choices[0].reasoning.strip() or "</think>" in each.text for each in replies):
        yield Ruling(Held.SKIPPED, "the model does not think when asked to")


def _video_order(leg: Leg, ledger: Ledger) -> Iterator[Ruling]:
    # These requests are the plainest form already. A model blind to order would not get every clip exactly backwards.
    backward = [each for each in leg.exchanges if readings(each) == [shown_in(each).answer[::-1]]]
    if backward and len(backward) + sum(map(is_right, leg.exchanges)) >= _FEWEST_BACKWARD_CLIPS:
        why = "gave the colours of its clip exactly backwards"
        yield Ruling.failing(*(Trial(each, Blame.SERVER, why) for each in backward))
    yield from _unless_refused(leg.exchanges, leg.exchanges, NO_SUCH_MEDIA, ledger)


def _control(leg: Leg, _: Ledger) -> Iterator[Ruling]:
    yield Ruling(Held.PASS if leg.exchanges else Held.ERROR, "" if leg.exchanges else "nothing was asked")
    for each in leg.exchanges:
        if why := unmeasured(each):
            yield Ruling(Held.ERROR, f"{each.request.id} {why}")
        elif not is_wrong(each):
            yield Ruling.failing(Trial(each, Blame.SERVER, "was answered without its media"))


_RULES: dict[Check, Callable[[Leg, Ledger], Iterator[Ruling]]] = {
    Check.HETEROGENEOUS: _concurrent,
    Check.CACHE: _cache,
    Check.LONG_PROMPT: _buried,
    Check.HISTORY: _buried,
    Check.TOOL_RESULT: _buried,
    Check.PATHS: _paths,
    Check.CHOICES: _choices,
    Check.RESPONSES: _responses,
    Check.THINKING: _thinking,
    Check.VIDEO_ORDER: _video_order,
    Check.VIDEO_CONCURRENCY: _concurrent,
    Check.VIDEO_HISTORY: _buried,
    Check.CONTROL: _control,
}
