import pytest

from metrale_load.plan import build
from scoring import preflight
from scoring.gates import GATES
from scoring.gates.equivalence import Config, Planned
from scoring.history import Ending
from scoring.score import score
from scoring.verdict import Status, named, worst
from tests.records import SERVER_ERROR, answer, exchange, history, leg


@pytest.mark.parametrize("result", ["4", "The answer is 4.", "2 + 2 = 4", "答案是4。", answer(reasoning="so 4")])
def test_the_preflight_holds_on_a_lone_four(result):
    assert preflight.objection("t", exchange("p", result)) is None


@pytest.mark.parametrize("text", ["42", "status 404", "4ever", "x_4", "", "five"])
def test_the_preflight_fails_on_anything_else(text):
    assert preflight.objection("t", exchange("p", text)).status is Status.FAIL


@pytest.mark.parametrize("result", [SERVER_ERROR, answer(reasoning="Let me see", finish="length")])
def test_a_preflight_with_no_answer_proves_nothing(result):
    assert preflight.objection("t", exchange("p", result)).status is Status.UNPROVEN


def cell(*other, **more):
    """One cell of six samples, whose async replies are these or else the same."""
    texts = [f"reply {n}" for n in range(6)]
    roles = {"sync": texts, "control": texts, "async": other or texts}
    legs = [
        leg([exchange(f"s{n}", each) for n, each in enumerate(got)], role, "default") for role, got in roles.items()
    ]
    return score("equivalence", Config(), history(Planned(6, [1]), *legs, **more))


@pytest.mark.parametrize("ending", [None, Ending("interrupted", "Stopped."), Ending("no-workers", "Lost.")])
def test_a_gate_that_did_not_end_never_passes_and_keeps_its_fault(ending):
    assert cell().status is Status.PASS
    assert cell(ending=ending).status is Status.UNPROVEN
    assert cell(*"abcdef", ending=ending).status is Status.FAIL


@pytest.mark.parametrize("gate", GATES)
def test_no_gate_passes_on_an_empty_history(gate):
    keys = {"load": {"stages": [{"concurrency": 1, "requests": 1}]}, "matrix": {"targets": "t"}}.get(gate, {})
    config = build(targets={"t": {"url": "localhost"}}, gates={gate: keys}).gates[gate]
    assert score(gate, config, history()).status is Status.UNPROVEN


def test_a_run_passes_only_when_some_gate_did_and_none_objects():
    assert worst([Status.PASS, Status.SKIPPED]) is Status.PASS
    assert worst([Status.SKIPPED]) is worst([]) is worst([Status.PASS, Status.UNPROVEN]) is Status.UNPROVEN
    assert worst([Status.UNPROVEN, Status.FAIL]) is Status.FAIL


def test_a_sentence_names_eight_samples_then_counts():
    assert named("abcdefghij") == "a, b, c, d, e, f, g, h and 2 more"
