"""CPU cost of metrale-load beside other clients: `make bench`. `tools/install peers` adds the real peers.

Cost is the CPU time of a long run less that of a short one, so that start-up drops out, over the requests that the
server counted. Clients take turns within each round, and the median round is shown.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.rig import Firehose, compiled, firehose, load_command, measure
from tests.harness import TOOLS

PEERS = TOOLS / "peers"
OURS = "metrale-load"


@dataclass(frozen=True)
class Workload:
    tokens: int
    gap_ms: int
    streams: int
    requests: tuple[int, int]
    unit: str


WORKLOADS = {
    "paced": Workload(256, 10, 256, (256, 1280), "token"),
    "burst": Workload(256, 0, 64, (1000, 9000), "token"),
    "short": Workload(8, 0, 64, (4000, 44000), "request"),
}


def ours(server: Firehose, work: Workload, count: int) -> list:
    return load_command(server.url, {"concurrency": work.streams, "requests": count}, work.tokens, prompt_tokens=32)


def floor(server: Firehose, work: Workload, count: int) -> list:
    return [compiled("floor"), server.port, work.streams, count]


def plain(server: Firehose, work: Workload, count: int) -> list:
    return [sys.executable, Path(__file__).with_name("plain.py"), server.url, work.streams, count]


def vllm_rs(server: Firehose, work: Workload, count: int) -> list:
    options = f"""bench serve --backend openai-chat --base-url {server.url} --endpoint /v1/chat/completions --model m
        --dataset-name random --random-input-len 32 --random-output-len {work.tokens} --num-prompts {count}
        --max-concurrency {work.streams} --disable-tqdm --tokenizer"""
    return [PEERS / "vllm-rs", *options.split(), PEERS / "tokenizer"]


def genai_bench(server: Firehose, work: Workload, count: int) -> list:
    options = f"""benchmark --api-backend openai --api-base {server.url} --api-key x --api-model-name m
        --task text-to-text --traffic-scenario D(32,{work.tokens}) --num-concurrency {work.streams}
        --max-time-per-run 2 --max-requests-per-run {count} --model-tokenizer"""
    return [PEERS / "genai-bench/bin/genai-bench", *options.split(), PEERS / "tokenizer"]


def aiperf(server: Firehose, work: Workload, count: int) -> list:
    options = f"""profile -m m --url {server.url} --endpoint-type chat --streaming --concurrency {work.streams}
        --request-count {count} --isl 32 --osl {work.tokens} --use-server-token-count --ui none --no-gpu-telemetry
        --no-server-metrics --tokenizer"""
    return [PEERS / "aiperf/bin/aiperf", *options.split(), PEERS / "tokenizer"]


Client = Callable[[Firehose, Workload, int], list]
CLIENTS: dict[str, Client] = {
    OURS: ours,
    "floor": floor,
    "plain": plain,
    "vllm-rs": vllm_rs,
    "genai-bench": genai_bench,
    "aiperf": aiperf,
}
PACED_ONLY = {"genai-bench", "aiperf"}  # they would take many minutes over the others


def cost(client: Client, server: Firehose, work: Workload) -> float:
    """Microseconds of CPU for each of the workload's units."""
    runs = []
    for count in work.requests:
        run = measure(client(server, work, count))
        runs.append((run.cpu, served := server.stats()["requests"]))
        if served < count * 0.9:
            sys.exit(f"{client.__name__} finished {served} of {count} requests:\n{(run.folder / 'log').read_text()}")
    (short_cpu, short_count), (long_cpu, long_count) = runs
    return 1e6 * (long_cpu - short_cpu) / (long_count - short_count) / (work.tokens if work.unit == "token" else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--clients", nargs="+", choices=CLIENTS, default=list(CLIENTS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for name in options.workloads:
        work, costs = WORKLOADS[name], defaultdict(list)
        with firehose(work.tokens, work.gap_ms) as server:
            wanted = [
                each for each in dict.fromkeys([OURS, *options.clients]) if name == "paced" or each not in PACED_ONLY
            ]
            installed = [each for each in wanted if Path(CLIENTS[each](server, work, 1)[0]).exists()]
            for round_ in range(options.rounds):
                for client in installed:
                    if not round_ or client not in PACED_ONLY:
                        costs[client].append(cost(CLIENTS[client], server, work))
        print(f"{name}: µs a {work.unit}; lowest to highest round; times {OURS}'s")
        for client, each in costs.items():
            ratio = median(each) / median(costs[OURS])
            print(f"  {client:<13}{median(each):8.2f}  ({min(each):.2f} to {max(each):.2f})  {ratio:.2f}x", flush=True)


if __name__ == "__main__":
    main()
