"""A simulated OpenAI-compatible server: deterministic, paced, and faulty on demand."""

import contextlib
import sys
from collections.abc import Sequence

from .options import parse_options
from .server import listen


def main(argv: Sequence[str] | None = None) -> int:
    """Serve until interrupted, and return the exit code."""
    settings, faults = parse_options(argv)
    try:
        server = listen(settings, faults)
    except OSError as error:
        print(f"cannot listen on {settings.host}:{settings.port}: {error.strerror}", file=sys.stderr)
        return 2
    with contextlib.suppress(KeyboardInterrupt):
        print(f"listening on http://{settings.host}:{server.server_port}", flush=True)
        server.serve_forever(stop_timeout=0)
    return 0
