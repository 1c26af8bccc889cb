import shlex
import subprocess

import pytest
import yaml

from tests.harness import ROOT, TOOLS, need

WORKFLOW = ROOT / "examples" / "github-actions.yml"


@pytest.mark.real
def test_the_workflow_passes_actionlint():
    actionlint = need(TOOLS / "actionlint" / "bin" / "actionlint", "run tools/install actionlint")
    done = subprocess.run([actionlint, WORKFLOW], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_command_in_the_workflow_makes_a_plan_that_requires_its_features(cli):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"]["check"]["steps"]
    [command] = [step["run"] for step in steps if step.get("run", "").startswith("metrale-load ")]
    arguments = shlex.split(command.replace("$LLM_URL", "127.0.0.1:1"))[1:]
    done = cli(*arguments, "--print-plan", env={"LLM_API_KEY": "key"})
    assert done.code == 0, done.output
    assert yaml.safe_load(done.output)["require"] == ["replay", "tools"]
