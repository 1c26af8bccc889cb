"""Pictures of a printed number."""

import base64
import io
from dataclasses import dataclass
from random import Random

from PIL import Image, ImageDraw, ImageFont

Size = tuple[int, int]
_PAPERS = ("#ffffff", "#fff8dc", "#e6f2ff", "#eaffea", "#ffecf0")


def numbers(random: Random) -> list[str]:
    """Some 800 four-digit numbers, shuffled. A misread digit, or two that change places, never gives another."""
    total = random.randrange(10)
    spaced = [each for each in map(str, range(1000, 10000)) if _luhn(each) == total and "09" not in each]
    unlikely = [each for each in spaced if not _guessable(each)]
    random.shuffle(unlikely)
    return unlikely


def _luhn(number: str) -> int:
    """The check sum of card numbers, which misses only 09 for 90."""
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(number)) % 10


def _guessable(number: str) -> bool:
    """What a model says when it sees nothing: a year, a round number, a run or a pattern."""
    is_run = number in "0123456789" or number in "9876543210"
    return number[:2] in ("19", "20") or number.endswith("00") or is_run or len(set(number)) < 3


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


@dataclass(frozen=True)
class Picture:
    number: str
    size: Size

    def url(self, random: Random) -> str:
        """It looks the same each time, but its pixels are new, so no cache keyed by them has seen it."""
        width, height = self.size
        image = Image.new("RGB", self.size, _PAPERS[int(self.number) % len(_PAPERS)])
        font = ImageFont.load_default(min(width * 0.3, height * 0.6))
        step = font.getlength("0") * 1.1
        draw = ImageDraw.Draw(image)
        for place, digit in enumerate(self.number):
            draw.text((width / 2 + (place - 1.5) * step, height / 2), digit, "black", font, anchor="mm")
        image.paste(Image.frombytes("RGB", (8, 1), bytes(random.choices(range(240, 256), k=24))))
        image.save(file := io.BytesIO(), "PNG")
        return data_url("image/png", file.getvalue())
