import socket

import pytest

from tests.harness import ROOT, TOOLS, free_port, need

pytestmark = pytest.mark.real


def test_three_checkpoints_are_each_reported_as_they_are_and_none_is_left_running(cli):
    need(TOOLS / "models" / "smollm2-135m.gguf", "run `tools/install llama`")
    need(TOOLS / "models" / "smollm2-360m.gguf", "run `tools/install llama-tools`")
    port = free_port()
    (cli.cwd / ".tools").symlink_to(TOOLS)
    (plan := cli.cwd / "examples" / "matrix.yaml").parent.mkdir()
    plan.write_text((ROOT / "examples" / "matrix.yaml").read_text().replace("8080", str(port)))
    done = cli.start("run", plan).wait(800)
    assert done.ruling() == (1, "fail", "below-bar"), done.output
    bars = [(each["sample"], each["code"]) for each in done.gate()["findings"]]
    assert bars == [("smollm2-135m/tool-call", "tool_call"), ("broken", "did-not-boot")]
    assert done.gate()["metrics"]["verified"] == 1
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port), 5)
