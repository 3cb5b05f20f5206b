"""Edge cases of the unary operators, on both tiers."""

import cmath
from math import inf, nan

import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16, finfo
from numpy.testing import assert_allclose, assert_array_equal

import opplugin as op
from opplugin.legacy import OpCommand
from opplugin.testing.calls import on_tier
from tests.harness.judge import Expectation
from tests.opinfo import ROWS
from tests.runtime.guarded import between_guards

pytestmark = pytest.mark.usefixtures("tier")

FLOATS = np.float16, bfloat16, np.float32, np.float64


def assert_same(actual, expected, dtype):
    """Equal, down to the sign of zero."""
    assert actual.dtype == dtype
    actual, expected = actual.astype(np.float64), np.array(expected, dtype).astype(np.float64)
    assert_array_equal(actual, expected)
    assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        ("tanh", [95, -95, 1e-20, -0.0, inf], [1, -1, 1e-20, -0.0, 1]),
        ("sigmoid", [1000, -1000, inf, -inf, nan], [1, 0, 1, 0, nan]),
        ("abs", [-0.0, -inf, nan], [0, inf, nan]),
        ("neg", [0, -0.0, inf], [-0.0, 0, -inf]),
        ("sign", [nan, -0.0, -inf, 1e-7], [0, 0, -1, 1]),
        ("reciprocal", [0, -0.0, -inf], [inf, -inf, -0.0]),
        ("rsqrt", [0, -0.0, -1, inf], [inf, -inf, nan, 0]),
        ("round", [0.5, 1.5, 2.5, -0.5, 65504, inf], [0, 2, 2, -0.0, 65504, inf]),
        ("floor", [-0.0, -1e-7, 0.75, nan], [-0.0, -1, 0, nan]),
        ("ceil", [-0.75, 1e-7, -inf], [-0.0, 1, -inf]),
        ("trunc", [-0.75, 1.75, inf], [-0.0, 1, inf]),
    ],
)
def test_saturation_zeros_and_ties(name, x, expected, dtype):
    repeats = 33  # into the vector loop and its remainder
    assert_same(getattr(op, name)(np.array(x * repeats, dtype)), expected * repeats, dtype)


def test_integers_stay_exact_and_wrap():
    x = np.array([-(2**63), 2**63 - 1, 2**53 + 1])
    for function in op.floor, op.ceil, op.round, op.trunc, op.nan_to_num:
        assert_array_equal(function(x), x, strict=True)
    assert op.abs(x).tolist() == [-(2**63), 2**63 - 1, 2**53 + 1]
    assert op.neg(np.array([1, 0], np.uint8)).tolist() == [255, 0]
    assert op.square(np.array([16, -12], np.int8)).tolist() == [0, -112]
    assert op.sign(np.array([2**64 - 1, 0], np.uint64)).tolist() == [1, 0]


def test_round_to_decimals_computes_halves_in_float32():
    assert_same(op.round(np.array([15.5, 1000.5], np.float16), decimals=5), [15.5, 1000.5], np.float16)
    assert op.round(np.array([1250.0, 1350.0]), decimals=-2).tolist() == [1200, 1400]


@pytest.mark.parametrize("decimals", [400, -400, 2**62])
def test_round_to_more_decimals_than_a_float_has_is_nan(decimals):
    assert np.isnan(op.round(np.array([1.5]), decimals=decimals)).all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_to_num_replaces_each_element_once(dtype):
    x, largest = np.array([nan, inf, -inf, -0.0], dtype), finfo(dtype).max
    assert_same(op.nan_to_num(x), [0, largest, -largest, -0.0], dtype)
    assert_same(op.nan_to_num(x, inf), [inf, largest, -largest, -0.0], dtype)
    assert_same(op.nan_to_num(x, 0.1), [0.1, largest, -largest, -0.0], dtype)
    assert_same(op.nan_to_num_(x, inf, -inf, nan), [inf, -inf, nan, -0.0], dtype)


@pytest.mark.parametrize(
    ("name", "z", "expected"),
    [
        ("expm1", 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        ("log1p", 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        ("log", 1 + 1e-10j, 5e-21 + 1e-10j),
        ("exp", 709.9 + 1j, cmath.exp(709.9 + 1j)),
        ("exp", 1000, inf),
        ("cosh", -710.5 + 1j, cmath.cosh(-710.5 + 1j)),
        ("sinh", -710.5 + 1j, cmath.sinh(-710.5 + 1j)),
        ("sin", 1 - 710.5j, cmath.sin(1 - 710.5j)),
        ("sigmoid", -1000, 0),
        ("reciprocal", 1e200 + 1e200j, 5e-201 - 5e-201j),
        ("sqrt", complex(-4, -0.0), -2j),
    ],
)
def test_complex_parts_near_zero_and_overflow(name, z, expected):
    result = getattr(op, name)(np.array(z, np.complex128))
    assert_allclose([result.real, result.imag], [expected.real, expected.imag], rtol=1e-14)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: op.exp_(x), RuntimeError, "can't be cast"),
        (lambda x: op.neg(x.astype(np.int8), out=x), RuntimeError, "dtype int8"),
        (lambda x: op.round_(x, decimals=-1), NotImplementedError, "int64"),
        (lambda x: op.round_(x, decimals=1.5), TypeError, "decimals"),
        (lambda x: op.nan_to_num_(x, posinf=[1, 2]), TypeError, "posinf"),
        (lambda x: op.nan_to_num_(x, 1j), RuntimeError, "real number"),
        (lambda x: op.abs_(x.view(np.complex64)), RuntimeError, "complex64"),
        (lambda x: op.bitwise_not_(x.view(np.float64)), NotImplementedError, "float64"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(call, error, cause):
    x = np.array([15, -25])
    with pytest.raises(error, match=cause):
        call(x)
    assert x.tolist() == [15, -25]


def test_in_place_logical_not_keeps_the_dtype():
    assert_same(op.logical_not_(np.array([nan, -0.0, 2], np.float32)), [0, 1, 0], np.float32)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_huge_angles_among_usual_ones_in_place(name):
    x = np.linspace(-50, 50, 300_000, dtype=np.float32)
    x[[0, 2047, 150_001, -1]] = 1e30, -3e7, inf, 1e10
    expected = getattr(torch, name)(torch.from_numpy(x).double()).numpy()
    assert_allclose(getattr(op, f"{name}_")(x), expected, rtol=5e-7)


@pytest.mark.parametrize("name", ["exp", "abs", "isnan", "nan_to_num", "gelu", "leaky_relu"])
@pytest.mark.parametrize("view", [np.transpose, lambda x: x[::-1, 1::2], lambda x: x.reshape(-1, 7)[:, :3]])
def test_large_views_on_several_threads(name, view):
    x = np.random.default_rng(0).uniform(-9, 9, (700, 431)).astype(np.float32)
    x[::97, ::13] = nan
    row = next(row for row in ROWS if row.name == name)
    with op.options(num_threads=3):
        Expectation(row, (view(x),), {}).check(lambda: getattr(op, name)(view(x)))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant <= 52, reason="long double is float64 here")
def test_long_double_keeps_its_range_and_precision():
    x = np.array([1, inf], np.longdouble) + np.finfo(np.longdouble).eps
    with on_tier("legacy"):
        assert op.log(x)[0] > 0
        assert_array_equal(op.nan_to_num(x, 1.0), [x[0], np.finfo(np.longdouble).max])
        assert_array_equal(op.leaky_relu(-x, 0.5), -x / 2, strict=True)
        assert op.erf(x).dtype == op.gelu(x).dtype == np.longdouble


def test_log_command_takes_any_base_scale_and_shift():
    out = np.empty(2)
    command = OpCommand().name("Log").input(np.array([4.0, 13.0])).output(out)
    command.attr("base", 3.0).attr("scale", 2.0).attr("shift", 1.0).run()
    assert_allclose(out, [2, 3])


@pytest.mark.parametrize("name", ["Sigmoid", "Rsqrt", "Relu", "NanToNum"])
def test_commands_refuse_an_output_that_the_input_would_broadcast_to(name):
    out = np.zeros((3, 2))
    with pytest.raises(RuntimeError, match="shape"):
        OpCommand().name(name).input(np.ones(2)).output(out).run()
    assert not out.any()


@pytest.mark.parametrize("dtype", [np.int8, bfloat16, np.float32, np.float64, np.complex64])
@pytest.mark.parametrize("name", ["neg", "sin"])
def test_long_rows_of_every_other_element(name, dtype):
    function, x = getattr(op, name), between_guards((5, 2 * 2048 - 1), dtype, at_end=True)[:, ::2]
    x[...] = np.random.default_rng(0).uniform(-99, 99, x.shape)
    expected = function(x.copy())
    assert_array_equal(function(x), expected)
    if expected.dtype == dtype:
        assert_array_equal(function(x, out=x), expected)
