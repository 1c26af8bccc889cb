import base64
import json
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from metrale_load.samples.clips import Clip, sequences
from metrale_load.samples.images import Picture, numbers
from metrale_load.samples.viewing import Deck, stripped
from metrale_load.sim import sight
from scoring.gates.media.config import MOST_IMAGES

SIDES = st.integers(224, 672)


def data(media, seed=0):
    return base64.b64decode(media.url(Random(seed)).partition(",")[2])


def test_there_are_enough_numbers_and_none_is_one_slip_from_another():
    for seed in range(30):
        dealt = numbers(Random(seed))
        assert len(dealt) >= MOST_IMAGES + 70
        assert all(len({each[:at] + each[at + 1 :] for each in dealt}) == len(dealt) for at in range(4))
        swaps = {(each, each[:at] + each[at + 1] + each[at] + each[at + 2 :]) for each in dealt for at in range(3)}
        assert not {other for each, other in swaps if other != each} & set(dealt)
        assert not {"1000", "1234", "2024", "1111"} & set(dealt)


@settings(max_examples=40)
@given(st.integers(1000, 9999).map(str), SIDES, SIDES)
def test_the_simulator_reads_a_picture_from_its_pixels(number, width, height):
    assert sight.digits(data(Picture(number, (width, height)))) == number


def test_the_simulator_reads_a_clip_from_its_frames_either_way():
    for order in sequences(Random(0))[:4]:
        assert tuple(sight.colours(clip := data(Clip(order)))) == order
        assert tuple(sight.colours(sight.backwards(clip))) == order[::-1]


def test_media_is_never_the_same_bytes_twice():
    for media in (Picture("4821", (256, 256)), Clip(("red", "green", "blue", "black"))):
        assert data(media, 1) != data(media, 2)


def test_an_answer_travels_only_in_the_pixels():
    deck = Deck(Random(0))
    for form in (deck.plain, deck.in_history, deck.in_tool_result):
        request = form("id", picture := deck.picture())
        text = json.dumps(stripped("id", request).body)
        assert picture.number not in text and "data:" not in text
        assert b"tEXt" not in data(picture)


def test_asking_alone_shares_neither_its_opening_nor_its_image():
    deck = Deck(Random(0))
    first = deck.plain("id", deck.picture())
    ours, theirs = (each.body["messages"][0]["content"] for each in (first, deck.alone("again", first)))
    assert [one == other for one, other in zip(ours, theirs, strict=True)] == [False, False, True]
