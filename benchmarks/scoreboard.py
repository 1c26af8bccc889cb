"""How often each simulated fault is caught, and how often a healthy server is failed, with default settings.

Prints the tables of docs/scoreboard.md. Exits 1 if a healthy server was failed, or if a fault was missed with every
seed and with two more.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.harness import COMMAND, Sim

# Quick, and yet slow enough for requests to share a batch.
PACE = ("--ttft", "0.02", "--tpot", "0")


@dataclass(frozen=True)
class Case:
    fault: str
    command: str = "check URL"  # URL has the fault, and REFERENCE has not
    server: str = "--noise"
    unproven: bool = False  # a server that gives no answers proves nothing, which is its right verdict


EXACT = {"command": "compare REFERENCE URL", "server": ""}
TOLERANT = {"command": "compare REFERENCE URL --tolerant"}
_BY_CHECK = """leak-text leak-reasoning leak-tool-call stale-answer evicted-state crowded
    prefix-length long-loop neighbours-settings neighbours-budget flood-after prompt-cut
    flaky load-dependent stop-leak lost-arguments stream-finish stream-count broken-json
    cache-early-stop cache-runaway cache-wrong-fact cache-tool-argument
    swapped-images swapped-clips cache-ignores-image lost-after-long-text lost-in-history clip-lost-in-history
    lost-in-tool-result lost-in-later-choices lost-when-blocking lost-in-responses lost-when-thinking reversed-frames
    bad-preflight"""
FAULTS = [
    *map(Case, _BY_CHECK.split()),
    *(Case(fault, **EXACT) for fault in ("changed-reply", "token-count", "tool-argument", "empty", "constant")),
    Case("hang-up-bystander", server="--noise --ttft 0.03 --tpot 0.004"),  # a reply must last, to be hung up on
    Case("flood-later:1.2", server="--noise --ttft 0.05"),  # a pace at which that falls within the first gate
    Case("nth-reply:20", **EXACT),
    Case("bad-company", "compare URL --dataset benchmarks/bad-company.jsonl", ""),
    Case("wrong-weights", **TOLERANT),
    Case("wrong-model", "run matrix", ""),
    Case("slow-decode:0.02", "soak URL --duration 2s --max-tokens 16 --tpot-p50 15ms"),
    Case("stall:1,1", "soak URL --duration 3s --rate 40 --max-tokens 16 --ttft-p99 500ms"),
    Case("http-500", unproven=True),
    Case("hang:20", "check URL --deadline 3s", unproven=True),
    Case("ghost-image", unproven=True),
    Case("blind", "check URL --require media", unproven=True),
]
RARE = [Case(f"{fault}:0.01") for fault in ("leak-text", "stale-answer", "flaky", "crowded")]
HEALTHY = [Case("")]


def play(case: Case, seed: int) -> tuple[str, str]:
    """The run's status, and the code of the first gate that has it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def simulate(*more: str) -> str:
            stack.callback((server := Sim(*PACE, "--seed", seed, *case.server.split(), *more)).stop)
            return server.url

        words = {"URL": simulate(*["--fault", case.fault] * bool(case.fault))}
        if "REFERENCE" in case.command:
            words["REFERENCE"] = simulate()
        plan = {"targets": {"t": {"url": words["URL"], "model": "sim"}}, "gates": {"matrix": {"targets": ["t"]}}}
        (folder / "plan").write_text(json.dumps(plan))
        words["matrix"] = str(folder / "plan")
        arguments = [words.get(each, each) for each in case.command.split()]
        arguments += ["--seed", str(seed)] * (arguments[0] != "run") + ["--metrics", "off"] * (arguments[0] == "soak")
        done = subprocess.run([*COMMAND, *arguments, "--out", folder / "run"], capture_output=True, timeout=600)
        assert (folder / "run/verdict.json").exists(), done.stderr
        verdict = json.loads((folder / "run/verdict.json").read_text())
    status = verdict["status"]
    return status, next((each["code"] for each in verdict["gates"].values() if each["status"] == status), "")


def tallies(cases: list[Case], seeds: int, jobs: int):
    with ThreadPoolExecutor(jobs) as pool:
        runs = [[pool.submit(play, case, seed) for seed in range(seeds)] for case in cases]
        for case, each in zip(cases, runs, strict=True):
            yield case, Counter(run.result() for run in each)


def table(title: str, cases: list[Case], seeds: int, jobs: int) -> bool:
    print(f"## {title}\n\n| Fault | Command | Code | Caught |\n|---|---|---|---|")
    sound = True
    for case, seen in tallies(cases, seeds, jobs):
        wanted = "unproven" if case.unproven else "fail"
        codes = ", ".join(f"`{code}`" for (status, code), _ in seen.most_common() if status == wanted)
        caught = sum(count for (status, _), count in seen.items() if status == wanted)
        # Catching is a matter of chance, so one miss shows in the table and does not yet fail the command.
        sound &= caught > 0 or any(play(case, seeds + more)[0] == wanted for more in range(2))
        codes += " (unproven)" * case.unproven
        print(f"| `{case.fault}` | `{case.command}` | {codes} | {caught} of {seeds} |", flush=True)
    print()
    return sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="for each fault")
    parser.add_argument("--rare", type=int, default=20, help="seeds for each fault at 1%%")
    parser.add_argument("--healthy", type=int, default=100, help="seeds for the healthy server")
    parser.add_argument("--jobs", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="faults whose names begin so")
    options = parser.parse_args()
    sound = True
    for title, cases, seeds in (("Each fault", FAULTS, options.seeds), ("In 1% of requests", RARE, options.rare)):
        if seeds:
            sound &= table(
                title, [each for each in cases if each.fault.startswith(tuple(options.only))], seeds, options.jobs
            )
    for case, seen in tallies(HEALTHY * bool(options.healthy), options.healthy, options.jobs):
        count = Counter(status for status, _ in seen.elements())
        sound &= not count["fail"]
        print("## A healthy server\n\n| Command | Pass | Unproven | False fail |\n|---|---|---|---|")
        print(f"| `{case.command}` | {count['pass']} | {count['unproven']} | {count['fail']} |")
    sys.exit(not sound)


if __name__ == "__main__":
    main()
