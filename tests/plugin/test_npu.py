import sys
import types

import pytest
import torch

from opplugin.torch import install_npu
from tests.harness import child


def test_the_device_in_a_process_of_its_own():
    checks = child.ROOT / "tests" / "plugin" / "npu_checks.py"
    printed, _ = child.run(f"import pytest; sys.exit(pytest.main([{str(checks)!r}, '-q', '--tb=short']))")
    assert " passed" in printed


def test_an_untested_torch_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.130.0")
    with pytest.raises(RuntimeError, match=r"not with torch 2\.130\.0"):
        install_npu()


def test_a_real_torch_npu_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_npu", types.ModuleType("torch_npu"))
    with pytest.raises(RuntimeError, match="the real torch_npu"):
        install_npu()
