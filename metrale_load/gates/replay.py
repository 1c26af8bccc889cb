"""Holds one conversation over a new document, then sends it again and again for the prefix cache to serve."""

import json
import secrets
from dataclasses import replace

from msgspec import structs

from metrale_load.run import Run
from metrale_load.samples.chat import Message, assistant, chat, tool, user
from metrale_load.samples.document import Document, document, fitting
from metrale_load.servers.server import Server
from scoring.gates.replay import TOOL_TURN, TURNS, Config, NoCounts, Role, Turn
from scoring.records import Exchange, Request
from scoring.wanted import Wanted, measured, right

_BUDGET = 96  # about six times an answer, so that a runaway shows
_RESERVE = len(TURNS) * (_BUDGET + 40) + 100  # the turns, and the chat template
_LEAST_CONTEXT = 2048  # assumed under `check` where none is stated: Ollama cuts a longer prompt in silence
_BRANCH_BUDGET = 8
_TOOL = "enter_code"

# Rounding flips only a near-tie between two tokens. So does sampling this cool, which leaves a clear lead alone.
_RETRY_TEMPERATURE = 0.4


def drive(run: Run, config: Config) -> None:
    server = run.server(config.target)
    context = server.context or (_LEAST_CONTEXT if run.plan.skippable else None)
    text = document(run.plan.seed, fitting(config.document_tokens, context, _RESERVE), len(TURNS))
    rounds = range(1, config.rounds + 1)
    run.expect((config.rounds + 1) * len(TURNS))
    if not (reference := _converse(run, server, text)):
        return
    counts = [each.answer.cached_tokens for each in reference if each.answer]
    if run.plan.skippable and counts == [None] * len(TURNS):
        run.note(NoCounts())
        return
    requests = [each.request for each in reference]
    replays = {n: run.leg(server, requests, role=Role.REPLAY, number=n) for n in rounds}
    turns = [Turn(first, {n: replays[n][place] for n in rounds}) for place, first in enumerate(reference)]
    turns.append(_call(run, server, text, rounds))
    for turn in turns:
        while turn.wants_retry(exact=server.can_be_cold):
            turn = replace(turn, retries=[*turn.retries, _retry(run, server, turn)])
        if turn.faulty:
            return  # each retry reads the whole document again, and one fault settles the verdict


def _converse(run: Run, server: Server, text: Document) -> list[Exchange]:
    """The reference, as far as it is answered."""
    messages: list[Message] = []
    reference: list[Exchange] = []
    for id, fact in zip(TURNS, text.facts, strict=True):
        messages = [*messages, user(fact.question if messages else text.prompt(run.nonce, fact.question))]
        request = chat(id, messages, _BUDGET, thinking=False, about=fact.wanted)
        [exchange] = run.leg(server, [request], role=Role.REFERENCE)
        if not (answer := measured(exchange)):
            break
        reference.append(exchange)
        messages = [*messages, assistant(answer.text)]
    return reference


def _call(run: Run, server: Server, text: Document, rounds: range) -> Turn:
    """The tool call, uncached. If it is right, again in each round, after other turns have branched off its prefix."""

    def ask(id: str, question: str, budget: int, wanted: Wanted | None = None) -> Request:
        prompt = text.prompt(f"with tools {run.nonce}", question)
        # Chat templates put tools first, so they too must be new to the server.
        tools = [tool(_TOOL, f"For report {run.nonce}: enter a code to open a lock.", code="string")]
        return chat(id, prompt, budget, thinking=False, about=wanted, tools=tools)

    fact, *others = text.facts
    question = f"Use {_TOOL} to open the {fact.thing}."
    request = ask(TOOL_TURN, question, _BUDGET, Wanted((fact.code,), _TOOL, "code"))
    [first] = run.leg(server, [request], role=Role.REFERENCE)
    if not right(first):
        return Turn(first)
    branches = [ask(f"branch-{n}", each.question, _BRANCH_BUDGET) for n, each in enumerate(others[:2], 1)]
    run.expect(len(rounds) * (len(branches) + 1))
    replays = {}
    for n in rounds:
        run.leg(server, branches, role=Role.BRANCH, number=n)
        [replays[n]] = run.leg(server, [first.request], role=Role.REPLAY, number=n)
    return Turn(first, replays)


def _retry(run: Run, server: Server, turn: Turn) -> Exchange:
    """The turn again, so that no cache can serve it: by the server's own means, or else under a new title."""
    request, number = turn.reference.request, len(turn.retries) + 1
    body = request.body | {"temperature": _RETRY_TEMPERATURE, "seed": number}
    if not server.can_be_cold:
        body = json.loads(json.dumps(body).replace(run.nonce, secrets.token_hex(8)))
    again = structs.replace(request, body=body)
    return run.leg(server, [again], role=Role.RETRY, number=number, fields=server.make_cold())[0]
