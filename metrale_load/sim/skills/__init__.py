"""All that the model can do. A new skill is a function and a line in its module's SKILLS."""

from ..answer import Answer
from ..prose import SENTENCE, prose
from ..request import Request
from . import canary, facts, probes, structured, text, vision

# The first to answer wins, so the particular stand before the general.
SKILLS = (*vision.SKILLS, *facts.SKILLS, *canary.SKILLS, *probes.SKILLS, *structured.SKILLS, *text.SKILLS)


def draft(request: Request) -> Answer:
    answer = next(filter(None, (skill(request) for skill in SKILLS)), None) or text.filler(request)
    if request.thinking and not answer.reasoning:
        answer.reasoning = "Let me think. " + prose(f"{request.digest}/thinking", 2 * len(SENTENCE))
    return answer
