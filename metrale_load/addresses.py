"""Where we listen, and what that takes."""

import re
from collections.abc import Mapping

from metrale_load.client.endpoint import is_loopback
from metrale_load.errors import InputError

TOKEN = "METRALE_LOAD_TOKEN"
MASTER_PORT = 5557
_SHORTEST_TOKEN = 16
_HOST = re.compile(r"[\w.*-]*|\[[^\]/]+\]")


def host_and_port(text: str, port: int | None = None) -> tuple[str, int]:
    """`HOST:PORT`, a bare port on loopback or, where `port` gives a default, a bare host."""
    host, _, number = text.rpartition(":")
    if port and not number.isdecimal():
        host, number = text, str(port)
    if not (number.isdecimal() and 0 < int(number) < 2**16 and _HOST.fullmatch(host)):
        raise InputError(f"{text!r} is not an address such as 127.0.0.1:{port or 9646}.")
    return host or "127.0.0.1", int(number)


def read_token(environ: Mapping[str, str]) -> str:
    token = environ.get(TOKEN, "").strip()
    if 0 < len(token) < _SHORTEST_TOKEN:
        raise InputError(f"{TOKEN} needs at least {_SHORTEST_TOKEN} characters. Make one with `openssl rand -hex 32`.")
    return token


def check_exposure(host: str, environ: Mapping[str, str]) -> None:
    if not read_token(environ) and not is_loopback(host):
        raise InputError(
            f"Refusing to use {host} without a token: anyone on that network could take part in the run. "
            f"Set {TOKEN} to the same secret on the master and on every worker."
        )
