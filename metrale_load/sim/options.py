"""The simulator's command line."""

import argparse
import math
from collections.abc import Callable, Sequence

from .faults import FAULTS
from .faults.fault import Fault
from .settings import ENGINES, FEATURES, Settings


def parse_options(argv: Sequence[str] | None) -> tuple[Settings, list[Fault]]:
    width = max(len(fault.usage) for fault in FAULTS.values())
    parser = argparse.ArgumentParser(
        prog="metrale-load sim",
        description="A simulated OpenAI-compatible server, for trying things and for tests.",
        epilog="faults:\n" + "\n".join(f"  {fault.usage:{width}}  {fault.summary}" for fault in FAULTS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    seconds, count = _within(float, 0, 86400), _within(int, 1, math.inf)
    add = parser.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    add("--port", type=_within(int, 0, 65535), default=8000, help="0 takes any free port (%(default)s)")
    add("--fault", type=_fault, action="append", default=[], metavar="NAME[:VALUE]", help="see below; repeatable")
    add("--seed", type=int, default=0, help="decides which requests a rare fault touches (%(default)s)")
    add("--ttft", type=seconds, default=0.01, metavar="SECONDS", help="time to the first token (%(default)s)")
    add("--tpot", type=seconds, default=0.001, metavar="SECONDS", help="time between tokens (%(default)s)")
    add("--model", default="sim", help="the model's name (%(default)s)")
    add("--context", type=count, default=8192, metavar="TOKENS", help="longer prompts get 400 (%(default)s)")
    add(
        "--engine",
        choices=ENGINES,
        default="vllm",
        help="vllm honours cache_salt, llamacpp cache_prompt, plain neither (%(default)s)",
    )
    add("--slots", type=count, metavar="N", help="serve at most N requests at once, and queue the rest")
    add("--api-key", metavar="KEY", help="answer 401 to any other key")
    add(
        "--without",
        choices=FEATURES,
        action="append",
        default=[],
        metavar="FEATURE",
        help=f"lack one of: {', '.join(FEATURES)}; repeatable",
    )
    add("--noise", action="store_true", help="no fault: round differently in a batch or on a cache hit")
    given = vars(parser.parse_args(argv))
    faults = given.pop("fault")
    return Settings(**given), faults


def _within(kind: type[float] | type[int], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return kind(text)

    return number


def _fault(text: str) -> Fault:
    name, _, values = text.partition(":")
    if name not in FAULTS:
        raise argparse.ArgumentTypeError(f"unknown fault {name!r}; choose from {', '.join(FAULTS)}")
    try:
        return FAULTS[name].given(values)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} does not fit {FAULTS[name].usage}: {error}") from None
