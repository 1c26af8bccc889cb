import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from metrale_load.cli.options import Launch


def demo(out: Annotated[Path | None, Option(help="A folder for the two runs; default runs/<time>.")] = None) -> None:
    """No server needed: one healthy run, then one caught fault."""
    from metrale_load.cli.launch import launch
    from metrale_load.plan import build
    from metrale_load.store.folder import new_folder

    folder = out or new_folder()
    gate = {"samples": 24, "concurrency": [1, 8], "max_tokens": 32}
    with ExitStack() as stack:
        reference, healthy, faulty = (_simulate(stack, *more) for more in ((), (), ("--fault", "changed-reply:0.08")))
        for name, url, expected, story in (
            ("healthy", healthy, 0, "1. Two healthy simulated servers. This should pass."),
            ("faulty", faulty, 1, "\n2. One now answers HTTP 200 with a wrong word, now and then. This should fail."),
        ):
            print(story, flush=True)
            plan = build(targets={"sync": {"url": reference}, "async": {"url": url}}, gates={"equivalence": gate})
            if launch(plan, Launch(out=folder / name)) != expected:
                print("\nThat did not come out as it should.")
                raise Exit(3)
    print("\nBoth came out as they should. Now try your own server: metrale-load check http://127.0.0.1:8000")


def _simulate(stack: ExitStack, *arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "metrale_load.sim", "--port", "0", "--ttft", "0.004", "--tpot", "0.0003"]
    process = stack.enter_context(subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True))
    stack.callback(process.terminate)
    assert process.stdout
    return process.stdout.readline().split()[-1]
