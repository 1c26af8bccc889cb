"""Data flows one way, and imports follow it."""

import ast
import re
import shutil

import pytest

from tests.harness import ROOT

# Each may import only what stands before it.
LAYERS = """text errors files codec tally live client addresses samples plan baseline servers store run gates
    recipes report metrics repro swarm cli __main__"""
PURE_NAMES = {"os.path", "datetime.timedelta"}
IMPURE = {"os", "sys", "io", "pathlib", "time", "datetime", "socket", "sqlite3", "subprocess", "requests", "gevent"}


def imports(folder):
    """Each file, with each dotted name that it imports."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                inner = path.relative_to(ROOT)
                base = [*inner.parts[: -node.level], node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((inner, ".".join(filter(None, [*base, each.name]))) for each in node.names)


def test_scoring_does_no_io_and_knows_nothing_of_the_rest():
    barred = IMPURE | {"metrale_load", "locust"}
    assert [each for each in imports("scoring") if each[1].split(".")[0] in barred and each[1] not in PURE_NAMES] == []


def test_no_layer_imports_a_later_one():
    order = ["__init__", "__version__", "sim", *LAYERS.split()]
    ours = [(path, name) for path, name in imports("metrale_load") if name.startswith("metrale_load.")]
    place = {path: order.index(path.parts[1].removesuffix(".py")) for path, _ in ours}
    assert [(path, name) for path, name in ours if order.index(name.split(".")[1]) > place[path]] == []


@pytest.mark.parametrize(
    ("library", "home"), [("locust", "swarm"), ("httptools", "client"), ("metrale_load.swarm", "swarm")]
)
def test_a_library_is_known_to_one_package(library, home):
    assert {path.parts[1] for path, name in imports("metrale_load") if f"{name}.".startswith(f"{library}.")} == {home}


def test_the_simulator_shares_no_code_with_what_it_tests():
    ours = {name for _, name in imports("metrale_load/sim") if name.startswith(("metrale_load", "scoring"))}
    assert {name for name in ours if not name.startswith("metrale_load.sim")} == set()


def test_the_tutorial_adds_a_working_gate_in_under_80_lines(cli, sim, healthy):
    for package in ("scoring", "metrale_load"):
        shutil.copytree(ROOT / package, cli.cwd / package)
    files = dict(re.findall(r"`(\S+)`\n\n```\w+\n(.*?)```", (ROOT / "docs/new-gate.md").read_text(), re.DOTALL))
    assert sum(text.count("\n") for text in files.values()) < 80
    table = cli.cwd / "scoring/gates/__init__.py"
    table.write_text(table.read_text().replace("GATES = (", 'GATES = ("budget", '))
    rulings = []
    for server in (healthy, sim("--fault", "token-count")):
        for name, text in files.items():
            (cli.cwd / name).write_text(text.replace("http://127.0.0.1:8000", server.url))
        rulings.append(cli("run", "budget.yaml", env={"PYTHONPATH": str(cli.cwd)}).ruling())
    assert rulings == [(0, "pass", "kept"), (1, "fail", "overrun")]
