"""The isolation gate's load: canaries, in the variety that breaks servers."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle
from random import Random
from typing import Any

from msgspec.structs import replace

from metrale_load.samples.canary import CANARY_ROOM, CODE_WORD, ISOLATION_NUMBERS, LONG_REPLY, canary
from metrale_load.samples.chat import assistant, chat, tool, user
from metrale_load.samples.filler import filler
from scoring.codes import code
from scoring.gates.isolation import Kind
from scoring.records import Expect, Figures, Request

_SWEEP_WORDS = 140  # with the rest of the prompt, past a boundary of blocks of 16, 32, 64 and 128 tokens
_CONVERSATIONS = 8
# Of every 40 requests; the rest are short. What cannot be checked is rare, since it adds nothing to the bound.
_RARE = (Kind.LONG, Kind.HOT, Kind.STOPPED, Kind.CUT, Kind.HUNG_UP, Kind.HUNG_UP, Kind.TOOL, Kind.THINKING)
_CYCLE = 40
_SENTENCES = {Kind.LONG: LONG_REPLY, Kind.HUNG_UP: 1}  # a hang-up needs a reply that lasts
_AGAIN = user("Again, please.")
_RECORD = tool("record", "Records a code.", code="string")


class Mix:
    def __init__(self, nonce: str, seed: int, context: int | None) -> None:
        self.lacking: set[Kind] = set()  # kinds that the server cannot do, which short canaries stand in for
        self._nonce, self._random = nonce, Random(seed)
        self._numbers = count(1)
        words = max(0, min(_SWEEP_WORDS, (context - CANARY_ROOM) // 2)) if context else _SWEEP_WORDS
        self._words = filler(self._random, 2 * _SWEEP_WORDS).split()[:words]

    def one(self, kind: Kind, lead: str = "") -> Request:
        serial = next(self._numbers)
        number, name = ISOLATION_NUMBERS + serial, f"{kind}-{serial}"
        if kind is Kind.TOOL:
            own = code(self._nonce, number)
            asked = f'Call record with the code "{own}".'
            return chat(name, asked, 96, thinking=False, expect=Expect(contains=own), about=kind, tools=[_RECORD])
        request = canary(self._nonce, number, id=name, lead=lead, reply_sentences=_SENTENCES.get(kind, 0))
        if kind is Kind.THINKING:
            request = replace(request, thinking=True, expect=None)
        return replace(request, body=request.body | self._settings(kind), about=kind)

    def batch(self, size: int, sweep: tuple[float, float], timings: Sequence[Figures]) -> list[Request]:
        """Requests whose shared lead grows word by word over this part of the sweep.

        Some are hung up, at moments that fit the `timings` of earlier replies, and sent again.
        """
        requests: list[Request] = []
        kinds = self._kinds(hang_ups=bool(timings))
        while len(requests) < size:
            along = sweep[0] + (sweep[1] - sweep[0]) * len(requests) / size
            request = self.one(kind := next(kinds), " ".join(self._words[: round(along * len(self._words))]))
            if kind is Kind.HUNG_UP:
                again = replace(request, id=f"{request.id}-again", about=Kind.SHORT)
                requests += [replace(request, hang_up=self._moment(self._random.choice(timings))), again]
            else:
                requests.append(request)
        return requests[:size]

    def conversations(self, room: int) -> tuple[list[Request], list[Request]]:
        """First turns for a quarter of `room` at most, and second turns that only their history can answer."""
        pairs = [self._conversation() for _ in range(min(_CONVERSATIONS, room // 4))]
        return [first for first, _ in pairs], [second for _, second in pairs]

    def _conversation(self) -> tuple[Request, Request]:
        first = self.one(Kind.FIRST_TURN, filler(self._random, 20))  # the lead gives it cache blocks of its own
        assert first.expect and first.expect.contains
        asked, shown, question = first.body["messages"]
        opening = [asked, shown, _AGAIN, shown, question]
        second = first.body | {"messages": [*opening, assistant(first.expect.contains), _AGAIN]}
        return (
            replace(first, body=first.body | {"messages": opening}),
            replace(first, id=f"{first.id}-return", body=second, about=Kind.RETURN),
        )

    def _kinds(self, hang_ups: bool) -> Iterator[Kind]:
        kinds = [kind for kind in _RARE if kind not in self.lacking and (hang_ups or kind is not Kind.HUNG_UP)]
        kinds += [Kind.SHORT] * (_CYCLE - len(kinds))
        self._random.shuffle(kinds)
        return cycle(kinds)

    def _settings(self, kind: Kind) -> dict[str, Any]:
        random = self._random
        if kind is Kind.HOT:
            return {"temperature": random.choice([0.8, 1.0]), "top_p": random.choice([0.9, 1.0]), "max_tokens": 20}
        if kind is Kind.STOPPED:  # this stop string would empty any canary that it reached
            return {"temperature": 0.7, "stop": [CODE_WORD], "max_tokens": 20}
        return {"max_tokens": random.randint(1, 2)} if kind is Kind.CUT else {}

    def _moment(self, like: Figures) -> float:
        """Mostly while the reply streams, else while the request waits or is read."""
        first = like.ttft or 0.0
        start, end = (first, like.duration) if self._random.random() < 0.7 else (first / 2, first)
        return max(0.001, self._random.uniform(start, end))
