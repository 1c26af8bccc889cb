"""Turns the reads of one response body into a result, and notes when output arrived."""

from collections.abc import Callable

import msgspec

from metrale_load import codec
from metrale_load.client import wire
from metrale_load.client.assembly import Assembly, as_chat, explain
from metrale_load.client.runs import merged_run
from scoring.records import Cause, Failure, Request, Result

REPLY_LIMIT = 128 * 2**20
_QUOTED = 8192  # bytes: far more than a failure keeps, so that keys are redacted before it is cut
_WORTH_MERGING = 16
_IGNORED = (b":", b"event:", b"id:", b"retry:")

_decode_event = msgspec.json.Decoder(wire.Chat).decode
_decode_chat: Callable[[bytes], wire.Chat] = codec.decoder(wire.Chat)
_decode_response: Callable[[bytes], wire.Response] = codec.decoder(wire.Response)


class Reader:
    __slots__ = ("_assembly", "_cr", "_data", "_head", "_last", "_line", "_request", "outputs", "size")

    def __init__(self, request: Request) -> None:
        self.outputs: list[float] = []  # when each event with output arrived
        self.size = 0
        self._request = request
        self._assembly = Assembly()
        self._last = 0.0  # when the latest read arrived
        self._head = b""  # the body's start, in case it turns out to be an error page
        self._line: list[bytes] = []  # the unfinished line; all of a blocking reply
        self._data: list[bytes] = []  # the unfinished event
        self._cr = False

    def feed(self, reads: list[bytes], times: list[float]) -> bool:
        """Take pieces of the body, each with when it arrived. False once the reply is past its limit."""
        if not self.size:
            self._head = b"".join(reads)[:_QUOTED]
        self.size += sum(map(len, reads))
        if not self._request.stream:
            self._line += reads
        elif reads:
            self._last = times[-1]
            self._read_stream(reads, times)
        return self.size <= REPLY_LIMIT

    def complaint(self) -> str:
        """What the body of an HTTP error says."""
        try:
            error = _decode_chat(self._head).error
        except ValueError:
            error = None
        return explain(error) if error else self._head.decode(errors="replace").strip()

    def result(self, unfinished: str = "") -> Result:
        if self.size > REPLY_LIMIT:
            return Failure(Cause.OTHER, f"the reply is past the limit of {REPLY_LIMIT >> 20} MiB")
        if self._line or self._data:
            self._finish(b"".join(self._line), bool(unfinished))
        return self._assembly.result(unfinished)

    def _read_stream(self, reads: list[bytes], times: list[float]) -> None:
        if len(reads) >= _WORTH_MERGING and (merged := merged_run(reads)):
            run, event = merged
            self._read_each(reads[: run.start], times[: run.start])
            reads, times, length = reads[run.start :], times[run.start :], run.stop - run.start
            if not self._line and not self._data:
                self._assembly.add(event)
                self.outputs += times[:length]
                reads, times, self._cr = reads[length:], times[length:], False
        self._read_each(reads, times)

    def _read_each(self, reads: list[bytes], times: list[float]) -> None:
        add, output, line, data = self._assembly.add, self.outputs.append, self._line, self._data
        chat = self._request.api == "chat"
        for read, at in zip(reads, times):  # noqa: B905 (`strict` costs more than a short reply's events)
            # Nearly every read is one whole event.
            if chat and not line and not data and read[:7] == b"data: {" and read[-3:] == b"}\n\n":
                try:
                    event = _decode_event(read[6:])
                except (ValueError, RecursionError):
                    pass
                else:
                    self._cr = False
                    if add(event):
                        output(at)
                    continue
            if read.find(b"\n\n", 0, -1) >= 0:  # several events, as a proxy joins them
                *whole, rest = read.split(b"\n\n")
                apart = [each + b"\n\n" for each in whole] + [rest] * bool(rest)
                self._read_stream(apart, [at] * len(apart))
            elif line or data or read != b"data: [DONE]\n\n":
                self._split(read, at)

    def _split(self, read: bytes, at: float) -> None:
        if self._cr:
            read = read.removeprefix(b"\n")
        self._cr = read[-1:] == b"\r"
        *lines, rest = read.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if lines and self._line:
            lines[0] = b"".join([*self._line, lines[0]])
            self._line.clear()
        for line in lines:
            self._take(line, at)
        if rest:
            self._line.append(rest)

    def _take(self, line: bytes, at: float) -> None:
        if line[:5] == b"data:":
            self._data.append(line[5:])
        elif not line:
            payload = b"\n".join(self._data).strip()
            self._data.clear()
            if payload and payload != b"[DONE]" and self._add(payload):
                self.outputs.append(at)
        elif line[:3] == b"\xef\xbb\xbf":
            self._take(line[3:], at)
        elif not line.startswith(_IGNORED):
            self._assembly.fail(Cause.MALFORMED, f"not an event stream: {line[:_QUOTED].decode(errors='replace')}")

    def _add(self, payload: bytes, blame: Cause = Cause.MALFORMED) -> bool:
        try:
            chat = _decode_chat(payload) if self._request.api == "chat" else as_chat(_decode_response(payload))
        except ValueError as error:
            self._assembly.fail(blame, f"{error}: {payload[:_QUOTED].decode(errors='replace')}")
            return False
        return self._assembly.add(chat)

    def _finish(self, rest: bytes, hung_up: bool) -> None:
        """Read what stands after the last whole event."""
        if hung_up:
            return
        if not self._request.stream:
            self._add(rest)
            return
        if rest[:1] == b"{":
            self._add(rest)  # a bare error object is the server's error; anything else is malformed below
        if not b"data:".startswith(rest):
            self._take(rest, 0)
        payload = b"\n".join(self._data).strip()
        if not b"[DONE]".startswith(payload) and self._add(payload, Cause.TRUNCATED):
            self.outputs.append(self._last)
