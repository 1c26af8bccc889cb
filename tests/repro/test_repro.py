import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from msgspec.structs import replace

from metrale_load.errors import InputError
from metrale_load.plan import Target, build
from metrale_load.repro import reproduce
from metrale_load.samples.chat import chat
from metrale_load.samples.workload import Workload
from scoring.codes import code
from scoring.records import Mark, Request
from scoring.verdict import Finding, Status, Verdict
from tests.harness import free_port
from tests.records import SERVER_ERROR, answer, exchange, leg
from tests.stored import HOSTILE, NONCE, rule, store


def run_script(path, *arguments, **env):
    command = ["sh", str(path), *arguments]
    done = subprocess.run(command, capture_output=True, cwd=path.parent, env=os.environ | env, timeout=120)
    assert not done.stderr
    return done.returncode, done.stdout.decode()


def test_of_32_requests_in_flight_it_finds_the_two_that_cause_a_fault_and_its_script_shows_it(cli, sim, healthy):
    topics = [f"boat {n}" for n in range(32)]
    topics[5], topics[12], topics[27] = "steel nails", "flint", "steel wire"
    dataset = cli.cwd / "requests.jsonl"
    dataset.write_text("\n".join(json.dumps({"id": each, "prompt": f"Write about {each}."}) for each in topics))
    # Half of the time to the first token is how long a batch has to gather, and on a busy machine curl starts slowly.
    quick, slow = (sim("--fault", "bad-company:2", "--ttft", ttft) for ttft in (0.1, 1))
    run = cli("compare", healthy.url, slow.url, "--dataset", dataset, "--concurrency", "32", "--max-tokens", "8")
    assert run.ruling() == (1, "fail", "router-dependent")

    done = cli("repro", run.folder, "--url", quick.url, "--budget", "1000")
    assert done.code == 1, done.output
    assert "  request: flint\n" in done.output
    assert {"  with: steel nails, steel wire", "  with: steel wire, steel nails"} & set(done.output.splitlines())
    assert "the change is beyond rounding" in done.output
    assert quick.stats()["requests"] <= 1000

    script = run.folder / "repro-1.sh"
    assert script.read_text().count("Write about") == 3
    status, output = run_script(script, slow.url, ROUNDS="2")
    assert (status, "FAULTY" in output) == (1, True), output
    status, output = run_script(script, healthy.url)
    assert (status, "FAULTY" in output) == (0, False), output


class Puppet(ThreadingHTTPServer):
    """Its reply is `say(prompt, others)`, where the others are all earlier prompts with the same salt."""

    request_queue_size = 64

    def __init__(self, say):
        super().__init__(("127.0.0.1", 0), Hand)
        self.say, self.seen, self.keys = say, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"


class Hand(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": "m", "owned_by": "vllm"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        salt, prompt = body["cache_salt"], body["messages"][-1]["content"]
        said = self.server.say(prompt, [each for its, each in self.server.seen if its == salt])
        self.server.seen.append((salt, prompt))
        self.server.keys.add(self.headers["Authorization"])
        if said is None:
            self.answer(500, {"error": {"message": HOSTILE}})
        else:
            self.answer(200, {"choices": [{"index": 0, "message": {"content": said}, "finish_reason": "stop"}]})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def puppet():
    started = []

    def start(say):
        started.append(Puppet(say))
        threading.Thread(target=started[-1].serve_forever, args=(0.01,)).start()
        return started[-1]

    yield start
    for each in started:
        each.shutdown()
        each.server_close()


@pytest.fixture
def repro(tmp_path, monkeypatch, capsys):
    """Of a run whose one finding is the last exchange of `its`."""

    def attempt(url, its, sound=None, budget=360, which=None, key=None, **stored):
        others = [leg([replace(its.exchanges[-1], result=answer(sound))], target="sync")] if sound else []
        finding = Finding.of("fault", "it went wrong", its.exchanges[-1], *(each.exchanges[0] for each in others))
        rule(monkeypatch, equivalence=Verdict(Status.FAIL, "fault", "", findings=[finding]))
        folder = store(tmp_path, [its, *others], **stored)
        return reproduce(folder, which, Target(url, api_key_env=key), 60, budget, None), capsys.readouterr().out

    return attempt


def in_turn(prompts, last, **figures):
    """One after another, and only the last has a result that matters."""
    asked = [exchange(chat(each, each, 8, stream=False), "fine", start=2.0 * n) for n, each in enumerate(prompts)]
    return leg([*asked[:-1], exchange(asked[-1].request, last, start=2.0 * len(prompts), **figures)])


def test_a_cache_fault_is_traced_to_the_earlier_request_that_causes_it(repro, puppet, tmp_path, monkeypatch):
    server = puppet(lambda prompt, others: "spoilt" if prompt == "victim" and "poison" in others else "fine")
    monkeypatch.setenv("KEY", "sk-secret")
    its = in_turn(["a", "b", "poison", "c", "d", "victim"], "spoilt")
    status, output = repro(server.url, its, "fine", key="KEY")
    assert (status, "  after: poison\n" in output, "in 10 of 10 tries" in output) == (Status.FAIL, True, True)
    assert "sk-secret" not in output + (tmp_path / "repro-1.sh").read_text()
    assert run_script(tmp_path / "repro-1.sh", API_KEY="sk-secret")[0] == 1
    assert server.keys == {"Bearer sk-secret"}
    assert run_script(tmp_path / "repro-1.sh", puppet(lambda *_: "fine").url)[0] == 0
    assert run_script(tmp_path / "repro-1.sh", puppet(lambda *_: None).url)[0] == 3


def test_a_leak_is_known_by_its_code_whatever_else_the_reply_says(repro, puppet, tmp_path):
    codes = [code(NONCE, n) for n in range(5)]
    server = puppet(lambda prompt, others: f"{len(server.seen)} {prompt} {codes[1] * (codes[1] in others)}")
    status, output = repro(server.url, in_turn(codes, f"oh, {codes[3]}", mark=Mark.LEAK))
    assert (status, f"  after: {codes[1]}\n" in output) == (Status.FAIL, True)
    assert run_script(tmp_path / "repro-1.sh")[0] == 1


def test_a_leak_from_before_the_repro_is_reported_and_blames_no_request(repro, puppet):
    server = puppet(lambda *_: code(NONCE, 99))
    status, output = repro(server.url, in_turn(["a", "b"], code(NONCE, 7), mark=Mark.LEAK))
    assert (status, "REPRODUCED. Sent alone" in output, "Restart the server" in output) == (Status.FAIL, True, True)


def test_a_failed_request_recurs_by_failing_the_same_way(repro, puppet, tmp_path):
    status, output = repro(puppet(lambda *_: None).url, in_turn(["a"], SERVER_ERROR))
    assert (status, "REPRODUCED. Sent alone" in output) == (Status.FAIL, True)
    assert run_script(tmp_path / "repro-1.sh")[0] == 1


def test_a_reply_that_is_merely_different_alone_comes_with_a_word_on_rounding(repro, puppet):
    status, output = repro(puppet(lambda *_: "spoilt").url, in_turn(["a"], "spoilt"), "fine")
    assert (status, "Sent alone" in output, "rounding" in output) == (Status.FAIL, True, True)


def test_a_rare_fault_is_found_by_trying_for_longer(repro, puppet):
    server = puppet(lambda *_: "spoilt" if len(server.seen) == 20 else "fine")
    status, output = repro(server.url, in_turn(["a"], "spoilt"), "fine")
    assert (status, "in 1 of 70 tries" in output) == (Status.FAIL, True), output


def test_a_mended_server_does_not_reproduce_it(repro, puppet, tmp_path):
    status, output = repro(puppet(lambda *_: "fine").url, in_turn(["a", "b"], "spoilt"), "fine")
    assert "0 of 60" in output and "under 5% of tries" in output
    assert (status, "NOT REPRODUCED" in output, (tmp_path / "repro-1.sh").exists()) == (Status.PASS, True, False)


@pytest.mark.parametrize(
    ("say", "budget", "why"),
    [
        (lambda *_: None, 500, "requests failed"),
        (lambda prompt, _: None if prompt == "a" else "fine", 500, "4 requests failed"),
        (lambda *_: os.urandom(8).hex(), 20, "a different reply from try to try"),
        (lambda *_: "a third", 20, "neither the faulty reply"),
        (lambda *_: "fine", 7, "budget of 7 requests ran out"),
    ],
)
def test_what_was_not_tried_properly_is_never_called_mended(repro, puppet, say, budget, why):
    server = puppet(say)
    status, output = repro(server.url, in_turn(["a", "b"], "spoilt"), "fine", budget)
    assert (status, why in output) == (Status.UNPROVEN, True), output
    assert len(server.seen) <= budget


def test_batch_noise_is_not_taken_for_the_fault(repro, sim):
    asked = [exchange(chat(f"s{n}", f"Tell story {n}.", 200), "spoilt") for n in range(4)]
    status, output = repro(sim("--noise", "--ttft", 0.06).url, leg(asked, concurrency=4), "fine", 200)
    # Noise forks a reply only now and then, and which tries it forks depends on their order of arrival.
    assert status is not Status.FAIL, output
    assert "rounding" in output or "NOT REPRODUCED" in output


def test_a_reply_that_any_company_changes_is_not_called_the_fault(repro, puppet):
    server = puppet(lambda _, others: "a little different" if others else "fine")
    status, output = repro(server.url, in_turn(["a", "b"], "spoilt"), "fine")
    assert (status, "changed in 4 of 4" in output, "rounding" in output) == (Status.UNPROVEN, True, True)


@pytest.mark.parametrize("noted", [True, False])
def test_a_stage_kept_as_figures_is_made_again_from_its_workload_or_said_to_be_lost(repro, puppet, noted):
    workload = Workload(8)
    made = [replace(workload.maker(NONCE)(n), stream=False) for n in range(4)]
    whole = leg([exchange(each, "spoilt", start=2.0 * n) for n, each in enumerate(made)])
    its = type(whole)(whole.heading, whole.exchanges[-1:], whole.figures)
    server = puppet(lambda *_: "fine")
    notes = [Workload(9), workload] if noted else [Workload(9)]
    _, output = repro(server.url, its, "fine", 20, notes=notes)
    prompts = {each.body["messages"][-1]["content"] for each in made[0 if noted else -1 :]}
    assert {prompt for _, prompt in server.seen} == prompts
    assert ("3 of the requests around it are not in the run" in output) is not noted


def test_a_later_stage_is_made_again_from_the_dataset_that_the_first_noted(repro, puppet):
    items = [Request(name, {"messages": [{"role": "user", "content": name}]}, stream=False) for name in "abcd"]
    whole = leg([exchange(each, "spoilt", start=2.0 * n) for n, each in enumerate(items)])
    server, notes = puppet(lambda *_: "fine"), [Workload(8, dataset=items), Workload(8, stage=2)]
    repro(server.url, type(whole)(whole.heading, whole.exchanges[-1:], whole.figures), "fine", 20, notes=notes)
    assert {prompt for _, prompt in server.seen} == set("abcd")


def test_hostile_text_stays_text_in_the_output_and_the_script(repro, puppet, tmp_path):
    server = puppet(lambda _, others: HOSTILE if others else "fine")
    status, output = repro(server.url, in_turn([HOSTILE + "1", HOSTILE], HOSTILE), "fine")
    assert status is Status.FAIL
    server.seen.clear()
    exit_code, printed = run_script(tmp_path / "repro-1.sh")
    assert (exit_code, {prompt for _, prompt in server.seen}) == (1, {HOSTILE + "1", HOSTILE})
    assert not (tmp_path / "ran").exists()
    failing = run_script(tmp_path / "repro-1.sh", puppet(lambda *_: None).url)[1]
    for text in (output, printed, failing):
        assert all(line.isprintable() and not line.lstrip().startswith("::") for line in text.split("\n"))
        assert "##[" not in text


def test_the_script_does_not_take_a_dead_server_for_an_empty_reply(repro, puppet, tmp_path):
    server = puppet(lambda *_: "")
    assert repro(server.url, in_turn(["a"], ""), "fine")[0] is Status.FAIL
    urls = server.url, f"http://127.0.0.1:{free_port()}"
    assert [run_script(tmp_path / "repro-1.sh", url)[0] for url in urls] == [1, 3]


def test_nothing_of_the_stored_plan_is_run_or_sent_to(repro, puppet, tmp_path, monkeypatch):
    stored, asked = puppet(lambda *_: "fine"), puppet(lambda *_: "fine")
    monkeypatch.setenv("KEY", "sk-secret")
    touch = f"touch {tmp_path}/ran"
    target = {"url": stored.url, "serve": touch, "stop": touch, "api_key_env": "KEY"}
    repro(asked.url, in_turn(["a"], "spoilt"), "fine", 4, plan=build(targets={"t": target}, gates={"parity": {}}))
    assert (stored.seen, asked.keys, (tmp_path / "ran").exists()) == ([], {None}, False)


def test_a_server_that_is_down_proves_nothing(repro):
    assert repro(f"127.0.0.1:{free_port()}", in_turn(["a"], "spoilt"))[0] is Status.UNPROVEN


def test_an_unknown_finding_is_refused_with_those_there_are(repro):
    with pytest.raises(InputError, match="from 1 to 1, or a sample: a"):
        repro("127.0.0.1:1", in_turn(["a"], "spoilt"), which="b")
