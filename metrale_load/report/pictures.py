"""A request's images and clips, small enough for the page."""

import io
import re
from base64 import b64decode, b64encode

# No SVG, which is a document, and no format that Pillow hands to another program.
_DATA = re.compile(r"data:(image/(?:png|jpeg|gif|webp)|video/(?:mp4|webm));base64,([A-Za-z0-9+/=]+)")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_AS_IT_IS = 40_000  # characters
_SIDE = 384
_MOST_PIXELS = 40_000_000
_BUDGET = 1_200_000


class Album:
    """What one page may embed."""

    def __init__(self) -> None:
        self._left = _BUDGET
        self._small: dict[str, str] = {}

    def embed(self, url: str) -> str:
        """A data URL, or nothing where it is remote, unreadable or past the budget."""
        if url not in self._small:
            self._small[url] = _shrunk(url) if self._left > 0 else ""
        self._left -= len(self._small[url])
        return self._small[url] if self._left > 0 else ""


def _shrunk(url: str) -> str:
    if not (match := _DATA.fullmatch(url)):
        return ""
    if len(url) <= _AS_IT_IS:
        return url
    from PIL import Image

    try:
        with Image.open(io.BytesIO(b64decode(match[2])), formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                return ""
            image.thumbnail((_SIDE, _SIDE))
            image.convert("RGBA").save(small := io.BytesIO(), "WEBP", quality=70, method=0)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    return f"data:image/webp;base64,{b64encode(small.getvalue()).decode()}"
