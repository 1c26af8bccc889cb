import pytest

from tests.harness import ROOT, TOOLS, free_port, need

pytestmark = pytest.mark.real


def run_example(cli, name):
    need(TOOLS / "models" / "smollm2-135m.gguf", "run `tools/install llama`")
    (cli.cwd / ".tools").symlink_to(TOOLS)
    (cli.cwd / name).write_text((ROOT / "examples" / name).read_text().replace("8000", str(free_port())))
    return cli.start("run", name).wait(800)


def test_identical_bit_stable_settings_pass(cli):
    done = run_example(cli, "llama-identical.yaml")
    assert done.ruling() == (0, "pass", "identical"), done.output
    assert done.gate()["metrics"]["peak_streaming"] > 1


def test_flash_attention_on_against_off_fails_at_concurrency_1(cli):
    done = run_example(cli, "llama-flash-attention.yaml")
    assert done.ruling() == (1, "fail", "router-dependent"), done.output
    assert done.gate()["metrics"]["diverged_default_c1"] > 0
