"""Faults by which load, or another request, damages a reply."""

from copy import deepcopy
from dataclasses import replace

from ..answer import Choice, Token
from ..request import Message, tokenize
from ..turn import Turn
from .fault import Fault, Stage
from .replies import change_word

_STRAY_TOKENS = 12
_LOOP_TOKENS = 7
_REMEMBERED_CONVERSATIONS = 20_000


def _stray_text(turn: Turn, rate: float) -> str:
    """For this share of the requests in a batch: how a neighbour's reply begins, or that of the slot's last user."""
    if turn.batch_size < 2 or not turn.chance(rate):
        return ""
    others = [each for each in turn.neighbours if each.choices] or list(turn.world.recent)[-1:]
    tokens = [token for choice in turn.dice().choice(others).choices for token in choice.tokens] if others else []
    return "".join(token.text for token in tokens[:_STRAY_TOKENS])


def leak_text(turn: Turn, rate: float = 0.02) -> None:
    """A few of a neighbour's tokens follow an otherwise right answer."""
    if stray := _stray_text(turn, rate):
        turn.answers[0].text += f" {stray}"


def leak_reasoning(turn: Turn, rate: float = 0.5) -> None:
    """A few of a neighbour's tokens appear in the reasoning, where there is any."""
    if turn.answers[0].reasoning and (stray := _stray_text(turn, rate)):
        turn.answers[0].reasoning += f" {stray}"


def leak_tool_call(turn: Turn, rate: float = 0.5) -> None:
    """A few of a neighbour's tokens appear in the arguments of a tool call."""
    if turn.answers[0].calls and (stray := _stray_text(turn, rate)):
        call = turn.answers[0].calls[0]
        before, quote, after = call.arguments.rpartition('"')
        call.arguments = f"{before} {stray}{quote}{after}"


def stale_answer(turn: Turn, rate: float = 0.02) -> None:
    """The whole answer is that of an earlier request."""
    if turn.chance(rate) and (earlier := [each for each in turn.world.recent if each.answers]):
        turn.answers[0] = deepcopy(turn.dice().choice(earlier).answers[0])


def crowded(turn: Turn, rate: float = 0.05, batch: int = 8) -> None:
    """One word differs, but only in a batch of at least this size."""
    if turn.batch_size >= batch and turn.chance(rate):
        change_word(turn.choices[0], turn.dice())


def hang_up_bystander(turn: Turn, rate: float = 1) -> None:
    """One word differs in the request that takes the place of one that was hung up."""
    world = turn.world
    if (handled := world.notes.get(turn.acting, 0)) < world.hang_ups:
        world.notes[turn.acting] = handled + 1
        if turn.chance(rate):
            change_word(turn.choices[0], turn.dice())


def prefix_length(turn: Turn, tokens: int = 64) -> None:
    """One word differs when exactly this many tokens, a multiple of 16, come from the cache."""
    if turn.cached_tokens == tokens:
        change_word(turn.choices[0], turn.dice())


def evicted_state(turn: Turn, idle: int = 200) -> None:
    """A conversation that returns after this many other requests gets the history of the one that came after it."""
    # A prompt is known by its messages, and is kept with the number of its request and the prompt that followed it.
    stored: dict[tuple[Message, ...], tuple[int, tuple[Message, ...]]] = turn.world.notes.setdefault(turn.acting, {})
    messages = turn.request.messages
    number, other = stored.get(messages[:-2], (turn.number, ()))
    if turn.request.read_cache and not turn.request.cache_salt and other and turn.number - number > idle:
        turn.seen = replace(turn.seen, messages=(*other, messages[-1]))
    if stored:
        latest = next(reversed(stored))
        stored[latest] = (stored[latest][0], messages)
    stored.pop(messages, None)
    stored[messages] = (turn.number, ())
    if len(stored) > _REMEMBERED_CONVERSATIONS:
        del stored[next(iter(stored))]


def _budget(turn: Turn) -> int:
    room = turn.world.settings.context - turn.prompt_tokens
    return min(room, turn.seen.max_tokens or room)


def _run_on(turn: Turn, start: list[Token], loop: list[Token]) -> None:
    budget = _budget(turn)
    tokens = [replace(token) for token in (start + loop * (budget // len(loop) + 1))[:budget]]
    turn.completion_tokens += len(tokens) - len(turn.choices[0].tokens)
    turn.choices[0] = Choice(tokens, "length")


def flood_after(turn: Turn, requests: int = 200) -> None:
    """Every reply after this many requests is !!!!, for ever."""
    if turn.number > requests:
        _run_on(turn, [], [Token("text", "!")])


def flood_later(turn: Turn, seconds: float) -> None:
    """Every reply from this long after the first request is !!!!, for ever."""
    if turn.uptime > seconds:
        _run_on(turn, [], [Token("text", "!")])


def long_loop(turn: Turn, rate: float = 1, tokens: int = 40) -> None:
    """In a batch, a reply longer than this many tokens repeats its last few until its budget ends."""
    start = turn.choices[0].tokens[:tokens]
    if turn.batch_size > 1 and len(turn.choices[0].tokens) > tokens > 0 and turn.chance(rate):
        _run_on(turn, start, start[-_LOOP_TOKENS:])


def neighbours_settings(turn: Turn, rate: float = 0.1) -> None:
    """A request is sampled with a neighbour's temperature, seed and stop strings."""
    own = turn.seen.temperature, turn.seen.seed, turn.seen.stop
    others = [each.request for each in turn.neighbours]
    if (others := [each for each in others if (each.temperature, each.seed, each.stop) != own]) and turn.chance(rate):
        other = turn.dice().choice(others)
        turn.seen = replace(turn.seen, temperature=other.temperature, seed=other.seed, stop=other.stop)


def neighbours_budget(turn: Turn, rate: float = 0.1) -> None:
    """A request gets the smallest max_tokens in its batch."""
    budgets = [each.request.max_tokens for each in turn.world.running.values() if each.request.max_tokens]
    if budgets and turn.chance(rate):
        turn.seen = replace(turn.seen, max_tokens=min(budgets))


def prompt_cut(turn: Turn, tokens: int = 1024) -> None:
    """A prompt longer than this loses its beginning, without a word."""
    excess, kept = len(turn.seen.tokens) - tokens, []
    if excess <= 0:
        return
    for message in turn.seen.messages:
        parts = []
        for part in message.parts:
            if isinstance(part, str) and excess > 0:
                words = tokenize(part)
                part, excess = "".join(words[excess:]), excess - len(words)
            parts.append(part)
        kept.append(Message(message.role, tuple(parts)))
    turn.seen = replace(turn.seen, messages=tuple(kept))


FAULTS = (
    Fault(Stage.DRAFT, leak_text),
    Fault(Stage.DRAFT, leak_reasoning),
    Fault(Stage.DRAFT, leak_tool_call),
    Fault(Stage.DRAFT, stale_answer),
    Fault(Stage.DELIVERY, crowded),
    Fault(Stage.DELIVERY, hang_up_bystander),
    Fault(Stage.DELIVERY, prefix_length),
    Fault(Stage.PREFILL, evicted_state),
    Fault(Stage.DELIVERY, flood_after),
    Fault(Stage.DELIVERY, flood_later),
    Fault(Stage.DELIVERY, long_loop),
    Fault(Stage.PREFILL, neighbours_settings),
    Fault(Stage.PREFILL, neighbours_budget),
    Fault(Stage.ARRIVAL, prompt_cut),
)
