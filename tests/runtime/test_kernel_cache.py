import ctypes
import errno
import logging
import os
import shutil
import types

import pytest

import opplugin as op
from opplugin.runtime import cache, kernels, target
from opplugin.runtime.fingerprint import Fingerprints
from tests.harness import child

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses owners and permission bits")


def tripled(x):
    return 3 * x


@pytest.fixture
def compiles(tmp_path, monkeypatch, caplog):
    """Runs a kernel as a new process would, and says whether it had to be compiled."""

    def run(folder=tmp_path):
        monkeypatch.setattr(kernels, "_loaded", {})
        caplog.clear()
        with op.options(cache_dir=folder), caplog.at_level(logging.DEBUG, "opplugin.runtime.kernels"):
            assert ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(kernels.address_of(tripled))(14) == 42
        return "compiled" in caplog.text

    return run


@pytest.fixture
def entry(compiles, tmp_path):
    assert compiles()
    assert not compiles()
    (path,) = (tmp_path / "kernels").iterdir()
    return path


def _flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: _flipped(data, 5),
        lambda data: _flipped(data, 120),
    ],
)
def test_damaged_entry_is_replaced(entry, compiles, damage):
    entry.write_bytes(damage(entry.read_bytes()))
    assert compiles()
    assert not compiles()


def test_another_kernels_code_under_this_name_is_not_run(entry, compiles, tmp_path):
    other = cache.KernelCache(tmp_path)
    other.write("other", b"\nnot this kernel")
    (other.folder / "other.kernel").replace(entry)
    assert compiles()


@posix_only
def test_is_private(entry):
    assert (entry.stat().st_mode & 0o777, entry.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@posix_only
@pytest.mark.parametrize(
    "expose",
    [
        lambda entry, _: entry.chmod(0o666),
        lambda entry, _: entry.parent.chmod(0o770),
        lambda entry, monkeypatch: monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1),
        lambda entry, _: (entry.unlink(), os.mkfifo(entry)),
    ],
)
def test_code_that_another_user_could_have_written_is_not_loaded(entry, compiles, monkeypatch, expose):
    expose(entry, monkeypatch)
    assert compiles()


@pytest.mark.parametrize("failure", [errno.ENOSPC, errno.EROFS, errno.EACCES])
@pytest.mark.parametrize("failing", ["tempfile.mkstemp", "os.replace"])
def test_full_or_read_only_disk(compiles, tmp_path, monkeypatch, failure, failing):
    def fail(*_, **__):
        raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(failing, fail)
    assert compiles()
    assert not list((tmp_path / "kernels").iterdir())


def test_folder_that_is_missing_or_cannot_be_made(entry, compiles, tmp_path):
    assert compiles(entry / "under a file")
    shutil.rmtree(entry.parent)
    assert compiles()
    assert not compiles()


def test_size_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 50_000)
    store = cache.KernelCache(tmp_path)
    (tmp_path / "kernels").mkdir(mode=0o700)
    (tmp_path / "kernels" / "notes.txt").write_text("not ours to remove")
    for number in range(300):
        store.write(str(number), bytes(968))
    assert len(store.entries()) <= 50 + cache._WRITES_BETWEEN_TRIMS
    assert store.read("299") == bytes(968)
    assert (tmp_path / "kernels" / "notes.txt").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr(target, "host", lambda real=target.host(): real._replace(cpu="generic")),  # noqa: B008
        lambda patch: patch.setattr(target, "host", lambda real=target.host(): real._replace(features="")),  # noqa: B008
        lambda patch: patch.setattr("llvmlite.__version__", "0"),
        lambda patch: patch.setattr("importlib.metadata.version", lambda _: "0"),
    ],
    ids=["cpu", "features", "llvmlite", "numba"],
)
def test_cache_from_another_cpu_or_toolchain_is_a_miss(entry, compiles, monkeypatch, change):
    change(monkeypatch)
    monkeypatch.setattr(kernels, "_toolchain", kernels._toolchain.__wrapped__)
    assert compiles()


@pytest.mark.parametrize(
    ("old", "new"), [("0.5", "0.25"), ("x + SCALE", "x - SCALE"), ("(1, 2)", "(1, 3)"), ("k=4", "k=5")]
)
def test_key_covers_everything_that_a_kernel_inlines(old, new):
    source = "SCALE = 0.5\nTABLE = (1, 2)\ndef inner(x, k=4): return (x + SCALE) * TABLE[1] * k"

    def key(text):
        helpers = types.ModuleType("helpers")
        exec(text, vars(helpers))
        return Fingerprints().of(eval("lambda x: helpers.inner(x)", {"helpers": helpers}))

    assert key(source) == key(source) != key(source.replace(old, new))


def test_racing_processes_fill_a_cache_that_needs_no_numba(tmp_path):
    script = """
        x = np.arange(600_000, dtype='f4').reshape(600, -1)
        assert op.minimum(x, x[1]).max() == 1999 and op.min(x, 1).values[1] == 1000
        assert op.explain(op.min, x, 1).tier == 'aclnn'
    """
    for process in [child.start(script, OPPLUGIN_CACHE_DIR=tmp_path) for _ in range(3)]:
        assert child.finish(process) == ("", "")
    no_numba = f"import sys\nsys.modules['numba'] = None\n{child.PRELUDE}"
    assert child.run(script, prelude=no_numba, OPPLUGIN_CACHE_DIR=tmp_path) == ("", "")
