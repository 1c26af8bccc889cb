"""What can be said of one reply on its own. Workers, live metrics and judges all ask here."""

from scoring.codes import codes_in
from scoring.expect import meets
from scoring.records import HUNG_UP, Answer, Expect, Mark, Request
from scoring.transcript import written

_FLOOD = 24  # characters
_RULES = frozenset("-=_*#.~─━═")  # healthy text has long runs of these, and of digits and spaces
_LOOP = 64  # the fewest characters, and
_TURNS = 4  # the fewest repeats, that make a loop
_AMPLE = 48  # tokens: with this budget even a talkative model gets to a canary's code
_PREAMBLE = 60  # characters that such a model may put before its answer


def mark(request: Request, answer: Answer, nonce: str) -> Mark:
    """The first that applies:

    - LEAK: any channel holds a code of this run that the request did not.
    - DEGENERATE: it ends in a flood of one character, such as `!!!!`.
    - UNCHECKED: it has no known answer, was not asked at temperature 0, or was hung up.
    - DEGENERATE: it ran out of budget in a loop or, being a canary, on something else than its answer.
    - RIGHT: it meets its `expect`.
    - UNCHECKED: its own budget cut it.
    - WRONG.

    A small model loops on an open prompt when all is well, so a loop counts only where the answer is known. Even then
    a mark accuses no server: a weak model earns WRONG and DEGENERATE too. `scoring.canary` tells the two apart.
    """
    choices = answer.choices
    text = choices[0].written if len(choices) == 1 else written(answer)
    codes = codes_in(text, nonce)
    if codes and _foreign(codes, request):
        return Mark.LEAK
    if _flooded(text):
        return Mark.DEGENERATE
    if (expect := request.expect) is None or not checkable(request) or answer.finish == HUNG_UP:
        return Mark.UNCHECKED
    cut = any(choice.finish == "length" for choice in choices)
    if cut and _loops(text):
        return Mark.DEGENERATE
    if meets(answer, expect):
        return Mark.RIGHT
    if not cut or _cut_early(request, answer):
        return Mark.WRONG
    return Mark.DEGENERATE if _ran_away(request, answer, expect, nonce) else Mark.UNCHECKED


def checkable(request: Request) -> bool:
    """It has a known answer, and no dice decide whether the model gives it."""
    return request.expect is not None and request.body.get("temperature") == 0


def foreign_codes(request: Request, answer: Answer, nonce: str) -> dict[str, int]:
    """The codes of other requests that this reply holds, each with its number."""
    return _foreign(codes_in(written(answer), nonce), request)


def _foreign(codes: dict[str, int], request: Request) -> dict[str, int]:
    expected = (request.expect and request.expect.contains) or ""
    return {code: number for code, number in codes.items() if code not in expected and code not in str(request.body)}


def _flooded(text: str) -> bool:
    last = text[-1:]
    return bool(last) and text.endswith(last * _FLOOD) and not (last.isspace() or last.isdigit() or last in _RULES)


def _loops(text: str) -> bool:
    tail = text[-_LOOP // _TURNS :]
    if (before := text.rfind(tail, 0, -1)) < 0:
        return False
    period = len(text) - len(tail) - before
    span = max(_LOOP, _TURNS * period)
    return len(text) >= span and text[-span:-period] == text[period - span :]


def _budget(request: Request) -> int:
    budget = request.body.get("max_tokens") or request.body.get("max_completion_tokens")
    return budget if isinstance(budget, int) else 0


def _cut_early(request: Request, answer: Answer) -> bool:
    """Some other budget than its own ended it. Servers count a token or two differently, and some not reasoning."""
    spent = answer.completion_tokens
    return spent is not None and spent < 0.75 * _budget(request) and not answer.choices[0].reasoning


def _ran_away(request: Request, answer: Answer, expect: Expect, nonce: str) -> bool:
    """A canary has only to copy its text. This one wrote far more than that, or never even came to its code."""
    wanted = expect.contains or ""
    if not (own := codes_in(wanted, nonce)):
        return False
    never_began = not answer.choices[0].reasoning and not any(each in written(answer) for each in own)
    return len(answer.text) > 1.5 * len(wanted) + _PREAMBLE or (never_began and _budget(request) >= _AMPLE)
