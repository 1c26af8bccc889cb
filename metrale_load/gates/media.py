"""Shows the server pictures and clips in every form, and asks again alone about what comes back wrong."""

from collections.abc import Sequence
from random import Random
from typing import Any

from msgspec.structs import replace

from metrale_load.run import Run
from metrale_load.samples.clips import Clip, can_encode
from metrale_load.samples.viewing import SMALL, Deck, stripped, through_responses
from scoring.gates.media import OPENING, VIDEO, Check, Config, Form, Omitted, Shown
from scoring.gates.media.blame import ASKED_ALONE, Blame, Ledger, is_right, is_wrong, shown_in
from scoring.records import Exchange, Request

_LARGE = (672, 448)
_SIDES = range(224, 513, 8)
_MOST_TEXTS = 40
_MOST_CLIPS = 16
_FILLER = 4000
_FILLER_UNDER_UNKNOWN_CONTEXT = 1500  # Ollama states no context, and cuts a prompt at a few thousand tokens in silence
_LEAST_FILLER = 500
_THINKING_BUDGET = 4096
_SUSPECTS_AT_A_TIME = 8
_FIXED_REQUESTS = 42


def drive(run: Run, config: Config) -> None:
    viewer = _Viewer(run, config)
    if not viewer.open():
        viewer.send(Check.CONTROL, viewer.without_media())
        return
    if config.checks is None:
        run.expect(_FIXED_REQUESTS + config.image_count * 5 // 4)
    for check in config.planned:
        if why := viewer.obstacle(check):
            run.note(Omitted(check, why))
        else:
            viewer.follow_up(check, viewer.send(check, viewer.requests(check)))


class _Viewer:
    def __init__(self, run: Run, config: Config) -> None:
        self._run = run
        self._config = config
        self._server = run.server(config.target)
        self._deck = Deck(Random(f"{run.plan.seed}/{run.nonce}"))
        self._sent: dict[str, list[Exchange]] = {}
        self._ledger = Ledger(())

    def open(self) -> bool:
        """Whether the model reads any of three pictures. The last goes blocking, in case one path alone is blind."""
        for number in (1, 2, 3):
            request = self._deck.plain(f"{OPENING}-{number}", self._deck.picture())
            [reply] = self.send(OPENING, [replace(request, stream=number < 3)])
            if is_right(reply):
                return True
        return False

    def send(self, role: str, requests: Sequence[Request], fields: dict[str, Any] | None = None) -> list[Exchange]:
        at_once = self._config.concurrency if role in (Check.HETEROGENEOUS, Check.VIDEO_CONCURRENCY) else 1
        replies = self._run.leg(self._server, requests, min(at_once, len(requests)), role=str(role), fields=fields)
        self._sent.setdefault(role, []).extend(replies)
        self._ledger.add(replies)
        return replies

    def obstacle(self, check: Check) -> str:
        if check in VIDEO and not can_encode():
            return "clips need the video extra: pip install 'metrale-load[video]'"
        if check in (Check.HETEROGENEOUS, Check.VIDEO_CONCURRENCY) and self._config.concurrency < 2:
            return "the concurrency is below two"
        if check in VIDEO[1:] and not all(map(is_right, self._sent[Check.VIDEO_ORDER])):
            return f"it needs {Check.VIDEO_ORDER} to pass"
        if check is Check.THINKING and not self._server.thinking_switch:
            return "the server refuses chat_template_kwargs, which turns thinking on"
        if check is Check.LONG_PROMPT and self._filler_tokens() < _LEAST_FILLER:
            return f"a context of {self._server.context} tokens leaves no room for a long prompt"
        return ""

    def requests(self, check: Check) -> list[Request]:
        deck = self._deck
        match check:
            case Check.HETEROGENEOUS:
                return self._mixed()
            case Check.CACHE:
                return self._back_to_back()
            case Check.LONG_PROMPT:
                picture = deck.picture()
                return [deck.after_filler("long", picture, self._filler_tokens()), deck.plain("long-bare", picture)]
            case Check.HISTORY:
                return [deck.in_history(f"history-{n}", deck.picture()) for n in (1, 2)]
            case Check.TOOL_RESULT:
                return [deck.in_tool_result(f"tool-result-{n}", deck.picture()) for n in (1, 2)]
            case Check.PATHS:
                both = [deck.plain(f"path-{n}", deck.picture()) for n in (1, 2)]
                paths = {"streamed": True, "blocking": False}
                return [replace(each, id=f"{each.id}-{path}", stream=paths[path]) for each in both for path in paths]
            case Check.CHOICES:
                asked = [*(deck.plain(f"choices-{n}", deck.picture()) for n in (1, 2)), deck.text_only("choices-text")]
                return [replace(each, stream=False, body=each.body | {"n": 2, "temperature": 0.1}) for each in asked]
            case Check.RESPONSES:
                chats = self._small_and_large("responses")
                return [*(through_responses(each.id.removesuffix("-chat"), each) for each in chats), *chats]
            case Check.THINKING:
                chats = self._small_and_large("thinking")
                return [*map(self._thinking, chats), *chats]
            case Check.VIDEO_ORDER:
                return [request for n in (1, 2, 3) for request in self._both_ways(f"clip-{n}")]
            case Check.VIDEO_CONCURRENCY:
                count = min(self._config.concurrency, _MOST_CLIPS)
                return [deck.plain(f"clip-mixed-{n + 1}", deck.clip()) for n in range(count)]
            case Check.VIDEO_HISTORY:
                return [deck.in_history(f"clip-history-{n}", deck.clip()) for n in (1, 2)]
            case Check.CONTROL:
                return self.without_media()

    def without_media(self) -> list[Request]:
        """Questions that were answered with their media, if any were."""
        roles = (OPENING, Check.HETEROGENEOUS, Check.HISTORY, Check.VIDEO_ORDER)
        answered = [next(filter(is_right, self._sent.get(role, ())), None) for role in roles]
        asked = [each for each in answered if each and shown_in(each).form is not Form.TEXT] or self._sent[OPENING][:1]
        return [stripped(f"control-{each.request.id}", each.request) for each in asked]

    def follow_up(self, check: Check, replies: Sequence[Exchange]) -> None:
        """Ask about wrong answers again, until one of them is known to be the server's fault."""
        if check is Check.CONTROL:
            return
        wrong = [each for each in replies if is_wrong(each)]
        if any(self._ledger.trial(each).blame is Blame.SERVER for each in wrong):
            return
        waiting = [each for each in wrong if self._ledger.trial(each).blame is Blame.UNKNOWN]
        for start in range(0, len(waiting), _SUSPECTS_AT_A_TIME):
            for each in (batch := waiting[start : start + _SUSPECTS_AT_A_TIME]):
                self._ask_again(check, each.request)
            if any(self._ledger.trial(each).blame is Blame.SERVER for each in batch):
                return

    def _ask_again(self, check: Check, request: Request) -> None:
        # Where the two paths are compared, each is the other's control.
        stream = request.stream != (check is Check.PATHS) or request.api == "responses"
        for number in range(1, ASKED_ALONE + 1):
            again = replace(self._deck.alone(f"{request.id}-alone-{number}", request), stream=stream)
            if not is_right(*self.send(Form.ALONE, [again], self._server.uncached())):
                break
        else:
            if request.told(Shown).form is Form.BURIED:
                twin = stripped(f"{request.id}-stripped", request)
                self.send(Form.STRIPPED, [replace(twin, body=twin.body | {"max_tokens": 1})])

    def _mixed(self) -> list[Request]:
        deck, count = self._deck, self._config.image_count
        sizes = [(deck.random.choice(_SIDES), deck.random.choice(_SIDES)) for _ in range(count)]
        requests = [deck.plain(f"image-{n}", deck.picture(size)) for n, size in enumerate(sizes, 1)]
        texts = min(max(count // 4, 1), _MOST_TEXTS)
        for n in range(texts):
            requests.insert(1 + n * (count // texts + 1), deck.text_only(f"text-{n + 1}"))
        return requests

    def _back_to_back(self) -> list[Request]:
        deck, requests = self._deck, []
        pair = [deck.picture(), deck.picture()]
        cases = {f"cache-{n}": ([deck.picture()], [deck.picture()]) for n in (1, 2)} | {"swap": (pair, pair[::-1])}
        for name, (first, second) in cases.items():
            label = deck.label()
            requests.append(deck.plain(f"{name}-first", *first, label=label))
            requests.append(deck.plain(f"{name}-second", *second, label=label, after=f"{name}-first"))
        return requests

    def _both_ways(self, name: str) -> list[Request]:
        clip = self._deck.clip()
        return [
            self._deck.plain(f"{name}-forward", clip),
            self._deck.plain(f"{name}-reversed", Clip(clip.colours[::-1])),
        ]

    def _small_and_large(self, name: str) -> list[Request]:
        label, sizes = self._deck.label(), {"small": SMALL, "large": _LARGE}
        return [self._deck.plain(f"{name}-{key}-chat", self._deck.picture(sizes[key]), label=label) for key in sizes]

    def _thinking(self, request: Request) -> Request:
        budget = min(_THINKING_BUDGET, (self._server.context or _THINKING_BUDGET) // 2)
        body = request.body | {"max_tokens": budget}
        return replace(request, id=request.id.removesuffix("-chat"), body=body, thinking=True)

    def _filler_tokens(self) -> int:
        if not self._server.context:
            return self._config.filler_tokens or _FILLER_UNDER_UNKNOWN_CONTEXT
        bare = self._sent[OPENING][-1].answer
        room = self._server.context - ((bare and bare.prompt_tokens) or 1024) - 256
        return min(self._config.filler_tokens or _FILLER, int(room * 0.8))
