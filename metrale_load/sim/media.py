"""Images and clips out of data URLs. Pillow and PyAV load only when one comes."""

import base64
import hashlib
import io
import math
from typing import Literal

from .request import Media, Refusal

PATCH_PIXELS = 28
FRAMES_SAMPLED = 4


def load_media(kind: Literal["image", "video"], url: str) -> Media:
    if not url.startswith("data:"):
        raise Refusal(400, "only data: URLs are accepted")
    try:
        data = base64.b64decode(url.partition(",")[2])
        tokens = _image_tokens(data) if kind == "image" else _video_tokens(data)
    except Exception as error:  # each decoder has an exception tree of its own
        raise Refusal(400, f"cannot read the {kind}: {error}") from None
    return Media(kind, data, hashlib.blake2b(data, digest_size=12).hexdigest(), tokens)


def _patches(width: int, height: int) -> int:
    return math.ceil(width / PATCH_PIXELS) * math.ceil(height / PATCH_PIXELS)


def _image_tokens(data: bytes) -> int:
    from PIL import Image

    with Image.open(io.BytesIO(data)) as image:
        return _patches(*image.size)


def _video_tokens(data: bytes) -> int:
    import av

    with av.open(io.BytesIO(data), "r") as clip:
        stream = clip.streams.video[0]
        return _patches(stream.width, stream.height) * FRAMES_SAMPLED
