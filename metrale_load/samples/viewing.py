"""Questions about pictures and clips, in each of the forms that a server must carry them in."""

from collections.abc import Sequence
from random import Random
from string import ascii_lowercase
from typing import Any

from msgspec.structs import replace

from metrale_load.samples.chat import Message, assistant, chat, user
from metrale_load.samples.clips import Clip, sequences
from metrale_load.samples.filler import filler
from metrale_load.samples.images import Picture, Size, numbers
from scoring.gates.media import Form, Shown
from scoring.records import Request

Media = Picture | Clip
Part = dict[str, Any]

SMALL: Size = (256, 256)
BUDGET = 96
_ONE = "What number is printed in the image?"
_EARLIER = "What is the four-digit number in the image?"  # asked _ONE, a small model says only that there is one
_TWO = "What numbers are printed in the two images? Give both, in order."
_CLIP = "The video shows four colors, one after another. Name them in the order in which they appear."


def _text(text: str) -> Part:
    return {"type": "text", "text": text}


def _question(media: Sequence[Media]) -> str:
    return _CLIP if isinstance(media[0], Clip) else _ONE if len(media) == 1 else _TWO


class Deck:
    """Deals pictures and clips with an answer each of their own, and writes the requests that show them."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self._numbers = numbers(random)
        self._orders = sequences(random)
        self._dealt: dict[tuple[str, ...], Sequence[Media]] = {}

    def picture(self, size: Size = SMALL) -> Picture:
        return Picture(self._numbers.pop(), size)

    def clip(self) -> Clip:
        return Clip(self._orders.pop())

    def label(self) -> str:
        """Opens a prompt, so that no prefix cache has seen even its first block."""
        return f"Card {''.join(self.random.choices(ascii_lowercase, k=6))}."

    def plain(self, id: str, *media: Media, label: str = "", after: str = "") -> Request:
        content = [_text(label or self.label()), *map(self._part, media), _text(_question(media))]
        return self._request(id, [user(content)], media, Form.PLAIN, after)

    def text_only(self, id: str, number: str = "") -> Request:
        number = number or self._numbers.pop()
        prompt = f"{self.label()} The number on this card is {number}. What is it? Answer with just the number."
        return chat(id, prompt, BUDGET, thinking=False, about=Shown((number,), Form.TEXT))

    def after_filler(self, id: str, picture: Picture, tokens: int) -> Request:
        content = [_text(f"{self.label()} {filler(self.random, tokens)}"), self._part(picture), _text(_ONE)]
        return self._request(id, [user(content)], [picture], Form.BURIED)

    def in_history(self, id: str, media: Media) -> Request:
        shown = user([_text(self.label()), self._part(media), _text("I will ask about this in a moment.")])
        asked = user(_CLIP if isinstance(media, Clip) else _EARLIER)
        return self._request(id, [shown, assistant("I am ready."), asked], [media], Form.BURIED)

    def in_tool_result(self, id: str, picture: Picture) -> Request:
        # Mistral's template takes only an id of nine letters and digits.
        call = {"id": "call00001", "type": "function", "function": {"name": "fetch_image", "arguments": "{}"}}
        messages = [
            user(f"{self.label()} Fetch its image. {_ONE}"),
            assistant("") | {"tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": [self._part(picture), _text(_ONE)]},
        ]
        return self._request(id, messages, [picture], Form.BURIED)

    def alone(self, id: str, request: Request) -> Request:
        """What this request showed, in the plainest form and in a way that no cache can serve."""
        shown = request.told(Shown)
        is_text = shown.form is Form.TEXT
        again = self.text_only(id, shown.answer[0]) if is_text else self.plain(id, *self._dealt[shown.answer])
        return replace(again, about=Shown(shown.answer, Form.ALONE, follows=request.id))

    def _part(self, media: Media) -> Part:
        kind = "video_url" if isinstance(media, Clip) else "image_url"
        return {"type": kind, kind: {"url": media.url(self.random)}}

    def _request(
        self, id: str, messages: list[Message], media: Sequence[Media], form: Form, after: str = ""
    ) -> Request:
        answer = tuple(item for each in media for item in (each.colours if isinstance(each, Clip) else [each.number]))
        self._dealt[answer] = media
        return chat(id, messages, BUDGET, thinking=False, about=Shown(answer, form, after=after))


def stripped(id: str, request: Request) -> Request:
    """The same request without its media."""

    def text_of(message: Message) -> Message:
        content = message["content"]
        return message if isinstance(content, str) else message | {"content": [p for p in content if "text" in p]}

    body = request.body | {"messages": list(map(text_of, request.body["messages"]))}
    return replace(request, id=id, body=body, about=Shown(request.told(Shown).answer, Form.STRIPPED, request.id))


def through_responses(id: str, request: Request) -> Request:
    """A one-turn chat request, in the form of the Responses API."""
    content = [
        {"type": "input_text", "text": part["text"]}
        if "text" in part
        else {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
        for part in request.body["messages"][0]["content"]
    ]
    body = {"input": [user(content)], "temperature": 0, "max_output_tokens": BUDGET, "store": False}
    return replace(request, id=id, body=body, stream=False, api="responses")
