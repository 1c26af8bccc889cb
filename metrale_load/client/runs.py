"""Reads a run of events that differ only in their text as one event.

Most of a stream is such a run, and each event repeats some 200 bytes of id, model and framing around its token.
Slicing those off costs a fraction of decoding them.
"""

import re
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from metrale_load.client import wire

_TEXT = re.compile(
    rb'(data: ?\{[^\r\n]*?"(content|reasoning|reasoning_content|arguments)": ?")(?:[^"\\]|\\.)*("[^\r\n]*\r?\n\r?\n)'
)
_decode_event = msgspec.json.Decoder(wire.Chat).decode
_decode_texts = msgspec.json.Decoder(list[str]).decode


def merged_run(reads: list[bytes]) -> tuple[slice, wire.Chat] | None:
    """The reads that are one event each, shaped like the middle one and with output, and the event they add up to."""
    if not (match := _TEXT.fullmatch(reads[len(reads) // 2])):
        return None
    before, channel, after = match[1], match[2].decode(), match[3]
    start, end = 0, len(reads)
    while not (reads[start].startswith(before) and reads[start].endswith(after)):
        start += 1
    while not (reads[end - 1].startswith(before) and reads[end - 1].endswith(after)):
        end -= 1
    run = reads[start:end]
    insides = list(map(itemgetter(slice(len(before), -len(after))), run))
    if b"".join(run) != before + (after + before).join(insides) + after:
        return None
    try:
        event = _decode_event(before[5:] + b"?" + after)
        texts = _decode_texts(b'["%s"]' % b'","'.join(insides))
    except (ValueError, RecursionError):
        return None
    holder = _holder(event, channel)
    if holder is None or len(texts) != end - start or not all(texts):
        return None
    setattr(holder, channel, "".join(texts))
    return slice(start, end), event


def _holder(event: wire.Chat, channel: str) -> wire.Message | wire.Function | None:
    """What holds the "?" in this event, if that is all the output it has."""
    if len(parts := event.choices or []) != 1 or parts[0].logprobs or not (delta := parts[0].delta):
        return None
    if channel != "arguments":
        return delta if delta == replace(wire.Message(), **{channel: "?"}) else None
    calls = delta.tool_calls or []
    alone = len(calls) == 1 and delta == wire.Message(tool_calls=calls)
    return calls[0].function if alone and calls[0].function == wire.Function(arguments="?") else None
