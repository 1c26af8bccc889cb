"""What can be said of one reply on its own. Workers, live metrics and judges all ask here."""

from scoring.records import Answer, Mark, Request


def mark(request: Request, answer: Answer, nonce: str) -> Mark:
    return Mark.UNCHECKED
