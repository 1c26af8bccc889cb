"""The errors that end in a message rather than a traceback."""

from metrale_load.text import one_line


class InputError(Exception):
    """Bad arguments, plan or input file. Exit code 2."""

    PREFIX = "metrale-load: "

    @property
    def line(self) -> str:
        return self.PREFIX + one_line(str(self))


class Halt(Exception):
    """The run cannot go on. What it recorded is still scored."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Unavailable(Halt):
    """A target did not come up, or cannot be reached."""

    def __init__(self, reason: str) -> None:
        super().__init__("preflight", reason)


def root_cause(error: BaseException) -> str:
    """What the innermost error says: `requests` wraps "Connection refused" in three others."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error)
