"""Does tolerant mode tell rounding from faults on a real server? Run from the checkout, after `tools/install llama`.

Each configuration of llama-server is recorded once, through the command. Pairs are then judged offline. The limits were
set on seed 0, and seed 1 is the test. A folder that is already recorded is not recorded again.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from metrale_load.samples.builtin import builtin_samples
from metrale_load.store.reader import open_run
from scoring.gates.equivalence.pairs import Comparison
from scoring.gates.equivalence.tolerance import BASE, Weighing
from scoring.records import Exchange

SERVER = ".tools/llama/bin/llama-server -m .tools/models/smollm2-135m.gguf --alias smollm2 -t 1 -c 4096 -np 4"
FLAGS = {
    "base": "",
    "again": "",
    "ub16": "-ub 16",
    "no-cont-batching": "--no-cont-batching",
    "no-flash": "-fa off",
    "q8-kv": "-ctk q8_0 -ctv q8_0",
    "rope-base": "--rope-freq-base 10000",
    "rope-scale": "--rope-freq-scale 0.8",
    "epsilon": "--override-kv llama.attention.layer_norm_rms_epsilon=float:0.01",
}
# A lane has two sides, so each records two configurations.
SETTING: list[tuple[dict[str, Any], list[tuple[str, str]]]] = [
    ({"concurrency": [1]}, [("no-flash", "rope-base"), ("rope-scale", "epsilon"), ("base", "q8-kv")]),
    ({"concurrency": [4]}, [("base", "no-cont-batching")]),
    ({"concurrency": [1], "cache": "warm"}, [("base", "no-flash")]),
]
TESTING = [
    *SETTING,
    ({"concurrency": [4]}, [("again", "ub16")]),
    ({"concurrency": [1]}, [("again", "ub16")]),
]
HEALTHY = {
    "Concurrency 1, twice": ("base@1", "again@1"),
    "Concurrency 1 and 4, with `-ub 16`": ("ub16@1", "ub16@4"),
    "Concurrency 4, twice": ("base@4", "again@4"),
    "Concurrency 1 and 4": ("base@1", "base@4"),
    "Continuous batching on and off, at 4": ("base@4", "no-cont-batching@4"),
    "Cache off and on": ("base@1", "base@1 warm"),
    "Flash attention on and off": ("base@1", "no-flash@1"),
    "f16 and q8_0 KV cache": ("base@1", "q8-kv@1"),
    "Batched, against cached without flash attention": ("base@4", "no-flash@1 warm"),
}
FAULTY = {
    "RoPE base 10,000 for 100,000": ("base@1", "rope-base@1"),
    "RoPE scale 0.8 for 1": ("base@1", "rope-scale@1"),
    "Norm epsilon 0.01 for 0.00001": ("base@1", "epsilon@1"),
}
Legs = dict[str, Sequence[Exchange]]


def record(folder: Path, seed: int, port: int) -> Legs:
    dataset = folder / f"seed-{seed}.jsonl"
    samples = [each for each in builtin_samples(seed, 140, 32, 560) if "tools" not in each.body]
    dataset.write_text("".join(json.dumps({"id": each.id, **each.body}) + "\n" for each in samples))
    serve = SERVER.replace(".tools", str(Path(".tools").absolute())) + f" --host 127.0.0.1 --port {port}"
    legs: Legs = {}
    for number, (keys, lanes) in enumerate(TESTING if seed else SETTING):
        if not (out := folder / f"seed-{seed}-{number}").exists():
            targets = {
                name: {"url": f"http://127.0.0.1:{port}", "preflight": False, "serve": f"{serve} {FLAGS[name]}"}
                for lane in lanes
                for name in lane
            }
            gate = {"samples": 24, "dataset": dataset.name, "control": False, "compare": "tolerant", **keys}
            gate["lanes"] = {one: {"sync": one, "async": other} for one, other in lanes}
            (plan := folder / "plan.yaml").write_text(yaml.dump({"targets": targets, "gates": {"equivalence": gate}}))
            subprocess.run(
                [sys.executable, "-m", "metrale_load", "run", plan, "--out", out], stdout=sys.stderr, check=False
            )
        with open_run(out) as run:
            for leg in run.history("equivalence").legs:  # a warm-up is followed, and so replaced, by its scored leg
                legs[f"{leg.heading.target}@{leg.heading.pace.concurrency}" + " warm" * ("cache" in keys)] = (
                    leg.exchanges
                )
    return legs


def compare(reference: Sequence[Exchange], other: Sequence[Exchange]) -> Comparison:
    return Comparison.of([each.request.id for each in reference], reference, other)


def report_pairs(legs: Legs) -> bool:
    print("| Compared | Differ | Mean drift | Worst drift | Fork gap | Verdict |\n|---|---|---|---|---|---|")
    right = True
    for title, (one, other) in (HEALTHY | FAULTY).items():
        if one in legs and other in legs:
            comparison = compare(legs[one], legs[other])
            weighing = Weighing(comparison.pairs)
            verdict = "unproven" if weighing.blindness() else "fail" if weighing.exceeds(BASE) else "pass"
            verdict = "unproven" if verdict == "pass" and comparison.unmeasured else verdict
            right &= verdict == ("pass" if title in HEALTHY else "fail")
            noise, differ = weighing.noise, f"{len(comparison.diverged)} of {len(comparison.pairs)}"
            print(f"| {title} | {differ} | {noise.mean:.3f} | {noise.worst:.2f} | {noise.gap:.2f} | {verdict} |")
    return right


def report_one_in_a_hundred(legs: Legs) -> None:
    """Judge each corrupt reply among 99 healthy ones. Those are from the noisy comparisons, so prompts recur."""
    reference = legs["base@1"]
    noisy = ("base@4", "base@1 warm", "no-flash@1", "q8-kv@1", "no-cont-batching@4")
    healthy = [pair for name in noisy for pair in compare(reference, legs[name]).pairs][:99]
    neighbours = [replace(each, result=legs["base@4"][n - 1].result) for n, each in enumerate(reference)]
    sources = {"None (a healthy one)": legs["base@4"], "The reply to another prompt": neighbours}
    print("\n| The one corrupt reply in 100 | Runs that fail |\n|---|---|")
    for title, leg in (sources | {title: legs[name] for title, (_, name) in FAULTY.items()}).items():
        caught = [Weighing([*healthy, pair]).exceeds(BASE) for pair in compare(reference, leg).pairs]
        print(f"| {title} | {sum(caught)} of {len(caught)} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/tolerance"))
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    right = True
    for seed in (0, 1):
        legs = record(options.out, seed, options.port)
        print(f"\nSeed {seed}\n")
        right &= report_pairs(legs)
    report_one_in_a_hundred(legs)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
