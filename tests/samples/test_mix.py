from collections import Counter

from metrale_load.samples.mix import Mix
from scoring.codes import codes_in
from scoring.gates.isolation import Kind
from scoring.marks import checkable
from scoring.records import Figures

TIMINGS = [Figures(0, duration=2.0, ttft=1.0)]


def lead(request):
    return request.body["messages"][-1]["content"].rpartition("Repeat")[0].strip()


def test_every_request_has_a_code_of_its_own_unless_it_is_sent_again():
    batch = Mix("run", 0, None).batch(400, (0, 1), TIMINGS)
    codes = [tuple(codes_in(str(each.body), "run")) for each in batch if not each.id.endswith("-again")]
    assert {len(each) for each in codes} == {1}
    assert len(set(codes)) == len(codes)
    assert len({each.id for each in batch}) == 400


def test_the_mix_has_every_kind_and_is_mostly_checkable():
    batch = Mix("run", 0, None).batch(420, (0, 1), TIMINGS)
    assert set(Counter(each.about for each in batch)) == set(Kind) - {Kind.FIRST_TURN, Kind.RETURN}
    assert sum(checkable(each) and each.about not in (Kind.CUT, Kind.HUNG_UP) for each in batch) >= 0.85 * 420
    assert all(0.5 <= each.hang_up <= 2 for each in batch if each.about is Kind.HUNG_UP)


def test_the_shared_lead_takes_every_length_and_fits_a_small_context():
    leads = [lead(each) for each in Mix("run", 0, None).batch(450, (0, 1), []) if each.about is not Kind.TOOL]
    assert {len(each.split()) for each in leads} == set(range(141))
    assert all(leads[-1].startswith(each) for each in leads)
    assert not any(map(lead, Mix("run", 0, 256).batch(100, (0, 1), [])))
