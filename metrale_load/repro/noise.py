"""Most healthy servers round differently in a batch or on a cache hit. Is that all that changed a reply?"""

from msgspec.structs import replace

from metrale_load.repro.scene import Arrangement, Call, Scene
from metrale_load.repro.sender import Sender
from metrale_load.repro.signs import Examiner, Sign
from metrale_load.samples.chat import chat
from scoring.gates.equivalence.drift import TOP_LOGPROBS
from scoring.records import Answer
from scoring.transcript import same

_TRIES = 4
_USUAL = 0.7  # noise that came this often would hardly miss every try in other company


def weigh_noise(
    scene: Scene, sender: Sender, examiner: Examiner, culprits: Arrangement, rate: float
) -> tuple[bool, list[str]]:
    """Whether it may be, and the grounds."""
    tries = [sender.attempt(_stand_ins(scene, culprits)) for _ in range(_TRIES)]
    answered = sum(isinstance(each.result, Answer) for each in tries)
    changed = sum(examiner.shows(Sign.CHANGE, each) for each in tries)
    company = "With others in their place" if culprits.beside else "Sent after itself instead"
    told = f"{company}, its reply changed in {changed} of {answered} tries."
    if (beyond := _by_logprobs(sender, examiner, culprits)) is not None:
        return not beyond, [told, f"By its logprobs, the change is {'beyond' if beyond else 'within'} rounding."]
    noisy = changed > 0 or answered < _TRIES or rate < _USUAL
    return noisy, [told, "No logprobs showed the change, so rounding is not ruled out."]


def _stand_ins(scene: Scene, culprits: Arrangement) -> Arrangement:
    """The company that shrinking let go or, where there was too little, plain requests."""
    if not culprits.beside:  # what a warm cache does by itself
        return Arrangement((scene.subject,))
    count = len(culprits.beside)
    spare = [each for each in scene.arrangements()[1].beside if each not in culprits.beside]
    plain = [Call(chat(f"stand-in {n}", f"Tell a story about {n + 2} ships.", 64)) for n in range(count - len(spare))]
    return Arrangement((), (*spare, *plain))


def _by_logprobs(sender: Sender, examiner: Examiner, culprits: Arrangement) -> bool | None:
    request = sender.subject.request
    body = request.body | {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
    asking = Call(replace(request, body=body), sender.subject.start)
    alone = sender.attempt(Arrangement(), subject=asking).result
    if not (isinstance(alone, Answer) and alone.choices[0].tokens):
        return None
    results = [sender.attempt(culprits, subject=asking).result for _ in range(_TRIES)]
    changed = [each for each in results if isinstance(each, Answer) and not same(each, alone)]
    return examiner.beyond_rounding(alone, changed) if changed else None
