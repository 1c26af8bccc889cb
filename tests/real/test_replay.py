import pytest
import yaml

from tests.harness import ROOT, TOOLS, free_port, need

pytestmark = pytest.mark.real


def test_a_healthy_prefix_cache_passes(cli):
    need(TOOLS / "models" / "smollm2-135m.gguf", "run `tools/install llama`")
    (cli.cwd / ".tools").symlink_to(TOOLS)
    example = yaml.safe_load((ROOT / "examples" / "replay.yaml").read_text().replace("8080", str(free_port())))
    done = cli.start("run", cli.plan(example["targets"], {"replay": {"rounds": 1, "document_tokens": 250}})).wait(800)
    assert done.ruling()[:2] == (0, "pass"), done.output
    assert done.gate()["metrics"]["min_cached_prompt_tokens"] > 200
