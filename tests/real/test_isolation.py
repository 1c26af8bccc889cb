import pytest

from tests.harness import ROOT, TOOLS, free_port, need

pytestmark = pytest.mark.real


def test_llama_server_keeps_its_requests_apart(cli):
    need(TOOLS / "models" / "smollm2-135m.gguf", "run `tools/install llama`")
    (cli.cwd / ".tools").symlink_to(TOOLS)
    plan = (ROOT / "examples" / "isolation.yaml").read_text().replace("8000", str(free_port()))
    (cli.cwd / "plan.yaml").write_text(plan.replace("concurrency: 32", "concurrency: 8").replace("450", "32"))
    done = cli.start("run", "plan.yaml").wait(800)
    assert done.ruling() == (0, "pass", "isolated"), done.output
    assert done.gate()["metrics"]["checked_replies"] > 20
