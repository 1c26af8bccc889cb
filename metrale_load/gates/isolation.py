"""Sends canaries alone, then under a mixed load, then its suspects and the first canaries alone again."""

from random import Random

from metrale_load.gates.recheck import OPENERS, Recheck
from metrale_load.run import Run
from metrale_load.samples.chat import chat
from metrale_load.samples.filler import sentences
from metrale_load.samples.mix import Mix
from metrale_load.servers.server import Server
from scoring.gates.isolation import Config, Kind, Role, Rung, TooSlow, lacking, part_of
from scoring.records import Exchange, Mark, Request
from scoring.suspects import Retrials

_MORE_ROUNDS = 4  # each of half the planned requests
_TWIN = 16  # sentences
_GROWTH = 4
_LONGEST = 2**17  # tokens
_SLOW = 3.0  # seconds: after a prompt that took this long, a longer one is not worth the wait


def drive(run: Run, config: Config) -> None:
    server = run.server(config.target)
    run.expect(config.requests + 2 * OPENERS)
    recheck = Recheck(run, server)
    if not recheck.open():
        return
    mix = Mix(run.nonce, run.plan.seed, server.context)
    mix.lacking.update(lacking(run.leg(server, [mix.one(Kind.TOOL), mix.one(Kind.THINKING)], role=Role.PROBE)))
    load: list[Exchange] = []

    def send(requests: list[Request], number: int) -> list[Exchange]:
        load.extend(sent := run.leg(server, requests, config.concurrency, role=Role.LOAD, number=number))
        return sent

    # The first part shows how long replies take, and so when to hang up on those of the second.
    early = max(config.concurrency, config.requests // 4)
    turn = early / config.requests
    firsts, returns = mix.conversations(early)
    first_part = send(firsts + mix.batch(early - len(firsts), (0, turn), []), 1)
    timings = [each.figures for each in first_part if each.answer]
    _climb(run, server)
    send(mix.batch(config.requests - early - len(returns), (turn, 1), timings) + returns, 2)
    recheck.retry(part_of(load, run.nonce).suspects)

    for number in range(3, 3 + _MORE_ROUNDS):
        leaked = any(each.figures.mark is Mark.LEAK for each in load)
        part = part_of(load, run.nonce)
        if leaked or not Retrials(part.suspects, recheck.tries, run.nonce).of(part).just_short:
            break
        run.expect(config.requests // 2 + OPENERS)
        recheck.retry(part_of(send(mix.batch(config.requests // 2, (0, 1), timings), number), run.nonce).suspects)
    recheck.close()


def _climb(run: Run, server: Server) -> None:
    """Ever longer prompts, up to most of the stated context. They also push earlier conversations out of the cache."""
    if not server.context:
        return
    bare, twin = (_count(run, server, size) for size in (0, _TWIN))
    base, tokens = bare.figures.prompt_tokens, twin.figures.prompt_tokens
    if not base or not tokens or tokens <= base:
        return
    most = int((0.85 * min(server.context, _LONGEST) - base) * _TWIN / (tokens - base))
    size = _TWIN
    while size < most:
        size = min(size * _GROWTH, most)
        rung = _count(run, server, size)
        if not rung.answer:
            return
        if rung.figures.duration > _SLOW and size < most:
            run.note(TooSlow(rung.figures.prompt_tokens or 0, server.context))
            return


def _count(run: Run, server: Server, size: int) -> Exchange:
    """Each prompt begins differently, since some servers leave cached tokens out of their count."""
    story = sentences(Random(f"{run.nonce}/{size}"), size)
    request = chat(f"length-{size}", " ".join([*story, "Go on."]), 1, about=Rung(size))
    return run.leg(server, [request], role=Role.LENGTH, fields=server.uncached())[0]
