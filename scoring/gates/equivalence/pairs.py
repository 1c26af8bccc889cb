"""One leg against the sync leg, sample by sample."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from scoring.records import Answer, Exchange
from scoring.transcript import same


@dataclass(frozen=True)
class Pair:
    """Two answers to one request."""

    reference: Exchange
    other: Exchange
    expected: Answer
    got: Answer

    @property
    def id(self) -> str:
        return self.other.request.id


@dataclass
class Comparison:
    pairs: list[Pair] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, ids: Iterable[str], references: Iterable[Exchange], others: Iterable[Exchange]) -> "Comparison":
        ours, theirs = ({each.request.id: each for each in leg} for leg in (references, others))
        comparison = cls()
        for name in ids:
            reference, other = ours.get(name), theirs.get(name)
            if reference and reference.answer and other and other.answer:
                comparison.pairs.append(Pair(reference, other, reference.answer, other.answer))
            else:
                comparison.unmeasured.append(name)
        return comparison

    @property
    def diverged(self) -> list[Pair]:
        return [pair for pair in self.pairs if not same(pair.expected, pair.got)]
