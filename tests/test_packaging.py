"""Installed as a user would install it, outside the checkout."""

import os
import subprocess
import sys

import pytest

from tests.harness.child import ROOT

_USE = """
import pathlib, numpy as np, opplugin as op
assert (pathlib.Path(op.__file__).parent / 'py.typed').exists()
with op.options(soc='ascend910b'):
    x = np.eye(3, dtype='f4')
    print(op.__file__, op.min(x, 1).indices, op.explain('min', x, 1).tier)
"""


def _pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *arguments, "-q", "--no-deps", "--no-build-isolation"], check=True
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_runs_on_aclnn_once_installed(tmp_path, source):
    if source == "wheel":
        _pip("wheel", ROOT, "--wheel-dir", tmp_path)
    elif not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    _pip("install", "--target", site, next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    environment = {**os.environ, "PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", _USE], cwd=tmp_path, env=environment, text=True)
    assert printed == f"{site / 'opplugin' / '__init__.py'} [1 0 0] aclnn\n"
