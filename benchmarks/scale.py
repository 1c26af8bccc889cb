"""Timing error, memory, and the limits of one worker and one master: python -m benchmarks.scale [NAME...]"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil
import requests

from benchmarks.rig import COMMAND, firehose, load_command, measure, scratch
from metrale_load.store.reader import open_run
from tests.harness import LOCUST, Sim, free_port, wait_until
from tests.raw_server import RawServer

MB = 2**20


@contextmanager
def running(command: list, workers: int) -> Iterator[tuple[psutil.Process, list[psutil.Process], Path]]:
    """The master, its workers and the run folder. The run is waited for on the way out."""
    folder = scratch()
    bounded = [*map(str, command), "--workers", str(workers)]
    with subprocess.Popen(bounded, cwd=folder, stdout=subprocess.DEVNULL) as process:
        [master] = wait_until(psutil.Process(process.pid).children)
        wait_until(lambda: len(master.children()) == workers)
        yield master, master.children(), folder / "run"


def timing() -> None:
    with firehose(256, 10) as server:
        ours = measure(load_command(server.url, {"concurrency": 256, "requests": 1536}, 256)).metrics()
        true = server.stats()
    for name in ("ttft", "tpot"):
        seen, sent = ours[f"{name}_p50_s"] * 1000, true[f"{name}_s"] * 1000
        error = f"{seen - sent:+.3f} ms, {seen / sent - 1:+.2%}"
        print(f"median {name}: {seen:.3f} ms against the server's {sent:.3f}: {error}")


def open_loop() -> None:
    server = Sim("--ttft", 0.01, "--fault", "stall:2,6")
    run = measure(load_command(server.url, {"rate": 200, "duration": 10}, 8))
    server.stop()
    with open_run(run.folder / "run") as stored:
        rows = list(stored.history("load").select("stage")[0].figures)
    sent = sorted(row.start + row.lag for row in rows)
    rate, latest = (len(sent) - 1) / (sent[-1] - sent[0]), max(row.lag for row in rows)
    print(
        f"200 a second through a 6 s stall: sent {rate:.1f} a second, none over {latest * 1000:.1f} ms late;", end=" "
    )
    print(f"TTFT p99 {run.metrics()['ttft_p99_s']:.2f} s")


def million() -> None:
    with firehose(8, 0) as server:
        command = load_command(
            server.url, {"concurrency": 64, "requests": 1_050_000}, 8, "--metrics", port := free_port()
        )
        with running(command, 2) as (master, workers, folder):
            served = 0
            for mark in (100_000, 1_000_000):
                while (served := served + server.stats()["requests"]) < mark:
                    time.sleep(0.1)
                print(
                    f"at {mark:,}: MB of master and workers",
                    [each.memory_info().rss // MB for each in (master, *workers)],
                )
                scrape = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=30)
                print(f"  a scrape: {scrape.elapsed.total_seconds() * 1000:.0f} ms")
    size = {name: (folder / name).stat().st_size for name in ("run.db", "report.html")}
    print(f"store: {size['run.db'] / 1_050_000:.0f} bytes a request; report: {size['report.html'] / MB:.2f} MB")
    for name in ("score", "show"):
        cost = measure([*COMMAND, name, folder])
        print(f"{name}: {cost.wall:.1f} s, {cost.megabytes:.0f} MB")


def streams() -> None:
    for count in (4000, 10_000):
        with firehose(66, count / 30) as server:
            with running(load_command(server.url, {"concurrency": count, "requests": count}, 66), 1) as (
                _,
                [worker],
                _,
            ):
                peak = 0
                for _ in range(count // 100):
                    peak = max(peak, worker.memory_info().rss)
                    time.sleep(0.25)
            print(f"{server.stats()['peak']:,} streams at once on one worker: {peak // MB} MB")


def master() -> None:
    for count in (2, 32):
        with firehose(8, 0) as server:
            with running(load_command(server.url, {"concurrency": 256, "duration": 8}, 8), count) as (process, _, _):
                wait_until(lambda: server.stats()["requests"] > 100)
                time.sleep(1)
                server.stats()
                cpu, began = sum(process.cpu_times()[:2]), time.monotonic()
                time.sleep(5)
                records, cpu = server.stats()["requests"], sum(process.cpu_times()[:2]) - cpu
                rate = records / (time.monotonic() - began)
            print(
                f"{count} workers: {rate:,.0f} records a second; the master took {1e6 * cpu / records:.1f} µs for each"
            )


def records() -> None:
    for count in (1, 32):
        with firehose(8, 0) as server:
            port, total = free_port(), 500_000
            echo = ["-f", Path(__file__).with_name("echo_worker.py"), "--worker", f"--master-port={port}"]
            with subprocess.Popen([*LOCUST, *echo, f"--processes={count}"], stderr=subprocess.DEVNULL):
                remote = ["--listen", f"127.0.0.1:{port}", "--expect-workers", count]
                run = measure(load_command(server.url, {"concurrency": 1024, "requests": total}, 8, *remote), None)
        with open_run(run.folder / "run") as stored:
            starts = [row.start for row in stored.history("load").select("stage")[0].figures]
        rate = total / (max(starts) - min(starts))
        print(f"{count} echoing workers: {len(starts):,} records stored, {rate:,.0f} a second")


def start_up() -> None:
    print(f"--help: {median(measure([*COMMAND, '--help'], None).wall for _ in range(9)):.3f} s")
    models = b'HTTP/1.1 200 OK\r\n\r\n{"data": [{"id": "m"}]}'
    for more in ([], ["--workers", "2"]):
        waits = []
        for _ in range(5):
            asked = []
            server = RawServer(lambda link, _, asked=asked: asked.append(time.monotonic()) or link.sendall(models))
            began = time.monotonic()
            measure([*COMMAND, "check", server.url, *more], None)
            server.close()
            waits.append(asked[1] - began)
        print(f"check {' '.join(more)}: {median(waits):.2f} s to the first chat request")


if __name__ == "__main__":
    everything = {each.__name__: each for each in (timing, open_loop, million, streams, master, records, start_up)}
    for name in sys.argv[1:] or everything:
        everything[name]()
