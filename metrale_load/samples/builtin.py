"""The equivalence gate's samples: any number of them, from a seed, with every kind in turn."""

from collections.abc import Callable
from random import Random
from typing import Any

from metrale_load.samples.chat import Message, assistant, chat, system, tool, user
from metrale_load.samples.filler import WHAT, WHERE, WHO, filler
from scoring.gates.equivalence import Kind
from scoring.records import Request

_LONG = 2000  # tokens, where the context has room
_OVERHEAD = 400  # for the chat template, tool definitions and the question
_CITIES = ("Lisbon", "Nairobi", "Osaka", "Quito", "Tromso", "Perth", "Tunis", "Hanoi", "Calgary", "Tbilisi", "Lima")
_TOOLS = [
    tool("get_forecast", "Look up the forecast for one city", city="string"),
    tool("reserve_seats", "Reserve seats on a named ferry", ferry="string", seats="integer"),
]
_FOREIGN = (
    "请用中文写三句话，描述一个有{}户人家的山村。",
    "{}段の階段がある灯台について、日本語で短く説明してください。",
    "Опиши по-русски сад, в котором растут {} яблонь.",
    "اكتب بالعربية جملتين عن سوق فيه {} دكانا.",
    "{} सीढ़ियों वाले एक पुराने कुएँ के बारे में हिंदी में लिखिए।",
    "Γράψε στα ελληνικά δύο προτάσεις για ένα νησί με {} κατοίκους. 🌊",
)


class _Maker:
    """Each method makes one kind. `n` is the sample's own number, which keeps any two requests distinct."""

    def __init__(self, seed: int, room: int) -> None:
        self.random = Random(seed)
        self.room = room
        self.log = filler(self.random, room // 4)

    def prose(self, n: int) -> list[Message]:
        who, what, where = (self.random.choice(words) for words in (WHO, WHAT, WHERE))
        return [user(f"Write one paragraph about a {who} who finds a {what} by the {where} on day {n} of a journey.")]

    def code(self, n: int) -> list[Message]:
        language = self.random.choice(("Python", "Go", "JavaScript", "Rust"))
        goal = self.random.choice(("sums", "counts", "removes", "sorts"))
        return [user(f"Write a {language} function that {goal} the numbers above {n} in a list.")]

    def arithmetic(self, n: int) -> list[Message]:
        each, broken = self.random.randint(12, 97), self.random.randint(3, 99)
        return [
            user(f"There are {n} crates of {each} jars, and {broken} jars break. How many are left? Show each step.")
        ]

    def tool_one(self, n: int) -> list[Message]:
        return [user(f'Trip {n} starts tomorrow. Get the forecast for "{self.random.choice(_CITIES)}".')]

    def tool_several(self, n: int) -> list[Message]:
        cities = '" and "'.join(self.random.sample(_CITIES, 2))
        return [user(f'Trip {n} has two stops. Get the forecast for both "{cities}".')]

    def tool_none(self, n: int) -> list[Message]:
        return [user(f"Without using any function, suggest how a {self.random.choice(WHO)} could spend {n} minutes.")]

    def json(self, n: int) -> list[Message]:
        thing = self.random.choice(WHAT)
        return [user(f"Give a JSON object for catalogue item {n}, a {thing}, with the keys id, name, price and tags.")]

    def non_latin(self, n: int) -> list[Message]:
        return [user(self.random.choice(_FOREIGN).format(n))]

    def multi_turn(self, n: int) -> list[Message]:
        who, what = self.random.choice(WHO), self.random.choice(WHAT)
        return [
            user(f"I am a {who} and I have saved {n} coins."),
            assistant("That is a good start. What would you like to buy?"),
            user(f"A {what}. Remind me what I have saved, then tell me what to look out for."),
        ]

    def shared_prefix(self, n: int) -> list[Message]:
        return [
            system(f"You keep this log. {self.log}"),
            user(f"Query {n}: what did the {self.random.choice(WHO)} do?"),
        ]

    def short(self, n: int) -> list[Message]:
        return [user(f"What follows {n}?")]

    def long(self, n: int) -> list[Message]:
        text = filler(self.random, self.random.randint(self.room // 2, self.room))
        return [user(f"Diary {n}. {text}\n\nSum up this diary in two sentences.")]


_KINDS: tuple[Callable[[_Maker, int], list[Message]], ...] = (
    _Maker.prose,
    _Maker.code,
    _Maker.tool_one,
    _Maker.arithmetic,
    _Maker.shared_prefix,
    _Maker.non_latin,
    _Maker.long,
    _Maker.json,
    _Maker.tool_several,
    _Maker.multi_turn,
    _Maker.short,
    _Maker.tool_none,
)


def builtin_samples(seed: int, count: int, max_tokens: int, context: int | None) -> list[Request]:
    room = _LONG
    if context:
        max_tokens = min(max_tokens, context // 2)
        room = max(0, min(room, (context - max_tokens - _OVERHEAD) * 3 // 4))
    maker = _Maker(seed, room)
    samples = []
    for index in range(count):
        make = _KINDS[index % len(_KINDS)]
        kind = make.__name__.replace("_", "-")
        fields: dict[str, Any] = {"tools": _TOOLS} if kind.startswith("tool") else {}
        samples.append(chat(f"s{index:02}", make(maker, 11 + index), max_tokens, about=Kind(kind), **fields))
    return samples
