"""Fluent filler. It names no colour, shape or number, so it never answers a question by luck."""

from random import Random


def _words(text: str) -> tuple[str, ...]:
    return tuple(f" {word}" for word in text.split())


_OPENERS = _words("The A One Each Every Some That This Another Our Their Her His My Your No")
_ARTICLES = tuple(word.lower() for word in _OPENERS)
_ADJECTIVES = _words(
    "quiet patient distant careful narrow sturdy gentle curious weary modest clever humble restless steady "
    "cheerful solemn nimble tidy famous lonely thrifty bold watchful polite hopeful rustic tireless shy"
)
_PEOPLE = _words(
    "miller sailor weaver gardener teacher pilot baker farmer painter traveller keeper mason scholar courier "
    "shepherd potter ranger tailor merchant fiddler surveyor carpenter printer brewer clerk drover glazier"
)
_VERBS = _words(
    "waits wanders lingers works rests listens pauses sings reads sketches hurries strolls whistles camps "
    "writes dozes searches trades climbs shelters dreams studies paces hums rambles settles dawdles"
)
_PREPOSITIONS = _words("near beside behind beyond under above past inside outside around within below by along at")
_PLACES = _words(
    "harbour meadow bridge orchard market library valley tower garden station forest cottage river quarry "
    "lighthouse workshop courtyard hillside granary chapel canal windmill pasture terrace cellar marsh jetty"
)
_STOPS = (".", ";", ",", "!", "?", ":")

# Each position of a sentence, with the tokens that fit there.
SENTENCE = (_OPENERS, _ADJECTIVES, _PEOPLE, _VERBS, _PREPOSITIONS, _ARTICLES, _ADJECTIVES, _PLACES, _STOPS)


def pick(position: int, dice: Random) -> tuple[tuple[str, ...], int]:
    """The tokens that fit this position, and the index of the likeliest."""
    fitting = SENTENCE[position % len(SENTENCE)]
    return fitting, 0 if fitting is _STOPS else int(dice.random() * len(fitting))


def prose(seed: str, tokens: int) -> str:
    dice = Random(seed)
    picks = (pick(position, dice) for position in range(tokens))
    return "".join(fitting[best] for fitting, best in picks).lstrip()
