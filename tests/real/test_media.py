"""The vision model is too slow for this suite: `make media-real` runs it."""

import shlex

import pytest

from tests.harness import TOOLS, free_port, need

pytestmark = pytest.mark.real


def test_a_text_model_on_llama_server_is_skipped(cli):
    model = need(TOOLS / "models" / "smollm2-135m.gguf", "run `tools/install llama`")
    port = free_port()
    serve = [TOOLS / "llama/bin/llama-server", "-m", model, "--host", "127.0.0.1", "--port", port, "-t", 1, "-c", 2048]
    target = {"url": f"http://127.0.0.1:{port}", "serve": shlex.join(map(str, serve))}
    gate = cli("run", cli.plan({"t": target}, {"media": {}}, skippable=True)).gate()
    assert (gate["status"], gate["code"], gate["metrics"]["requests"]) == ("skipped", "no-images", 4)
    assert "HTTP 500" in gate["summary"]
