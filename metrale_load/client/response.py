"""The HTTP framing of the responses on one connection."""

from typing import Any

from httptools import HttpResponseParser

_HEAD_LIMIT = 2**20
_LENIENCIES = ("headers", "chunked_length", "optional_cr_before_lf", "spaces_after_chunk_size")


class Response:
    """One response after another. httptools calls whatever is named `on_...`."""

    def __init__(self) -> None:
        self._headers: dict[bytes, bytes] = {}
        self._pieces: list[bytes] = []
        self._times: list[float] = []
        self.on_header, self.on_body = self._headers.__setitem__, self._pieces.append  # these run no Python
        self._parser: Any = HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(**{f"lenient_{each}": True for each in _LENIENCIES})
        self.expect()

    def expect(self) -> None:
        """Await the next one."""
        self.status = self._head_size = 0
        self.whole = self.keep_alive = False
        self._headers.clear()

    def feed(self, reads: list[Any]) -> int:
        """Take each read's bytes and then its time. Returns how many pieces of the body are held."""
        parse, pieces, times = self._parser.feed_data, self._pieces, self._times
        for data, at in zip(each := iter(reads), each):  # noqa: B905
            try:
                parse(data)
            finally:
                times += [at] * (len(pieces) - len(times))
        if not self.status:
            self._head_size += len(data)
            if self._head_size > _HEAD_LIMIT:
                raise ConnectionError("the reply's headers do not end")
        return len(pieces)

    def take(self) -> tuple[list[bytes], list[float]]:
        """The pieces that are held, and when each arrived."""
        taken, self._times = (self._pieces.copy(), self._times), []
        self._pieces.clear()
        return taken

    def header(self, name: bytes) -> bytes:
        return next((value for key, value in self._headers.items() if key.lower() == name), b"")

    @property
    def chunked(self) -> bool:
        return bool(self.status) and b"chunked" in self.header(b"transfer-encoding").lower()

    @property
    def ends_by_closing(self) -> bool:
        return bool(self.status) and not self.chunked and not self.header(b"content-length")

    def on_message_begin(self) -> None:
        if self.whole:
            raise ConnectionError("a reply that nobody asked for")

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status
        else:
            self._headers.clear()  # it was a notice, and the response follows

    def on_message_complete(self) -> None:
        self.whole, self.keep_alive = bool(self.status), self._parser.should_keep_alive()
