"""Literal records as a run folder, for testing what reads one."""

import io
import random
from base64 import b64encode

import msgspec
from msgspec.structs import replace
from PIL import Image

from metrale_load.plan import build
from metrale_load.store.packing import pack
from metrale_load.store.reader import StoredRun
from metrale_load.store.schema import Header
from metrale_load.store.writer import Writer
from scoring.history import Note
from scoring.verdict import Outcome

NONCE = "0123456789abcdef"

HOSTILE = (
    '</script><script>document.title="ran"</script><img src=x onerror="document.title=1"> ]]> &amp; {{ 7*7 }}'
    "\x1b[2J\x1b]0;title\x07\x9b31m \x00\x08\x7f\r\u202e\u2028 \ud800 \uffff [bold red]rich[/] [/nope] :smile:"
    "\n::error::forged\n  ::stop-commands::x ##[error]forged ##vso[task.complete]"
    "\n| a | b |\n# heading [link](x) ![image](x) `code` **bold** <b>www.example.invalid</b>"
    "\nHEADERS\n' ; touch ran ; ' \"$(touch ran)\" `touch ran` %s \\"
)


def store(folder, legs, *, gate="equivalence", notes=(), plan=None):
    """Only those of a leg's figures that have an exchange get a body, as in a load stage."""
    plan = plan or build(targets={"t": {"url": "http://127.0.0.1:1"}}, gates={"parity": {}})
    writer = Writer(folder, Header(msgspec.to_builtins(plan), NONCE, "2030-01-02T03:04:05+00:00", "0"))
    for leg in legs:
        writer.leg(replace(leg.heading, gate=gate))
        writer.figures(leg.heading.id, list(leg.figures))
        for each in leg.exchanges:
            writer.request(leg.heading.id, each.figures.position, pack(each.request))
            writer.result(leg.heading.id, each.result, each.figures)
    for note in notes:
        writer.note(gate, Note.of(note))
    writer.commit()
    writer.release_reserve()
    writer.close()
    return folder


def rule(monkeypatch, **verdicts):
    """Every stored run scores to these verdicts, so that outputs are tested apart from any judge."""
    monkeypatch.setattr(StoredRun, "outcome", lambda _: Outcome(verdicts))


def static(side, kind="PNG"):
    """A picture that does not compress."""
    Image.frombytes("RGB", (side, side), random.Random(side).randbytes(3 * side**2)).save(data := io.BytesIO(), kind)
    return f"data:image/png;base64,{b64encode(data.getvalue()).decode()}"


def picture(url):
    return {"type": "image_url", "image_url": {"url": url}}
