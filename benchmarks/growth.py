"""Each feature at its usual size and at ten times that: python -m benchmarks.growth [WORD...]

Prints the client's CPU time and peak memory. Start-up, about the first row's cost, is in every figure.
"""

import base64
import json
import random
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from statistics import median

import trustme

from benchmarks.rig import COMMAND, Cost, measure, plan_file, scratch
from metrale_load.store.reader import open_run
from tests.harness import LOCUST, ROOT, Sim, free_port
from tests.raw_server import RawServer

GATES: dict[str, Callable[[int], dict]] = {
    "equivalence": lambda n: {"lanes": {"a": {"sync": "t", "async": "t"}}, "samples": 64 * n, "concurrency": [16]},
    "isolation": lambda n: {"requests": 512 * n},
    "parity": lambda n: {"schema_requests": 16 * n},
    "replay": lambda n: {"rounds": 12 * n},
    "media": lambda n: {"images": 16 * n},
    "matrix": lambda n: {"targets": ["t"]},
    "load": lambda n: {"stages": [{"concurrency": 32, "requests": 500 * n}], "max_tokens": 16},
}
Row = tuple[str, Callable[[int], Cost]]


def canned(stack: ExitStack, events: list[dict], tls: ssl.SSLContext | None = None, together: int = 1) -> str:
    """A server that streams these choices, `together` in each chunk, to every request."""
    lines = [b"data: %s\n\n" % json.dumps({"id": "c", "choices": [each]}).encode() for each in events]
    lines.append(
        b'data: {"choices": [{"finish_reason": "stop"}], "usage": {"completion_tokens": %d}}\n\n' % len(events)
    )
    lines = [b"".join(lines[at : at + together]) for at in range(0, len(lines), together)]
    stream = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    stream += b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in [*lines, b""])
    absent = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"

    def respond(link, request: bytes) -> bool:
        server.requests.clear()
        link.sendall(stream if request[:4] == b"POST" else absent)
        return True

    server = RawServer(respond, tls)
    stack.callback(server.close)
    return server.url


def gate_rows(url: str) -> Iterator[Row]:
    port = free_port()
    locust = [*LOCUST, "-f", ROOT / "locustfiles/plan.py", "--headless", "--out", "run"]
    ways = {
        "": [*COMMAND, "run", "--out", "run"],
        ", two workers": [*COMMAND, "run", "--out", "run", "--workers", 2],
        ", locust": [*locust, "--plan"],
        ", locust, two workers": [
            *locust,
            "--processes",
            2,
            "--master-bind-port",
            port,
            "--master-port",
            port,
            "--plan",
        ],
    }
    for gate, keys in GATES.items():
        for way, command in ways.items():
            yield (
                gate + way,
                lambda n, c=command, g=gate, k=keys: measure([*c, plan_file({"url": url}, {g: k(n)})], None),
            )


def shape_rows(stack: ExitStack) -> Iterator[Row]:
    def stage(url: str, requests: int, target: dict | None = None, **keys: object) -> Callable[[int], Cost]:
        def run(n: int) -> Cost:
            gate = {"stages": [{"concurrency": 8, "requests": requests * n}], "canaries": 0, **keys}
            plan = plan_file({"url": url, "model": "m", "preflight": False, **(target or {})}, {"load": gate})
            cost = measure([*COMMAND, "run", plan, "--out", "run"], None)
            assert (cost.metrics()["requests"], cost.metrics()["errors"]) == (requests * n, 0)
            return cost

        return run

    def words(count: int) -> list[dict]:
        return [{"delta": {"content": f" w{random.randrange(10**4)}"}} for _ in range(count)]

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := str(scratch() / "ca.pem"))
    image = f"data:image/png;base64,{base64.b64encode(random.randbytes(2**20)).decode()}"
    item = {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": image}}]}]}
    (dataset := scratch() / "images.jsonl").write_text(json.dumps(item))
    top = [{"token": f"t{n}", "logprob": -random.random(), "bytes": [116, 48]} for n in range(5)]
    logprobs = [each | {"logprobs": {"content": [top[0] | {"top_logprobs": top}]}} for each in words(256)]
    calls = [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": f"{n},"}}]}} for n in range(256)]
    plain = canned(stack, words(256))
    yield "8 requests", stage(plain, 8)
    yield "300 replies of 256 tokens", stage(plain, 300)
    yield "the same over TLS", stage(canned(stack, words(256), tls), 300, {"ca_file": ca_file})
    yield "the same with 20 events in a chunk", stage(canned(stack, words(256), together=20), 300)
    yield "the same with 100 KB prompts", stage(plain, 300, prompt_tokens=22_000)
    yield "the same with logprobs", stage(canned(stack, logprobs), 300)
    yield "the same as tool calls", stage(canned(stack, calls), 300)
    yield "30 requests with a 1 MB image", stage(plain, 30, dataset=str(dataset))
    yield "8 replies of 32,000 tokens", stage(canned(stack, words(32_000)), 8)


def main() -> None:
    with ExitStack() as stack:
        stack.callback((sim := Sim("--ttft", 0.005)).stop)
        print("| Work | CPU s | at 10x | MB | at 10x |\n|---|---|---|---|---|")
        kept = {}
        for name, run in (*shape_rows(stack), *gate_rows(sim.url)):
            if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
                kept[name] = show(name, run)
        if "isolation" in kept:
            for words in (["score"], ["show", "--json"]):
                show(
                    " ".join(words), lambda n, w=words: measure([*COMMAND, *w, kept["isolation"][n > 1].folder / "run"])
                )
        for name in {"replay", "replay, two workers"} & kept.keys():
            with open_run(kept[name][1].folder / "run") as stored:
                legs = [[each.figures for each in leg.exchanges] for leg in stored.history("replay").legs]
            pause = median(after[0].start - before[-1].start - before[-1].duration for before, after in pairwise(legs))
            print(f"{name}: {pause * 1000:.1f} ms between legs")


def show(name: str, run: Callable[[int], Cost]) -> tuple[Cost, Cost]:
    small, large = run(1), run(10)
    print(f"| {name} | {small.cpu:.2f} | {large.cpu:.2f} | {small.megabytes:.0f} | {large.megabytes:.0f} |", flush=True)
    return small, large


if __name__ == "__main__":
    main()
