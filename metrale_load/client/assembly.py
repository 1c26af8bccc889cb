"""Builds an Answer from the pieces that a server sends."""

from operator import attrgetter

from metrale_load import codec
from metrale_load.client import wire
from scoring.records import Answer, Cause, Choice, Failure, Result, Token, ToolCall

_ABORTED = {"abort", "server_interrupted", "error"}
_pair = attrgetter("token", "logprob")


class Draft:
    """One choice, so far."""

    __slots__ = ("calls", "finish", "reasoning", "text", "tokens")

    def __init__(self) -> None:
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.calls: list[tuple[wire.Call, list[str], list[str]]] = []  # opening piece, name, arguments
        self.tokens: list[Token] = []
        self.finish = ""

    def add_call(self, piece: wire.Call, whole: bool) -> bool:
        known = None if whole else next((call for call in reversed(self.calls) if _continues(call[0], piece)), None)
        if known is None:
            self.calls.append(known := (piece, [], []))
        _, name, arguments = known
        function = piece.function or wire.Function()
        if function.name and name != [function.name]:  # some servers repeat the name in every piece
            name.append(function.name)
        arguments.append(function.arguments or "")
        return bool(function.name or function.arguments)

    def choice(self) -> Choice:
        calls = [ToolCall(_join(name), _join(arguments)) for _, name, arguments in self.calls] if self.calls else ()
        return Choice(_join(self.text), _join(self.reasoning), tuple(calls), self.finish, tuple(self.tokens))


def _continues(opening: wire.Call, piece: wire.Call) -> bool:
    """A new id is a new call, whatever its index."""
    if piece.id and opening.id and piece.id != opening.id:
        return False
    return piece.index is None or opening.index is None or piece.index == opening.index


def _join(pieces: list[str]) -> str:
    text = "".join(pieces)
    if text.isascii():
        return text
    # The halves of an escaped surrogate pair may have come in two events.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


class Assembly:
    __slots__ = ("drafts", "failure", "usage")

    def __init__(self) -> None:
        self.drafts = {0: Draft()}
        self.usage: wire.Usage | None = None
        self.failure: Failure | None = None

    def fail(self, cause: Cause, detail: str) -> None:
        self.failure = self.failure or Failure(cause, detail)

    def add(self, chat: wire.Chat) -> bool:
        """Take one event or a whole blocking reply, and say whether it held output."""
        if chat.error:
            self.fail(Cause.SERVER_ERROR, explain(chat.error))
        if chat.usage is not None:
            self.usage = _merged(self.usage, chat.usage) if self.usage else chat.usage
        output = False
        for part in chat.choices or ():
            draft = self.drafts.get(part.index or 0) or self.drafts.setdefault(part.index or 0, Draft())
            if message := part.delta or part.message:
                if message.content:
                    draft.text.append(message.content)
                    output = True
                if thought := message.reasoning or message.reasoning_content:
                    draft.reasoning.append(thought)
                    output = True
                for piece in message.tool_calls or ():
                    output |= draft.add_call(piece, whole=part.delta is None)
            if part.finish_reason:
                draft.finish = part.finish_reason
                if draft.finish in _ABORTED:
                    self.fail(Cause.SERVER_ERROR, f"finish reason {draft.finish}")
            if part.logprobs:
                for entry in part.logprobs.content or ():
                    draft.tokens.append(Token(entry.token, entry.logprob, [*map(_pair, entry.top_logprobs or ())]))
        return output

    def result(self, unfinished: str = "") -> Result:
        """`unfinished` stands in for a missing finish reason; without it, such a reply is truncated."""
        if self.failure:
            return self.failure
        choices = []
        for _, draft in sorted(self.drafts.items()):
            draft.finish = draft.finish or unfinished
            if not draft.finish:
                return Failure(Cause.TRUNCATED, "the reply ended with no finish reason")
            choices.append(draft.choice())
        usage = self.usage or wire.Usage()
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        return Answer(tuple(choices), usage.prompt_tokens, usage.completion_tokens, cached)


def _merged(old: wire.Usage, new: wire.Usage) -> wire.Usage:
    """The latest of each count that was reported."""
    return wire.Usage(
        old.prompt_tokens if new.prompt_tokens is None else new.prompt_tokens,
        old.completion_tokens if new.completion_tokens is None else new.completion_tokens,
        new.prompt_tokens_details or old.prompt_tokens_details,
    )


def as_chat(response: wire.Response) -> wire.Chat:
    """A Responses API reply, in chat's shape."""
    response = response.response or response

    def text_of(kind: str) -> str:
        items = [item for item in response.output or () if item.type == kind]
        return "".join(part.text for item in items for part in item.content or item.summary or ())

    finish = {"completed": "stop", "incomplete": "length", "failed": "error"}.get(response.status or "")
    part = wire.Part(message=wire.Message(text_of("message"), text_of("reasoning")), finish_reason=finish)
    counts = response.usage or wire.ResponseUsage()
    usage = wire.Usage(counts.input_tokens, counts.output_tokens, counts.input_tokens_details)
    return wire.Chat([part] if finish else [], usage, response.error)


def explain(error: object) -> str:
    """The message in a server's error object."""
    message = error.get("message", error) if isinstance(error, dict) else error
    return message if isinstance(message, str) else codec.encode(message).decode()
