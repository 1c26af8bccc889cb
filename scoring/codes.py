"""The codes that canaries carry: 15 capital consonants, made from a run's nonce and a number.

A code holds its number and a keyed hash of it, so any text can be searched for a run's codes without a table. Of the
20**15 strings, 2**32 are codes. Whatever else a model writes (a miscopy, an invention, another run's code) is therefore
taken for one once in 7.6 billion times: a million miscopied replies give a false leak in one soak of 7,600.
"""

import re
from hashlib import blake2b
from itertools import product

LENGTH = 15
NUMBERS = 2**32
"""A code's number is below this."""

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # with no vowels a code is never a word, and small models copy it best
_CHECKS: int = len(_LETTERS) ** LENGTH // NUMBERS
_TRIPLES = ["".join(letters) for letters in product(_LETTERS, repeat=3)]
_PLACES = [len(_TRIPLES) ** power for power in reversed(range(LENGTH // 3))]
_DIGITS = str.maketrans(_LETTERS, "0123456789abcdefghij")
_SIEVE = bytes(chr(byte) in _LETTERS for byte in range(256))
_SIEVED_CODE = b"\1" * LENGTH
_CANDIDATE = re.compile(f"(?=([{_LETTERS}]{{{LENGTH}}}))")


def code(nonce: str, number: int) -> str:
    """The code of this number in this run. Codes of neighbouring numbers share nothing."""
    if not 0 <= number < NUMBERS:
        raise ValueError(f"no code has the number {number}")
    check = _check(nonce, number)
    value = check * NUMBERS + (number + check) % NUMBERS
    return "".join([_TRIPLES[value // place % len(_TRIPLES)] for place in _PLACES])


def codes_in(text: str, nonce: str) -> dict[str, int]:
    """This run's codes in the text, each with its number. Text without one costs about two nanoseconds a character."""
    sieved = text.encode("ascii", "replace").translate(_SIEVE)
    if (start := sieved.find(_SIEVED_CODE)) < 0:
        return {}
    found = {}
    for candidate in dict.fromkeys(_CANDIDATE.findall(text, start, sieved.rfind(_SIEVED_CODE) + LENGTH)):
        check, masked = divmod(int(candidate.translate(_DIGITS), len(_LETTERS)), NUMBERS)
        if _check(nonce, number := (masked - check) % NUMBERS) == check:
            found[candidate] = number
    return found


def _check(nonce: str, number: int) -> int:
    return int.from_bytes(blake2b(f"{nonce}/{number}".encode(), digest_size=8).digest()) % _CHECKS
