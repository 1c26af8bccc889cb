"""Where requests go, in a form that may travel to workers: it names key variables and never holds their values."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from msgspec import Struct

from metrale_load.errors import InputError

HEADER_VALUE = re.compile(r"[ -~\t]*")
_PROXY = re.compile(r"(?:http://)?((?:[^/]+@)?(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?)/?", re.IGNORECASE)


class Endpoint(Struct, frozen=True):
    url: str  # the root, without /v1
    timeout: float
    api_key_env: str | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}
    ca_pem: str | None = None
    keep_alive: bool = True

    @property
    def variables(self) -> list[str]:
        return [*filter(None, [self.api_key_env]), *self.headers_env.values()]

    def resolve_headers(self, environ: Mapping[str, str]) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {_read(self.api_key_env, environ)}"} if self.api_key_env else {}
        return headers | self.headers | {name: _read(each, environ) for name, each in self.headers_env.items()}

    def secrets(self, environ: Mapping[str, str]) -> list[str]:
        return [*self.headers.values(), *(environ.get(name, "") for name in self.variables)]


def proxy_for(url: str) -> str:
    """The environment's proxy for this address, or nothing."""
    parts = urlsplit(url)
    if is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc):
        return ""
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all", "")
    if not proxy:
        return ""
    if not (match := _PROXY.fullmatch(proxy)):  # not echoed: it may hold a password
        name = f"{parts.scheme if parts.scheme in proxies else 'all'}_proxy".upper()
        raise InputError(f"{name} must be of the form http://HOST:PORT. Or add {parts.hostname} to NO_PROXY.")
    return f"http://{match[1]}"


def _read(name: str, environ: Mapping[str, str]) -> str:
    value = environ.get(name, "").strip()
    if not value:
        if name != name.upper():  # not echoed: it may be the key itself
            raise InputError("api_key_env or headers_env names no variable that is set. Give a name, not its value.")
        raise InputError(f"The environment variable {name} is not set. The plan names it for a key or a header.")
    if not HEADER_VALUE.fullmatch(value):
        raise InputError(f"The environment variable {name} holds a line break or a character that no header can.")
    return value


def redact(text: str, secrets: Iterable[str]) -> str:
    """Servers echo keys in errors and logs. A value of a character or three is a placeholder, not a secret."""
    forms = {form.strip() for secret in secrets for form in (secret, *secret.split()[-1:])}  # without "Bearer" too
    for secret in sorted(forms, key=len, reverse=True):
        if len(secret) > 3:
            text = text.replace(secret, "[redacted]")
    return text


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
