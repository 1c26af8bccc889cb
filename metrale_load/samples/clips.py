"""Clips of colours in sequence. They need the `video` extra."""

import io
import itertools
from dataclasses import dataclass
from importlib.util import find_spec
from random import Random

from PIL import Image

from metrale_load.samples.images import data_url
from scoring.gates.media.config import COLOURS

_SIDE = 224
_RATE = 2
_FRAMES_A_COLOUR = 4  # two seconds, so that a server which samples one frame a second sees each twice


def can_encode() -> bool:
    return find_spec("av") is not None


def sequences(random: Random) -> list[tuple[str, ...]]:
    """Orders of four colours, no two of the same four."""
    orders = [tuple(random.sample(four, 4)) for four in itertools.combinations(COLOURS, 4)]
    random.shuffle(orders)
    return orders


@dataclass(frozen=True)
class Clip:
    colours: tuple[str, ...]

    def url(self, random: Random) -> str:
        """A speck in one corner is new each time, and strong enough to outlast the encoder."""
        import av

        speck = Image.frombytes("L", (8, 8), random.randbytes(64))
        with av.open(file := io.BytesIO(), "w", format="mp4") as container:
            options = {"preset": "ultrafast", "threads": "1"}
            stream = container.add_stream("h264", _RATE, options=options, width=_SIDE, height=_SIDE)
            for colour in self.colours:
                image = Image.new("RGB", (_SIDE, _SIDE), colour)
                image.paste(speck)
                for _ in range(_FRAMES_A_COLOUR):
                    container.mux(stream.encode(av.VideoFrame.from_image(image)))
            container.mux(stream.encode())
        return data_url("video/mp4", file.getvalue())
