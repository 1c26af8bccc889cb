"""A target that is up: what it serves, and the calls to it that are not load."""

import math
import os
import secrets
import time
from pathlib import Path
from typing import Any

import certifi
import gevent
import msgspec
import requests
from msgspec import Struct
from prometheus_client.parser import text_string_to_metric_families

from metrale_load.client.endpoint import proxy_for, redact
from metrale_load.errors import Halt, Unavailable, root_cause
from metrale_load.plan import Target
from metrale_load.servers.process import Served
from scoring.verdict import named

_READY_TIMEOUT = 600.0
_LOADING = 503


class _Meta(Struct):
    n_ctx: int | None = None


class _Model(Struct):
    id: str
    owned_by: str | None = None
    max_model_len: int | None = None
    meta: _Meta | None = None


class _Models(Struct):
    data: list[_Model] | None = None


_NO_LIST = _Models()  # some gateways serve chat alone


class Server:
    """Call `start` first, and `stop` whatever comes of that."""

    def __init__(self, name: str, target: Target, timeout: float) -> None:
        self.name = name
        self.target = target
        self.endpoint = target.endpoint(timeout)
        self.model = target.model or ""
        self.listed: list[str] | None = []  # the ids in /v1/models, where the server has that
        self.engine = ""  # their owned_by
        self.context: int | None = None  # in tokens, where the server states it
        self.thinking_switch: bool | None = None  # whether it takes chat_template_kwargs, once known
        self._secrets = self.endpoint.secrets(os.environ)
        self._served: Served | None = None

    def start(self, logs: Path) -> None:
        if self.target.serve:
            self._served = Served(self.name, self.target, self._secrets, logs)
        found = self._await_models()
        models = found.data or []
        self.listed = None if found is _NO_LIST else [each.id for each in models]
        if not self.model:
            if len(models) != 1:
                listing = f"several models ({named(each.id for each in models)})" if models else "no model"
                raise Unavailable(f"{self.target.url} lists {listing}. Name one with --model or the target's model.")
            self.model = models[0].id
        if entry := next((each for each in models if each.id == self.model), models[0] if models else None):
            self.engine = (entry.owned_by or "").lower()
            self.context = entry.max_model_len or (entry.meta.n_ctx if entry.meta else None)
        # llama-server offers keep-alive and then closes the connection after each stream, losing the next request.
        self.endpoint = msgspec.structs.replace(self.endpoint, keep_alive=self.engine != "llamacpp")

    def stop(self) -> None:
        if self._served:
            self._served.stop()

    @property
    def can_be_cold(self) -> bool:
        return bool(self.target.reset or self.uncached())

    def uncached(self) -> dict[str, Any]:
        """Body fields that keep a request from all that was cached before. Empty where the engine has none."""
        if self.engine in ("vllm", "sglang"):
            return {"cache_salt": secrets.token_hex(16)}
        return {"cache_prompt": False} if self.engine == "llamacpp" else {}

    def make_cold(self) -> dict[str, Any]:
        """Empty the prefix cache, or return the body fields that get around it."""
        if not self.target.reset:
            return self.uncached()
        try:
            response = self._call("POST", self.target.reset)
            problem = "" if 200 <= response.status_code < 300 else self._complaint(response)
        except requests.RequestException as error:
            problem = root_cause(error)
        if problem:
            raise Halt("reset-failed", f"Target {self.name} did not empty its cache at {self.target.reset}: {problem}.")
        return {}

    def scrape(self, names: list[str]) -> dict[str, float] | None:
        """These series of the server's /metrics, each summed over its labels. None when it cannot be read."""
        totals: dict[str, float] = {}
        try:
            response = self._call("GET", "/metrics")
            response.raise_for_status()
            for family in text_string_to_metric_families(response.text):
                for sample in family.samples:
                    for name in {sample.name, sample.name.removesuffix("_total")} & set(names):
                        totals[name] = totals.get(name, 0) + sample.value
        except (requests.RequestException, ValueError):
            return None
        return {name: total for name, total in totals.items() if math.isfinite(total)}

    def _await_models(self) -> _Models:
        patience = self.target.ready_timeout or _READY_TIMEOUT
        deadline = time.monotonic() + patience
        while True:
            # A server that nobody starts, and that is not loading, is down: say so at once.
            waiting = bool(self._served or self.target.ready_timeout)
            try:
                response = self._call("GET", "/v1/models", min(30, patience))
            except requests.RequestException as error:
                problem = root_cause(error)
                waiting &= not isinstance(error, requests.exceptions.SSLError)
            else:
                if (models := self._models_in(response)) is not None:
                    return models
                problem = self._complaint(response)
                waiting = response.status_code == _LOADING or (waiting and response.status_code >= 500)
            if self._served and (code := self._served.exit_code) is not None:
                raise self._unavailable(f"exited with code {code} before it was ready")
            if not waiting:
                raise self._unavailable(f"does not answer at {self.target.url}/v1/models: {problem}")
            if time.monotonic() > deadline:
                raise self._unavailable(f"was not ready after {patience:g} s: {problem}")
            time.sleep(0.05)

    def _models_in(self, response: requests.Response) -> _Models | None:
        if response.status_code in (401, 403):
            advice = f"Check the key in {self.target.api_key_env}" if self.target.api_key_env else None
            advice = advice or "Name the variable that holds its key with --api-key-env or the target's api_key_env"
            raise Unavailable(f"Target {self.name} refused access ({self._complaint(response)}). {advice}.")
        if response.status_code in (404, 405) and self.model:
            return _NO_LIST
        try:
            return msgspec.json.decode(response.content, type=_Models) if response.ok else None
        except ValueError:
            return None

    def _unavailable(self, what: str) -> Unavailable:
        log = self._served.last_lines() if self._served else ""
        advice = f"Its log ends:\n{log}" if log else "Check the address, and that the server is up."
        return Unavailable(f"Target {self.name} {what}. {advice}")

    def _complaint(self, response: requests.Response) -> str:
        said = f"a redirect to {response.headers['Location']}" if response.is_redirect else response.text.strip()
        return f"HTTP {response.status_code}: {redact(said, self._secrets)[:200]}"

    def _call(self, method: str, path: str, timeout: float = 30) -> requests.Response:
        # The timeout of `requests` is for each read, which a body that drips would never pass.
        with requests.Session() as session, gevent.Timeout(timeout, requests.Timeout("timed out")):
            session.trust_env = False  # the same proxy and CA as the requests under load, and no .netrc
            return session.request(
                method,
                self.target.url + path,
                headers=self.endpoint.resolve_headers(os.environ),
                proxies={"all": proxy} if (proxy := proxy_for(self.target.url)) else None,
                verify=self.target.ca_file or certifi.where(),
                allow_redirects=False,
                timeout=timeout,
            )
