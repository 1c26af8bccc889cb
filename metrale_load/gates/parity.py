"""Sends each request streamed and blocking, one at a time, then requests with a JSON schema under load."""

from msgspec.structs import replace

from metrale_load.run import Run
from metrale_load.samples.parity import derived_cases, first_cases, schema_requests
from metrale_load.servers.server import Server
from scoring.gates.parity import Check, Config, Planned, Role, schema
from scoring.gates.parity.config import REPEATS
from scoring.gates.parity.pair import Pair, State, pairs_of
from scoring.records import Exchange, Request

_DERIVED = 3


def drive(run: Run, config: Config) -> None:
    server = run.server(config.target)
    warm = not server.uncached()
    cases = first_cases(run.plan.seed)
    run.expect((len(cases) + _DERIVED) * (2 + warm) + config.schema_requests)
    pairs = _settle(run, server, cases)
    bases = [pair.blocking[0] for pair in pairs]
    _settle(run, server, [case for each in bases if each.answer for case in derived_cases(each.request, each.answer)])
    if any(schema.heeded(pair.streamed + pair.blocking) for pair in pairs if pair.case.check is Check.SCHEMA):
        run.leg(server, schema_requests(run.plan.seed, config.schema_requests), config.concurrency, role=Role.SCHEMA)
    run.note(Planned(warm))


def _settle(run: Run, server: Server, cases: list[Request]) -> list[Pair]:
    """Send each case on both paths, and again while no streamed reply matches a blocking one."""
    sent: list[Exchange] = []
    for repeat in range(1 + REPEATS):
        if not cases:
            break
        requests = [each for case in cases for each in _both_paths(server, case, streamed_first=repeat % 2 == 0)]
        sent += run.leg(server, requests, role=Role.PAIRS, number=repeat)
        doubtful = {pair.case for pair in pairs_of(sent) if pair.state()[0] in (State.UNCONFIRMED, State.UNSTABLE)}
        cases = [case for case in cases if case.about in doubtful]
    return pairs_of(sent)


def _both_paths(server: Server, case: Request, streamed_first: bool) -> list[Request]:
    """Both meet the same cache state: nothing cached where the engine allows that, and else this very prompt."""
    paths = [
        replace(case, id=f"{case.id}-{name}", stream=name == "streamed", body=case.body | server.uncached())
        for name in (("streamed", "blocking") if streamed_first else ("blocking", "streamed"))
    ]
    return paths if server.uncached() else [replace(case, id=f"{case.id}-warm-up", about=None), *paths]
