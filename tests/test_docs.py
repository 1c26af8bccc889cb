"""The manual's commands, plans and links work. Servers are the simulator, and hours become a second."""

import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from metrale_load.plan import parse
from tests.harness import COMMAND, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SERVER = re.compile(r"(http://)?127\.0\.0\.1:80\d\d|\$LLM_URL|\b(A?SYNC_)?URL\b")
SMALLER = {"check": "--requests 64", "compare": "--samples 6 --concurrency 2 --max-tokens 8", "soak": "--max-tokens 8"}
# Other tests run these: they need a fleet, a real server, or the run of an earlier line.
ELSEWHERE = re.compile(
    r"--listen|worker --master|examples/(llama|media|matrix|replay|isolation)| (sim|show|repro|demo)\b"
)


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [(page.name, block) for page in PAGES for block in pattern.findall(page.read_text())]


def commands():
    scripts = [block for _, block in blocks("sh") if " sim " not in block]
    lines = [shlex.split(line, comments=True) for block in scripts for line in block.splitlines() if "\\" not in line]
    ours = [" ".join(words) for words in lines if words[:1] in (["metrale-load"], ["locust"])]
    return sorted({SERVER.sub("URL", line) for line in ours if not ELSEWHERE.search(line)})


def shortened(text):
    return re.sub(r"(duration:?) \d+[hm]", r"\1 1s", text)


@pytest.mark.parametrize("line", [*commands(), "metrale-load run examples/soak.yaml"])
def test_a_command_in_the_docs_runs_to_a_verdict(cli, sim, line):
    url = sim("--ttft", 0.03).url
    (cli.cwd / "examples").mkdir()
    for each in (ROOT / "examples").iterdir():
        (cli.cwd / "examples" / each.name).write_text(SERVER.sub(url, shortened(each.read_text())))
    cli.plan({"t": url}, {"parity": {}}).rename(cli.cwd / "plan.yaml")
    program, *words = re.sub(r" --out \S+", "", shortened(line)).replace("--images 400", "--images 64").split()
    if "RUN_DIR" in words:
        earlier = cli("compare", url, url, *SMALLER["compare"].split())
        words[words.index("RUN_DIR")] = str(earlier.folder)
    words = [url if each == "URL" else each for each in words]
    if program == "locust":
        done = cli.locust(words[1].removeprefix("locustfiles/"), *words[2:]).wait()
    else:
        done = cli(
            *words, *SMALLER.get(words[0], "").split() * ("--samples" not in words), env={"LLM_API_KEY": "a-key"}
        )
    # A second of load may be too little to prove anything, or break a limit on a busy machine.
    assert done.code == 0 or done.gate("load")["metrics"]["requests"], done.output


def test_the_walk_from_a_fault_to_a_bug_report_runs(cli, sim):
    [script] = [block for page, block in blocks("sh") if page == "reports.md" and " sim " in block]
    for port, more in re.findall(r"^metrale-load sim --port (\d+)(.*) &$", script, re.MULTILINE):
        script = script.replace(f"127.0.0.1:{port}", sim(*more.split()).url)
    script = re.sub(r"^metrale-load sim .*\n", "", script, flags=re.MULTILINE).replace(
        "metrale-load", shlex.join(COMMAND)
    )
    done = cli.spawn(["bash", "-c", script]).wait(300)
    assert (done.code, len(list(cli.cwd.rglob("*.sh")))) == (1, 1), done.output
    [(_, query)] = blocks("sql")
    with closing(sqlite3.connect(cli.cwd / "run" / "run.db")) as db:
        assert min(ttft for _, _, ttft in db.execute(query)) > 0


@pytest.mark.parametrize(("page", "text"), [each for each in blocks("yaml") if re.search(r"^targets:", each[1], re.M)])
def test_a_plan_in_the_docs_is_valid(page, text):
    assert page == "new-gate.md" or parse(text, page).gates


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings}, anchor
