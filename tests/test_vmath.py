"""Each formula of the vector math, compiled into a loop, on this CPU and as for older ones."""

import ctypes
import functools
import os
import platform
import subprocess
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

from opplugin.dtypes import as_dtype
from opplugin.l0 import vmath
from opplugin.runtime import kernels, target
from opplugin.runtime.compiler import build
from opplugin.runtime.lang import pointer, simd
from tests import ulp

PREDICATES = {
    **dict.fromkeys(("sin", "cos", "tan"), vmath.is_unusual_angle),
    **dict.fromkeys(("log", "log2", "log10"), vmath.is_unusual_log_argument),
    "pow": vmath.is_unusual_power,
    "fmod": vmath.is_unusual_fmod,
}
CALLS_LIBM = ("sin", "cos", "tan", "fmod")
LOG_SUMS = ("logaddexp", "logaddexp2")


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture
def measurable(dtype):
    if dtype == np.float64 and not ulp.HAS_LONG_DOUBLE:
        pytest.skip("no type is wider than float64 here")
    return dtype


def loop_over(formula, dtype):
    binary = formula if formula.__code__.co_argcount == 2 else lambda x, _: formula(x)

    def loop(first, second, result, count):
        x, y, out = pointer(first, dtype), pointer(second, dtype), pointer(result, dtype)
        for i in simd(count):
            out[i] = binary(x[i], y[i])

    return loop


def apply(formula, *arguments):
    out = np.empty_like(arguments[0])
    address = kernels.kernel(loop_over, formula, as_dtype(out.dtype.name))
    loop = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)(address)
    loop(arguments[0].ctypes.data, arguments[-1].ctypes.data, out.ctypes.data, out.size)
    return out


@functools.cache
def sweep(name, dtype):
    needs_mpmath = name in ("erf", "erfc") and dtype == np.float64
    return ulp.sweep(name, dtype, 300 if needs_mpmath else 5000)


def assert_within(bound, errors, arguments):
    worst = errors.argmax()
    assert errors[worst] <= bound, f"{errors[worst]} ulp at {[argument[worst] for argument in arguments]}"


@pytest.mark.parametrize("name", [name for name in ulp.UNARY + ulp.BINARY if name not in LOG_SUMS])
def test_accuracy_over_the_whole_range(name, measurable):
    arguments = sweep(name, measurable)
    errors = ulp.ulp_errors(apply(getattr(vmath, name), *arguments), ulp.reference(name, *arguments))
    assert_within(0 if name == "fmod" else ulp.BOUND, errors, arguments)


def test_accuracy_of_exp_for_nonpositive_arguments(measurable):
    x = -abs(*sweep("exp", measurable))
    assert_within(ulp.BOUND, ulp.ulp_errors(apply(vmath.exp_nonpositive, x), ulp.reference("exp", x)), [x])


def log_sum_errors(name, actual, a, b):
    exact = ulp.reference(name, a, b)
    return ulp.ulp_errors(actual, exact, ulp.cancelled(a, b, exact))


@pytest.mark.parametrize("name", LOG_SUMS)
def test_accuracy_of_log_sums_whose_gap_is_exact(name, measurable):
    a, b = sweep(name, measurable)
    with np.errstate(all="ignore"):
        gap_is_rounded = np.isfinite(a - b) & ((a - (a - b) != b) | ((a - b) + b != a))
    a, b = a[~gap_is_rounded], b[~gap_is_rounded]
    assert_within(ulp.BOUND, log_sum_errors(name, apply(getattr(vmath, name), a, b), a, b), (a, b))


@pytest.mark.parametrize("name", LOG_SUMS)
def test_log_sums_lose_no_more_than_torch_to_a_rounded_gap(name, measurable):
    torch = pytest.importorskip("torch")
    a, b = sweep(name, measurable)
    theirs = getattr(torch, name)(torch.from_numpy(a), torch.from_numpy(b)).numpy()
    ours = apply(getattr(vmath, name), a, b)
    assert_within(ulp.BOUND, log_sum_errors(name, ours, a, b) - log_sum_errors(name, theirs, a, b), (a, b))


@pytest.mark.parametrize("name", PREDICATES)
def test_usual_version_gives_the_same_bits(name, dtype):
    arguments = sweep(name, dtype)
    is_usual = apply(PREDICATES[name], *arguments) == 0
    assert 0.25 < is_usual.mean() < 1
    usual = apply(getattr(vmath, f"{name}_usual"), *arguments)[is_usual]
    complete = apply(getattr(vmath, name), *arguments)[is_usual]
    np.testing.assert_array_equal(usual, complete)
    np.testing.assert_array_equal(np.signbit(usual[usual == 0]), np.signbit(complete[usual == 0]))


@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        *[(name, 0, 1) for name in ("exp", "exp2", "exp_nonpositive", "cos", "cosh", "erfc")],
        *[(name, np.inf, 1) for name in ("tanh", "erf", "sigmoid")],
        *[(name, -np.inf, 0) for name in ("exp", "exp2", "exp_nonpositive", "sigmoid")],
        ("expm1", -np.inf, -1),
        ("erfc", -np.inf, 2),
        ("sigmoid", 0, 0.5),
        ("sin", np.pi / 2, 1),
        ("cos", np.pi, -1),
    ],
)
def test_exact_landmarks(name, x, expected, dtype):
    assert apply(getattr(vmath, name), np.array([x], dtype)) == expected


def test_exact_powers_and_their_logarithms(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    powers = np.ldexp(dtype.type(1), exponents)
    np.testing.assert_array_equal(apply(vmath.exp2, exponents.astype(dtype)), powers)
    np.testing.assert_array_equal(apply(vmath.log2, powers), exponents)
    np.testing.assert_array_equal(apply(vmath.log10, (10 ** np.arange(11)).astype(dtype)), np.arange(11))
    rows = [(x, y, x**y) for x in range(-99, 100) for y in range(25) if abs(x**y) < 2**info.nmant]
    x, y, expected = np.array(rows, dtype).T.copy()
    np.testing.assert_array_equal(apply(vmath.pow, x, y), expected)


def test_logaddexp2_of_equal_arguments_adds_exactly_one(dtype):
    x = np.array([-np.inf, -1, 0, 0.5, 100, np.inf], dtype)
    np.testing.assert_array_equal(apply(vmath.logaddexp2, x, x), x + 1)


def test_sin_and_cos_never_exceed_one(dtype):
    offsets = np.linspace(-4, 4, 2001) * np.sqrt(np.finfo(dtype).eps)
    x = np.add.outer(np.arange(20) * np.pi / 2, offsets).astype(dtype).ravel()
    assert abs(apply(vmath.sin, x)).max() == abs(apply(vmath.cos, x)).max() == 1


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 CPU")
def test_a_cpu_without_fma():
    selection = "accuracy or exact or same_bits or exceed"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", selection]
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout


@pytest.mark.parametrize("name", [name for name in vmath.__all__ if "usual" not in name])
def test_vectorises_for_arm_without_libm(name):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    arm = target.Target("aarch64-unknown-linux-gnu", "generic", "+neon")
    formula = getattr(vmath, f"{name}_usual" if name in CALLS_LIBM else name)
    module = build.optimised_module(loop_over(formula, as_dtype("float32")), "loop", arm)
    assembly = arm.machine().emit_assembly(module)
    assert ".4s" in assembly
    assert "\tbl\t" not in assembly
    assert "double" not in str(module.get_function("loop")), "a constant has widened the formula"
