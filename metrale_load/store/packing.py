"""Takes images and clips out of a request, so that each is stored and shipped once."""

import hashlib
import re
from collections.abc import Callable

from msgspec import Struct

from metrale_load import codec
from scoring.records import Request

_MEDIA = re.compile(r'"(data:[\w/+.-]{1,40};base64,[^"]{256,})"')
_decode = codec.decoder(Request)


class Packed(Struct, frozen=True):
    """A request's JSON, with each data URL replaced by its hash between two NULs, which JSON cannot hold."""

    text: str
    media: dict[str, str]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def pack(request: Request) -> Packed:
    media: dict[str, str] = {}

    def lift(match: re.Match[str]) -> str:
        media[name := digest(match[1])] = match[1]
        return f'"\0{name}\0"'

    return Packed(_MEDIA.sub(lift, codec.encode(request).decode()), media)


def unpack(text: str, media: Callable[[str], str]) -> Request:
    parts = text.split("\0")
    parts[1::2] = map(media, parts[1::2])
    request: Request = _decode("".join(parts).encode())
    return request
