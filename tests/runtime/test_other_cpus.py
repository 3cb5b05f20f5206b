"""The matrix as older x86 CPUs would run it, and its kernels compiled for aarch64.

`OTHER_CPUS_ROWS=""` runs every operator; by default, one or two for each driver.
"""

import os
import platform
import subprocess
import sys

import pytest

from tests.harness import child

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+sse4.2"}
OLDER_CPUS = [pytest.param({"NUMBA_CPU_NAME": "generic"}, id="generic"), pytest.param(AVX2, id="avx2")]
_ROWS = "(minimum or min-dim or mse_loss or logaddexp2 or index_select or masked_fill or softmax or cumsum)"
_SELECTION = (
    f"{_ROWS} and not (fmin or argmin or weighted or log_) and (float16 or float32 or int8) and not uint8"
)

x86_only = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 features")


@x86_only
@pytest.mark.parametrize("cpu", OLDER_CPUS)
def test_matrix_passes(cpu):
    selection = os.getenv("OTHER_CPUS_ROWS", _SELECTION)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-x",
        "-p",
        "no:cacheprovider",
        "tests/test_matrix.py",
        "-k",
        selection,
    ]
    done = subprocess.run(command, cwd=child.ROOT, env={**os.environ, **cpu}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]


@pytest.mark.parametrize(
    "cpu", [{}, pytest.param({"NUMBA_CPU_NAME": "generic"}, marks=x86_only)], ids=["host", "generic"]
)
def test_half_conversions_are_exact(cpu):
    """Every half value is widened, and every float32 near a rounding boundary is narrowed, as NumPy does."""
    script = """
        import ml_dtypes
        np.seterr(all='ignore')
        for half in (np.float16, ml_dtypes.bfloat16):
            values = np.arange(1 << 16, dtype='u2').view(half)
            top = np.full(1, np.inf, 'f4')
            wide = op.minimum(values, top)
            np.testing.assert_array_equal(wide, values.astype('f4'))
            ties = (wide[:-1] / 2 + wide[1:] / 2).view('u4')
            spread = np.arange(0, 1 << 32, 40503).astype('u4')
            near = np.concatenate([ties - 1, ties, ties + 1, spread]).view('f4')
            narrowed = op.minimum(near, top, out=np.empty(near.shape, half))
            np.testing.assert_array_equal(narrowed.astype('f4'), near.astype(half).astype('f4'))
    """
    assert child.run(script, OPPLUGIN_ACLNN_ONLY=1, **cpu) == ("", "")


def test_kernels_compile_for_aarch64():
    script = """
        import llvmlite.binding as llvm, ml_dtypes
        from opplugin.runtime import kernels
        from opplugin.runtime.compiler import build
        from opplugin.runtime.target import Target

        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        arm, for_this_cpu = Target('aarch64-unknown-linux-gnu', 'generic', '+neon'), kernels.address_of

        def for_both(function, vectorise=True):
            assembly = arm.machine().emit_assembly(build.optimised_module(function, 'kernel', arm, vectorise))
            assert '__trunc' not in assembly and '__extend' not in assembly
            print(function.__name__, any(lanes in assembly for lanes in ('.4s', '.8h', '.16b')))
            return for_this_cpu(function, vectorise)

        kernels.address_of = for_both
        x, y = np.ones((400, 400), 'f2'), np.ones((400, 400), ml_dtypes.bfloat16)
        op.logaddexp2(x, x.T), op.min(x, 0), op.mse_loss(y, y), op.masked_fill(y, x > 0, 1)
    """
    compiled = [line.split() for line in child.run(script, OPPLUGIN_NUM_THREADS=2)[0].splitlines()]
    assert {"_enter", "_help", "_run", "_malloc", "body", "fold", "copy"} <= {name for name, _ in compiled}
    assert all(vectorised == "True" for name, vectorised in compiled if name in ("body", "fold"))


def test_code_generator_calls_no_missing_routine():
    """For a float64 scalar beside a float16 one, LLVM merges two roundings into a library call."""
    script = """
        x = np.broadcast_to(np.float16(7.5), (40,))
        assert op.fmod(9.75, x).tolist() == op.fmod(np.array(9.75), x).tolist() == [2.25] * 40
    """
    assert child.run(script, OPPLUGIN_ACLNN_ONLY=1) == ("", "")
