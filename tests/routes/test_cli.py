"""The `opplugin` command, and the generated operator reference."""

import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import opplugin as op
from opplugin.cli import app
from tests.harness.child import ROOT
from tools import operator_reference


def command(line, *more, code=0):
    result = CliRunner().invoke(
        app, [*line.split(), *map(str, more)], catch_exceptions=False, env={"COLUMNS": "300"}
    )
    assert result.exit_code == code, result.output
    return result


def python(*arguments, **variables):
    finished = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, **variables},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return finished


@pytest.mark.parametrize("name", ["explain", "matrix", "warmup", "info", "bench"])
def test_help(name):
    assert name in command("--help").stdout
    assert "Options" in command(f"{name} --help").stdout


def test_explain():
    line = "explain masked_fill --dtype int64 --soc ascend910b"
    text = command(line).stdout
    assert "MaskedFill on AICPU (int64)" in text
    assert "int32 would reach AICore; casting to it can lose information" in text
    assert "not verified on hardware" in text
    assert command(line, "--strict", code=1).stdout == text
    assert "AICore" in command("explain Masked_Fill --dtype INT32 --soc Ascend910B --strict").stdout
    assert "jit_compile is set" in command("explain min --jit-compile").stdout
    cells = json.loads(command("explain min --dtype int32,float32 --disable aclnnMin --json").stdout)
    assert [cell["outcome"] for cell in cells] == ["legacy", "legacy", "aicore", "aicore"]
    assert "undefined" in command("explain mse_loss --dtype bool").stdout


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("explain mask_fill", "did you mean masked_fill"),
        ("explain min --dtype flaot32", "did you mean float32"),
        ("explain min --soc 910b", "did you mean ascend910b"),
        ("explain min --disable aclnnMinn", "did you mean aclnnMin"),
        ("matrix --op min,minimun", "did you mean minimum"),
        ("matrix --soc missing.toml", "cannot read"),
        ("matrix --format pdf", "markdown"),
        ("warmup --dtype in64", "did you mean int64"),
        ("bench --op mse", "did you mean"),
        ("bench --shape 0 5", "at least 8 rows"),
    ],
)
def test_bad_argument_exits_with_2(line, hint):
    result = command(line, code=2)
    assert hint in result.stderr
    assert not result.stdout


def test_matrix_in_each_format(tmp_path):
    line = "matrix --op masked_fill --soc ascend910b --dtype int32,int64,float64"
    expected = op.compatibility_matrix("masked_fill", ["int32", "int64", "float64"], "ascend910b")
    assert command(line).stdout.splitlines()[2].split()[2:] == ["+", "C", "X"]
    assert command(line, "--format", "JSON").stdout == expected.to_json()
    for name, text in {"m.html": expected.to_html(), "m.md": expected.to_markdown()}.items():
        command(line, "-o", tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8") == text
    command(line, "-o", tmp_path / "m.txt")
    assert "aclnnInplaceMaskedFillScalar" in (tmp_path / "m.txt").read_text(encoding="utf-8")
    assert "cannot write" in command(line, "-o", tmp_path / "missing" / "m.md", code=1).stderr


def test_narrow_terminal_cuts_nothing_and_names_are_no_markup(tmp_path):
    path = tmp_path / "[bold].toml"
    path.write_text('base = "ascend950"')
    text = (
        CliRunner()
        .invoke(app, ["matrix", "--op", "masked_fill", "--soc", str(path)], env={"COLUMNS": "40"})
        .stdout
    )
    assert text.split()[0] == "[bold]"
    assert "c128" in text.splitlines()[0]
    assert "aclnnInplaceMaskedFillScalar" in text


def test_info_says_why_aclnn_is_off():
    assert json.loads(command("info --json").stdout)["aclnn"] == {"status": "on"}
    with op.options(force_legacy=True):
        assert "force_legacy is set" in command("info").stdout
        assert "force_legacy is set" in command("warmup", code=1).stderr
    assert "NUMBA_DISABLE_JIT" in python("-m", "opplugin", "info", NUMBA_DISABLE_JIT="1").stdout


def test_after_warmup_nothing_is_compiled(tmp_path):
    folder = {"OPPLUGIN_CACHE_DIR": str(tmp_path), "OPPLUGIN_NUM_THREADS": "2"}
    warmup = python("-m", "opplugin", "warmup", "--op", "minimum,mse_loss", **folder)
    assert "2/2" in warmup.stderr
    assert str(tmp_path) in warmup.stdout
    script = """if True:
        import sys, numpy as np, opplugin as op
        for size in (5, 3000, 2_000_000):
            x = np.ones(size, np.float32)
            assert op.mse_loss(op.minimum(x, x), x) == 0
        op.minimum(x, x, out=x)
        print("numba" in sys.modules)
    """
    assert python("-c", script, OPPLUGIN_ACLNN_ONLY="1", **folder).stdout == "False\n"


def test_warmup_fails_where_kernels_cannot_be_kept(tmp_path):
    (tmp_path / "file").touch()
    with op.options(cache_dir=tmp_path / "file"):
        assert "cannot keep kernels" in command("warmup --op minimum", code=1).stderr


def test_bench(monkeypatch):
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    (timing,) = json.loads(command("bench --op minimum --shape 8 8 --json").stdout)
    assert timing["seconds"].keys() == {"opplugin", "numpy", "torch"}
    result = command("bench --op mse_loss --shape 8 8 --dtype float32,bool")
    assert "Geometric mean" in result.stdout
    assert "skipped mse_loss in bool" in result.stderr


def test_operator_reference_is_current():
    written = operator_reference.PAGE.read_text(encoding="utf-8")
    assert written == operator_reference.page(), "run `python -m tools.operator_reference`"
