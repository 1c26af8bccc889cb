"""A checked plan."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta
from msgspec.structs import force_setattr

from metrale_load.client.endpoint import HEADER_VALUE, Endpoint
from scoring.score import FEATURES
from scoring.settings import File, Seconds, Settings

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_OURS = {"model", "messages", "stream", "stream_options"}


def root_url(url: str) -> str:
    """The server's root, from any of the ways in which people write its address."""
    url = url.strip()
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.username or parts.password or parts.query:
        raise ValueError("a url takes no user, password or query; use api_key_env or headers_env")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"[^!-~]", url):
        raise ValueError(f"{url!r} is not an http or https address")
    path = re.sub(r"(/v1)*(/chat/completions)?$", "", parts.path.rstrip("/"), count=1)
    return f"{parts.scheme}://{parts.netloc}{path}"


def words(command: str) -> list[str]:
    """As a shell splits it. YAML may have folded a continued line, leaving a backslash between spaces."""
    return shlex.split(re.sub(r"\\\n|(?<=\s)\\\s+", "", command))


class Target(Settings, frozen=True):
    url: str = ""
    model: str | None = None
    api_key_env: str | None = None
    extra_body: dict[str, Any] = {}
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}
    ca_file: File | None = None
    serve: str | None = None
    stop: str | None = None
    ready_timeout: Seconds | None = None
    preflight: bool = True
    reset: str | None = None
    skip: str | None = None
    recorded: File | None = None

    def __post_init__(self) -> None:
        if self.url:
            force_setattr(self, "url", root_url(self.url))
        elif not (self.skip or self.recorded):
            raise ValueError("url is missing")
        if self.url and self.recorded:
            raise ValueError("a recorded target has no url")
        for command in (self.serve, self.stop):
            if command is not None and not words(command):
                raise ValueError("a command is empty")
        if self.stop and not self.serve:
            raise ValueError("stop needs serve")
        if self.reset and not self.reset.startswith("/"):
            raise ValueError("reset is a path, such as /reset_prefix_cache")
        if taken := sorted(_OURS & self.extra_body.keys()):
            raise ValueError(f"extra_body cannot set {taken[0]}")
        if not isinstance(self.extra_body.get("chat_template_kwargs") or {}, dict):
            raise ValueError("extra_body.chat_template_kwargs takes keys with values, not text")
        self._check_headers()

    def _check_headers(self) -> None:
        for name in (*self.headers, *self.headers_env):
            if not _HEADER_NAME.fullmatch(name):  # not echoed: its value may have run into it
                raise ValueError("a header's name holds a character that no header can")
            if not HEADER_VALUE.fullmatch(self.headers.get(name, "")):
                raise ValueError(f"header {name!r} holds a character that no header can")
        for name in self.variables:
            if not _VARIABLE.fullmatch(name):  # not echoed: it may be the key itself
                raise ValueError("api_key_env and headers_env take a variable's name, such as MY_KEY, not its value")

    @property
    def variables(self) -> list[str]:
        return Endpoint(self.url, 0, self.api_key_env, headers_env=self.headers_env).variables

    def endpoint(self, timeout: float) -> Endpoint:
        ca_pem = Path(self.ca_file).read_text(encoding="utf-8", errors="replace") if self.ca_file else None
        return Endpoint(self.url, timeout, self.api_key_env, self.headers, self.headers_env, ca_pem)


class Plan(Settings, frozen=True):
    targets: dict[str, Target]
    gates: Annotated[dict[str, Any], Meta(extra={"is": "gates"})]  # each gate's Config, in the order they run
    seed: int = 0
    timeout: Seconds = 300.0
    deadline: Seconds | None = None
    skippable: bool = False  # a gate that the server cannot do is skipped rather than unproven
    require: list[str] = []  # but not these gates or features

    def __post_init__(self) -> None:
        if not self.gates:
            raise ValueError("the plan has no gates")
        checked = [*self.gates, *(name for name, gates in FEATURES.items() if self.gates.keys() & gates)]
        if unknown := [name for name in self.require if name not in checked]:
            raise ValueError(f"require: {unknown[0]!r} is none of what this plan checks: {', '.join(checked)}")

    @property
    def variables(self) -> list[str]:
        """The environment variables that hold its keys."""
        return [name for target in self.targets.values() for name in target.variables]
