"""The parts of a load in which suspects are counted, so that hours of right replies do not excuse a bad minute."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from scoring.gates.load.schedule import canaries_before, is_canary, is_flood
from scoring.gates.load.stage import Measured
from scoring.gates.load.totals import Totals
from scoring.gates.load.wording import moment
from scoring.records import SUSPECT, Exchange
from scoring.suspects import Part

_CANARIES, _ORDINARY = 200, 1000  # in one stretch


def suspects_in(stage: Measured) -> list[Exchange]:
    return [each for each in stage.leg.exchanges if each.figures.mark in SUSPECT]


def known_answers(suspects: Sequence[Exchange], totals: Totals, share: float, where: str = "") -> Part:
    own = [each for each in suspects if not is_flood(each.figures, share)]
    return Part(own, totals.wrong - totals.floods, totals.checked - totals.floods, f"checked replies{where}")


def parts_of(stages: Sequence[Measured], share: float) -> Iterator[Part]:
    figures = [stage.figures for stage in stages]
    stretches = sum(ceil(len(each.canaries) / _CANARIES) + ceil(len(each.ordinary) / _ORDINARY) for each in figures)
    for stage in stages:
        suspects, totals, where = suspects_in(stage), stage.figures, f" in stage {stage.number}"
        yield known_answers(suspects, totals, share, where)
        # Any reply can be a flood, so floods are a share of all of them and not of the few with a known answer.
        floods = [each for each in suspects if is_flood(each.figures, share)]
        yield Part(floods, totals.floods, len(totals.ordinary), f"ordinary replies{where}")
        by_stretch = defaultdict(list)
        for each in suspects:
            if is_canary(position := each.figures.position, share):
                by_stretch["canaries", _CANARIES, canaries_before(position, share) // _CANARIES].append(each)
            else:
                by_stretch["replies", _ORDINARY, position // _ORDINARY].append(each)
        for (what, size, _), own in by_stretch.items():
            yield Part(own, len(own), size, f"{what}{where} around {moment(own[0].figures.start)}", max(stretches, 2))
