import json
import textwrap

import pytest

from tests.harness import child
from tests.routes.test_cli import command

SCRIPT = """\
import sys, torch
x = torch.tensor([1.0, 2], dtype=torch.float64)
for _ in range(3):
    y = torch.logaddexp2(x, x)
torch.tensor([1, 2]).masked_fill(torch.tensor([True, False]), 0)
torch.lgamma(x.float() + 1)
print(__name__, sys.argv[1:], y.tolist())
"""
PREFLIGHT = "preflight --no-npu --soc Ascend910B"


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, name="job.py"):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return name

    return write


def test_a_refusal_is_reported_and_the_run_goes_on(written, tmp_path):
    script = written(SCRIPT, "<b>.py")
    printed = command(PREFLIGHT, "--json", "r.json", "--html", "r.html", script, "--strict", "-h").output
    assert printed.startswith("__main__ ['--strict', '-h'] [2.0, 3.0]\n")
    assert "logaddexp2(float64) -> aclnnLogAddExp2, 3 calls" in printed
    assert "at:  <b>.py:4 (3)" in printed
    findings = {each["op"]: each for each in json.loads((tmp_path / "r.json").read_text())["findings"]}
    outcomes = [findings[name]["outcome"] for name in ("logaddexp2", "masked_fill", "lgamma", "add")]
    assert outcomes == ["refused", "aicpu", "unknown", "aicore"]
    assert findings["masked_fill"]["advice"]["dtype"] == "int32"
    assert findings["masked_fill"]["call_sites"][0]["line"] == 5
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;.py:4" in page
    assert "<b>" not in page


def test_strict_fails_only_for_known_faults(written):
    command(PREFLIGHT, "--strict", written(SCRIPT), code=1)
    command(
        PREFLIGHT, "--strict", written("import torch; torch.tensor([1.0]).lgamma() + 1; raise SystemExit")
    )


@pytest.mark.parametrize(
    ("ending", "cause"), [("1 / 0", "ZeroDivisionError"), ("sys.exit(3)", "exited with 3")]
)
def test_a_script_that_fails_still_gets_its_report(written, ending, cause):
    printed = command(PREFLIGHT, written(SCRIPT + ending), code=1).stdout
    assert "Refused 3" in printed
    assert cause in printed.partition("did not finish")[2]


def test_bad_arguments_stop_it_before_the_script_runs(written):
    script = written("raise AssertionError")
    assert "name a chip" in command("preflight", script, code=2).output
    assert "ascend910b" in command("preflight --soc ascend91b", script, code=2).output
    assert "does not exist" in command(PREFLIGHT, "missing.py", code=2).output
    assert "no folder" in command(PREFLIGHT, "--json", "no/r.json", script, code=2).output
    assert "overwrite" in command(PREFLIGHT, "--html", script, script, code=2).output


def test_a_script_for_torch_npu_is_judged_by_its_npu_calls(written):
    written("def blend(x):\n    return x + 1", "helper.py")
    script = written("""\
        import torch, torch_npu, helper
        x = torch.logaddexp2(*torch.ones(2, 3, dtype=torch.float64)).float().npu()
        print(helper.blend(torch_npu.npu_format_cast(x, 29)).tolist())
    """)
    printed, _ = child.run(
        f"from opplugin.cli import app; app(['preflight', '--soc', 'ascend910b', {script!r}])"
    )
    assert "[3.0, 3.0, 3.0]" in printed
    assert "npu tensors. Refused 0, AICPU 0, Legacy 1" in printed
    assert "FRACTAL_NZ" in printed
    assert "helper.py:2" in printed
