"""Looks at pixels: the digits printed in an image, and the colours that a clip goes through."""

import io
import itertools
import math
from functools import cache

from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFont, ImageStat

_GLYPH = (16, 24)
_MOST_GLYPHS = 12
_COLOURS = ("red", "green", "blue", "yellow", "purple", "orange", "black", "white")


def digits(data: bytes) -> str:
    """Each run of columns with dark ink in it is taken for the digit that it is most like."""
    with Image.open(io.BytesIO(data)) as image:
        ink = image.convert("L").point(lambda shade: 255 * (shade < 128))
    columns, left, read = ink.getprojection()[0], 0, ""
    for inked, run in itertools.groupby(columns):
        width = len(list(run))
        if inked and len(read) < _MOST_GLYPHS:
            glyph = _fitted(ink.crop((left, 0, left + width, ink.height)))
            unlike = {
                digit: ImageStat.Stat(ImageChops.difference(glyph, each)).sum[0] for digit, each in _font().items()
            }
            read += min(unlike, key=unlike.__getitem__)
        left += width
    return read


def _fitted(glyph: Image.Image) -> Image.Image:
    return glyph.crop(glyph.getbbox()).resize(_GLYPH, Image.Resampling.BOX)


@cache
def _font() -> dict[str, Image.Image]:
    font, glyphs = ImageFont.load_default(96), {}
    for digit in "0123456789":
        ImageDraw.Draw(sheet := Image.new("L", (128, 128))).text((16, 0), digit, 255, font)
        glyphs[digit] = _fitted(sheet.point(lambda shade: 255 * (shade >= 128)))
    return glyphs


def _frames(data: bytes) -> list[Image.Image]:
    import av

    with av.open(io.BytesIO(data), "r") as clip:
        return [frame.to_image(width=32, height=32) for frame in clip.decode(video=0)]


def colours(data: bytes) -> list[str]:
    return [name for name, _ in itertools.groupby(map(_colour, _frames(data)))]


def _colour(frame: Image.Image) -> str:
    seen = ImageStat.Stat(frame).median
    return min(_COLOURS, key=lambda name: math.dist(seen, ImageColor.getrgb(name)))


def backwards(data: bytes) -> bytes:
    """The clip with its frames in reverse."""
    *rest, last = _frames(data)
    last.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest[::-1], duration=500)
    return file.getvalue()
