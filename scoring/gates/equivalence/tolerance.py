"""Tells rounding from faults. docs/tolerant.md gives the measurements behind the limits."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from math import sqrt
from statistics import fmean, median

from scoring.gates.equivalence.drift import Drift, measure, steering
from scoring.gates.equivalence.pairs import Pair
from scoring.history import Envelope
from scoring.transcript import difference


@dataclass(frozen=True)
class Noise:
    """In nats."""

    mean: float  # drift, over the samples
    worst: float  # drift of one sample
    gap: float  # at one fork


BASE = Noise(mean=0.2, worst=0.4, gap=1.0)
CAP = Noise(mean=0.3, worst=0.7, gap=1.5)
_WIDENING = 2.0  # times the control's own noise
_MOST_HIDDEN = 0.25
_BARE = Envelope()


class Weighing:
    """One leg's drift from the sync leg."""

    def __init__(self, pairs: Sequence[Pair], envelope: Envelope = _BARE) -> None:
        steered = [steering(pair.expected) for pair in pairs]
        throughout = sum(map(bool, steered)) * 4 > len(pairs)
        usual = median(steered or [0])
        self._reaches = [max(its, usual) for its in steered]
        self.drifts = [
            (pair, measure(pair.expected, pair.got, bool(its) or throughout, _has_stops(pair, envelope)))
            for pair, its in zip(pairs, steered, strict=True)
        ]
        means = [drift.mean for _, drift in self.drifts if drift.steps]
        gaps = [drift.gap for _, drift in self.drifts]
        self._weighed = len(means)
        self.noise = Noise(fmean(means or [0]), max(means, default=0), max(gaps, default=0))
        self.compared = sum(len(drift.steps) for _, drift in self.drifts)
        self.tokens = sum(_length(pair) for pair in pairs)
        self.hidden = sum(drift.hidden for _, drift in self.drifts)

    def limits(self) -> Noise:
        """What this leg, as the control, allows another."""
        rows = zip(astuple(BASE), astuple(self.noise), astuple(CAP), strict=True)
        return Noise(*(min(cap, max(base, _WIDENING * seen)) for base, seen, cap in rows))

    def outliers(self, limits: Noise) -> list[tuple[Pair, str]]:
        return [(pair, why) for pair, drift in self.drifts if (why := _excess(pair, drift, limits))]

    def mean_limit(self, limits: Noise) -> float:
        """The mean of a few samples may stray almost as far as one."""
        return max(limits.mean, limits.worst / sqrt(self._weighed or 1))

    def exceeds(self, limits: Noise) -> bool:
        return self.noise.mean > self.mean_limit(limits) or bool(self.outliers(limits))

    def oversteered(self, limits: Noise) -> list[Pair]:
        """These fork further from a tie than the reference was steered. A sampler's fault looks so too."""
        reached = zip(self.drifts, self._reaches, strict=True)
        return [pair for (pair, drift), reach in reached if drift.lead > reach + limits.gap]

    def blindness(self) -> str:
        """Why these logprobs can prove nothing, if that is so."""
        if not self.compared:
            return "the replies carry no top_logprobs"
        if blind := sum(drift.blind for _, drift in self.drifts):
            return f"{blind} of the differing replies carry no top_logprobs"
        for side in ([pair.expected for pair, _ in self.drifts], [pair.got for pair, _ in self.drifts]):
            tokens = [token for answer in side for choice in answer.choices for token in choice.tokens]
            if len(tokens) > 1 and len({tuple(value for _, value in token.top) for token in tokens}) == 1:
                return "a server reports the same logprobs for every token"
        if self.hidden > max(1, _MOST_HIDDEN * len(self.drifts)):
            return f"{self.hidden} replies fork at tokens whose logprobs the server leaves out"
        return ""


def _has_stops(pair: Pair, envelope: Envelope) -> bool:
    return any(value for key, value in envelope.wrap(pair.other.request).items() if key.startswith("stop"))


def _length(pair: Pair) -> int:
    return max(pair.expected.completion_tokens or 0, sum(len(each.tokens) for each in pair.expected.choices))


def _excess(pair: Pair, drift: Drift, limits: Noise) -> str:
    if drift.unexplained:
        return f"no near-tie accounts for the difference: {difference(pair.expected, pair.got)}"
    if drift.gap > limits.gap:
        return f"a fork gap of {drift.gap:.2f} (limit {limits.gap:.2f}): {difference(pair.expected, pair.got)}"
    if drift.mean > limits.worst:
        return f"a drift of {drift.mean:.2f} (limit {limits.worst:.2f}) over {len(drift.steps)} tokens"
    return ""
