"""Faults in the handling of images and clips."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..request import Media, Message, Request
from ..skills import draft
from ..turn import Turn
from .fault import Fault, Stage

LONG_TEXT = 1500  # characters
REMEMBERED_PROMPTS = 256


def _changed(request: Request, change: Callable[[Message, Media], Media | None]) -> Request:
    def message(old: Message) -> Message:
        parts = (part if isinstance(part, str) else change(old, part) for part in old.parts)
        return replace(old, parts=tuple(part for part in parts if part is not None))

    return replace(request, messages=tuple(map(message, request.messages)))


def _lose(turn: Turn, rate: float, where: Callable[[Message], bool] = lambda _: True, kind: str = "image") -> None:
    if turn.seen.media and turn.chance(rate):
        turn.seen = _changed(turn.seen, lambda message, media: None if media.kind == kind and where(message) else media)


def _substitute(turn: Turn, others: Sequence[Media]) -> None:
    rest = iter(others)
    turn.seen = _changed(turn.seen, lambda _, media: next(rest, media))


def _swap(turn: Turn, rate: float, kind: str) -> None:
    theirs = [media for other in turn.neighbours for media in other.request.media if media.kind == kind]
    if theirs and any(media.kind == kind for media in turn.seen.media) and turn.chance(rate):
        _substitute(turn, [turn.dice().choice(theirs)])


def _is_earlier(turn: Turn) -> Callable[[Message], bool]:
    return lambda message: message.role == "user" and message is not turn.seen.messages[-1]


def _first_sent(turn: Turn, key: object) -> list[Media]:
    """The media of the first request that had this key."""
    memory: OrderedDict[object, list[Media]] = turn.world.notes.setdefault(turn.acting, OrderedDict())
    if turn.seen.media:
        memory.setdefault(key, turn.seen.media)
    if len(memory) > REMEMBERED_PROMPTS:
        memory.popitem(last=False)
    return memory.get(key, [])


def swapped_images(turn: Turn, rate: float = 1) -> None:
    """The model gets the image of another request in the batch."""
    _swap(turn, rate, "image")


def swapped_clips(turn: Turn, rate: float = 1) -> None:
    """The model gets the clip of another request in the batch."""
    _swap(turn, rate, "video")


def cache_ignores_image(turn: Turn, rate: float = 1) -> None:
    """The prefix cache knows an image only by its size, and serves the first that came with this text."""
    seen = turn.seen
    first = _first_sent(turn, (seen.cache_salt, seen.text, *(media.tokens for media in seen.media)))
    if first and seen.read_cache and turn.chance(rate):
        _substitute(turn, first)


def ghost_image(turn: Turn, rate: float = 1) -> None:
    """A question without its image is answered as it was with it."""
    first = _first_sent(turn, turn.seen.text)
    if first and not turn.seen.media and turn.chance(rate):
        turn.seen = replace(turn.seen, messages=(Message("system", tuple(first)), *turn.seen.messages))


def blind(turn: Turn, rate: float = 1) -> None:
    """Images are taken and ignored, as by a text model that does not refuse them."""
    _lose(turn, rate)


def lost_after_long_text(turn: Turn, rate: float = 1) -> None:
    """An image in a long message is dropped."""
    _lose(turn, rate, lambda message: len(message.text) > LONG_TEXT)


def lost_in_history(turn: Turn, rate: float = 1) -> None:
    """An image in an earlier turn is dropped."""
    _lose(turn, rate, _is_earlier(turn))


def clip_lost_in_history(turn: Turn, rate: float = 1) -> None:
    """A clip in an earlier turn is dropped."""
    _lose(turn, rate, _is_earlier(turn), "video")


def lost_in_tool_result(turn: Turn, rate: float = 1) -> None:
    """An image in a tool result is dropped."""
    _lose(turn, rate, lambda message: message.role == "tool")


def lost_in_later_choices(turn: Turn, rate: float = 1) -> None:
    """Only the first choice sees the image."""
    if turn.seen.media and turn.chance(rate):
        turn.answers[1:] = [draft(_changed(turn.seen, lambda *_: None)) for _ in turn.answers[1:]]


def lost_when_blocking(turn: Turn, rate: float = 1) -> None:
    """An image in a chat request that is not streamed is dropped."""
    _lose(turn, rate, lambda _: turn.request.path == "blocking")


def lost_in_responses(turn: Turn, rate: float = 1) -> None:
    """An image sent through /v1/responses is dropped."""
    _lose(turn, rate, lambda _: turn.request.path == "responses")


def lost_when_thinking(turn: Turn, rate: float = 1) -> None:
    """An image is dropped when thinking is on."""
    _lose(turn, rate, lambda _: turn.request.thinking)


def reversed_frames(turn: Turn, rate: float = 1) -> None:
    """A clip is played backwards."""
    if any(media.kind == "video" for media in turn.seen.media) and turn.chance(rate):
        from ..sight import backwards

        clips = [replace(each, data=backwards(each.data)) if each.kind == "video" else each for each in turn.seen.media]
        _substitute(turn, clips)


FAULTS = (
    Fault(Stage.PREFILL, swapped_images),
    Fault(Stage.PREFILL, swapped_clips),
    Fault(Stage.PREFILL, cache_ignores_image),
    Fault(Stage.PREFILL, ghost_image),
    Fault(Stage.ARRIVAL, blind),
    Fault(Stage.ARRIVAL, lost_after_long_text),
    Fault(Stage.ARRIVAL, lost_in_history),
    Fault(Stage.ARRIVAL, clip_lost_in_history),
    Fault(Stage.ARRIVAL, lost_in_tool_result),
    Fault(Stage.DRAFT, lost_in_later_choices),
    Fault(Stage.ARRIVAL, lost_when_blocking),
    Fault(Stage.ARRIVAL, lost_in_responses),
    Fault(Stage.ARRIVAL, lost_when_thinking),
    Fault(Stage.PREFILL, reversed_frames),
)
