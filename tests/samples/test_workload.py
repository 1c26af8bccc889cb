import pytest
from msgspec.structs import replace

from metrale_load import codec
from metrale_load.samples.chat import chat
from metrale_load.samples.workload import Workload
from scoring.gates.load.schedule import is_canary


def made(workload, count, nonce="nonce"):
    shipped = codec.decoder(Workload)(codec.encode(workload))
    return list(map(shipped.maker(nonce), range(count)))


def text(request):
    return " ".join(message["content"] for message in request.body["messages"])


@pytest.mark.parametrize("length", [32, 8000])
def test_prompts_and_codes_differ_from_the_start_across_stages_and_runs(length):
    workload = Workload(8, stages=2, prompt_tokens=(length,), canaries=0.25)
    sent = [each for nonce in "ab" for stage in (1, 2) for each in made(replace(workload, stage=stage), 100, nonce)]
    assert len({text(each)[:8] for each in sent}) == 400
    assert len({each.expect.contains[:20] for each in sent if each.expect}) == 100


def test_trials_are_long_canaries_whose_codes_no_stage_has():
    workload = Workload(8, canaries=1)
    trials = {each.expect.contains for each in workload.trials("nonce", 6)}
    assert len(trials) == 6
    assert min(map(len, trials)) > 200
    assert not trials & {each.expect.contains for each in made(workload, 50)}


def test_a_shared_prefix_is_shared_within_a_run_and_by_its_long_canaries():
    workload = Workload(8, stages=2, shared_prefix=200, canaries=0.5)
    one, other = (made(replace(workload, stage=stage), 4)[1:] for stage in (1, 2))
    assert one[1].expect
    assert len({text(each)[:800] for each in one + other}) == 1
    assert len({text(each) for each in one + other}) == 6
    assert text(made(workload, 2, "another run")[1])[:8] != text(one[0])[:8]


def test_lengths_are_taken_in_turn_whatever_the_canaries_displace():
    sent = made(Workload(8, prompt_tokens=(100, 1000, 10_000), canaries=1 / 3), 9)
    words = [len(text(each).split()) for each in sent if not each.expect]
    assert words == pytest.approx([80, 890, 8990] * 2, abs=10)


@pytest.mark.parametrize("share", [0, 0.05, 0.3, 1])
def test_canaries_have_their_share_and_stand_where_the_judge_looks_for_them(share):
    found = [each.expect is not None for each in made(Workload(8, canaries=share), 200)]
    assert sum(found) == 200 * share
    assert found == [is_canary(position, share) for position in range(200)]


def test_canaries_keep_no_item_of_a_dataset_from_being_sent():
    items = [chat(name, name, 8) for name in "abcd"]
    assert [each for each in made(Workload(8, dataset=items, canaries=0.25), 16) if not each.expect] == items * 3
