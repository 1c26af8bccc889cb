"""What counts as a finding's recurrence."""

from collections.abc import Sequence
from enum import Enum

from metrale_load.repro.scene import Scene
from metrale_load.repro.sender import Try
from scoring.gates.equivalence.pairs import Pair
from scoring.gates.equivalence.tolerance import BASE, Weighing
from scoring.marks import foreign_codes, mark
from scoring.records import SUSPECT, Answer, Failure, Mark
from scoring.transcript import same


class Sign(Enum):
    FAILURE = "the request fails as it did in the run"
    LEAK = "the reply holds the code of another request of the same try"
    OLD_LEAK = "the reply holds the code of a request that the server had earlier"
    WRONG = "the reply is wrong or degenerate"
    DRIFT = "the reply's logprobs lie further from the reference's than rounding explains"
    RECORDED = "the reply is the faulty one that the run recorded"
    CHANGE = "the reply differs from the one that it gets alone"


class Examiner:
    def __init__(self, scene: Scene, alone: Sequence[Try]) -> None:
        self._scene = scene
        self._recorded = scene.faulty.answer
        self._sound = [each.answer for each in scene.twins if each.answer]
        self.alone = [each.result for each in alone if isinstance(each.result, Answer)]
        # The first try may differ from the rest for meeting a cold cache.
        self.steady = len(self.alone) > 2 and all(same(each, self.alone[-1]) for each in self.alone[1:])
        self.by_prompt_tokens = any(self._recorded and same(each, self._recorded) for each in self._sound)

    def signs(self) -> list[Sign]:
        """Those to look for, the most telling first. With none, this finding cannot be recognised."""
        faulty = self._scene.faulty
        if self._recorded is None:
            return [Sign.FAILURE]
        if faulty.figures.mark is Mark.LEAK:
            return [Sign.LEAK]
        if faulty.figures.mark in SUSPECT and not any(each.figures.mark in SUSPECT for each in self._scene.twins):
            return [Sign.WRONG]
        if self._drifts(self._recorded):
            return [Sign.DRIFT]
        told_apart = not any(map(self._is_recorded, self._sound))
        return [Sign.RECORDED] * told_apart + [Sign.CHANGE] * (told_apart and self.steady)

    def shows(self, sign: Sign, attempt: Try) -> bool:
        result, faulty = attempt.result, self._scene.faulty
        if isinstance(result, Failure):
            was = faulty.result
            return isinstance(was, Failure) and (result.cause, result.status) == (was.cause, was.status)
        match sign:
            case Sign.LEAK:
                bodies = [str(each.request.body) for each in attempt.arrangement.others]
                return any(code in body for code in self.foreign(result) for body in bodies)
            case Sign.OLD_LEAK:
                return bool(self.foreign(result))
            case Sign.WRONG:
                return mark(faulty.request, result, self._scene.nonce) in SUSPECT
            case Sign.DRIFT:
                return self._drifts(result)
            case Sign.RECORDED:
                return self._is_recorded(result)
            case Sign.CHANGE:
                return not any(same(result, each) for each in self.alone)
        return False

    def foreign(self, answer: Answer) -> list[str]:
        return list(foreign_codes(self._scene.faulty.request, answer, self._scene.nonce))

    @property
    def third_reply(self) -> bool:
        """Alone it never gets the reply that the run held to be right."""
        return bool(self._sound) and not any(same(ours, theirs) for ours in self.alone for theirs in self._sound)

    def _is_recorded(self, answer: Answer) -> bool:
        recorded = self._recorded
        if recorded is None or not same(answer, recorded):
            return False
        return not self.by_prompt_tokens or answer.prompt_tokens == recorded.prompt_tokens

    def _drifts(self, answer: Answer) -> bool:
        """Only where the run asked for logprobs."""
        return any(each.choices[0].tokens and self.beyond_rounding(each, [answer]) for each in self._sound[:1])

    def beyond_rounding(self, sound: Answer, answers: Sequence[Answer]) -> bool | None:
        """By the limits of `compare: tolerant`. None where the logprobs cannot tell."""
        exchange = self._scene.faulty
        weighing = Weighing([Pair(exchange, exchange, sound, each) for each in answers])
        return True if weighing.outliers(BASE) else None if weighing.blindness() else False
