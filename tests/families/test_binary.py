"""What the generic tests do not reach: rulings, extreme values, numbers that share a plan, large arrays."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest

import opplugin
from opplugin.dtypes import BFLOAT16
from opplugin.testing.calls import on_tier

INF, NAN = math.inf, math.nan

pytestmark = pytest.mark.usefixtures("tier")


def assert_equal(ours, expected, dtype=None):
    np.testing.assert_array_equal(ours, np.asarray(expected, dtype), strict=True)


def wrapped(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


def truncated(x, y):
    return math.trunc(Fraction(x, y))


DIVISIONS = {
    "floor_divide": (opplugin.floor_divide, operator.floordiv),
    "trunc": (lambda x, y, **out: opplugin.div(x, y, rounding_mode="trunc", **out), truncated),
    "remainder": (opplugin.remainder, operator.mod),
    "fmod": (opplugin.fmod, lambda x, y: x - y * truncated(x, y)),
}


@pytest.mark.parametrize("name", DIVISIONS)
@pytest.mark.parametrize("dtype", ["int16", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integer_division_is_exact_and_wraps(name, dtype):
    ours, exact = DIVISIONS[name]
    limits = np.iinfo(dtype)
    centres = 0, 7, 49, 2**15, 2**16, 2**24, 2**31, 2**32, 3**30, 2**50 - 2, 2**53, 2**63, 2**64
    near = {sign * centre + step for centre in centres for sign in (1, -1) for step in (-1, 0, 1)}
    for largest in (2**50 - 1, 2**64):  # 64-bit integers below the first are divided as floats
        values = [value for value in near if limits.min <= value <= limits.max and abs(value) <= largest]
        pairs = [(x, y) for x, y in itertools.product(values, values) if y]
        pairs += [(y * truncated(x, y), y) for x, y in pairs]
        x, y = np.array(pairs, dtype).T.copy()
        assert_equal(ours(x, y), wrapped(itertools.starmap(exact, pairs), dtype))


@pytest.mark.parametrize("name", DIVISIONS)
def test_integer_division_by_zero_writes_nothing(name):
    divide = DIVISIONS[name][0]
    x, y = np.full(300_000, 7, np.int32), np.ones(300_000, np.int32)
    for good, bad in ((y, np.append(y[1:], np.int32(0))), (1, 0), (2**32 + 1, 2**32)):
        divide(x, good, out=y.copy())
        out = y.copy()
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            divide(x, bad, out=out)
        assert (out == 1).all()
    assert divide(x[:0], 0).size == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_division_rounds_the_true_quotient(dtype):
    sizes = 0.0, 1e-40, 0.1, 0.3, 1.0, 6.0, 1e5, INF, NAN
    x, y = (grid.ravel() for grid in np.meshgrid(*[np.array([*sizes, *(-s for s in sizes)], dtype)] * 2))
    with np.errstate(all="ignore"):
        floored = np.floor_divide(x, y)
        assert_equal(opplugin.remainder(x, y), np.remainder(x, y))
    ours, numbers = opplugin.floor_divide(x, y), ~np.isnan(floored)
    np.testing.assert_allclose(ours, floored, rtol=2 * np.finfo(dtype).eps)
    assert_equal(np.signbit(ours[numbers]), np.signbit(floored[numbers]))


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_use_a_scalars_true_value(name):
    ours, exact = getattr(opplugin, name), getattr(operator, name)
    for dtype, numbers in (("uint8", (100, -3, 255, 256, 356)), ("int64", (2**63 - 1, 2**63))):
        values = [np.iinfo(dtype).min, 100, np.iinfo(dtype).max]
        for number in numbers:
            assert ours(np.array(values, dtype), number).tolist() == [exact(x, number) for x in values]
    values = np.array([0, 44, 255], np.uint8)
    for number in (44, 300, -212):
        assert ours(np.array(number), values).tolist() == [exact(number, x) for x in values.tolist()]


def test_extremes_and_logic_use_a_scalars_true_value():
    x = np.array([0, 7, 200], np.uint8)
    for function, harmless, too_far in (
        (opplugin.minimum, 300, -1),
        (opplugin.fmin, 300, -1),
        (opplugin.maximum, -1, 300),
        (opplugin.fmax, -1, 300),
    ):
        assert_equal(function(x, harmless), x)
        assert_equal(function(x, np.array(harmless)), x)
        with pytest.raises(RuntimeError, match="cannot hold"):
            function(x, too_far)
    assert opplugin.logical_and(x, 256).tolist() == [False, True, True]
    assert_equal(opplugin.add(x, 300), [44, 51, 244], np.uint8)


def test_nan_and_infinities():
    x, y = np.array([NAN, 6, -INF, NAN], np.float32), np.array([3, NAN, NAN, NAN], np.float32)
    for function in (opplugin.minimum, opplugin.maximum, opplugin.logaddexp, opplugin.logaddexp2):
        assert np.isnan(function(x, y)).all()
    for function in (opplugin.fmin, opplugin.fmax):
        assert_equal(function(x, y), [3, 6, -INF, NAN], np.float32)
    assert_equal(opplugin.xlogy(0.0, np.array([0, -1, INF, NAN], np.float32)), [0, 0, 0, NAN], np.float32)
    assert opplugin.add(np.array([complex(INF, 1)]), np.array([complex(INF, 2)])) == complex(INF, 3)


def test_log_add_exp_keeps_a_tiny_term():
    zeros, y = np.zeros(2, np.float32), np.array([-40, -80], np.float32)
    np.testing.assert_allclose(opplugin.logaddexp(zeros, y), np.exp([-40, -80]), rtol=1e-6)
    np.testing.assert_allclose(opplugin.logaddexp2(zeros, y), np.exp2([-40, -80]) / math.log(2), rtol=1e-6)


def test_a_number_that_scales_halves_is_not_rounded_to_half():
    x = np.array([2**-10, 0.5], np.float16)
    assert_equal(opplugin.mul(x, 2.0**16), [64, 2**15], np.float16)
    assert_equal(opplugin.mul(2.0**16, x), [64, 2**15], np.float16)
    assert_equal(opplugin.div(x[1:], 2.0**17), [2**-18], np.float16)
    values = np.arange(256).astype(BFLOAT16.numpy)
    expected = (values.astype(np.float32) * np.float32(0.3)).astype(values.dtype)
    assert opplugin.mul(values, 0.3).tobytes() == expected.tobytes()


def test_a_notable_numbers_plan_serves_no_other_number():
    x = np.array([0.25, 3.0, 7.0])
    for notable in (-2, -1, -0.5, 0, 0.5, 1, 2, 3):
        for number in (notable, float(notable), notable + 1e-9, notable - 1e-9, notable + 1, notable - 1):
            np.testing.assert_allclose(opplugin.pow(x, number), x**number, rtol=1e-14)
            np.testing.assert_allclose(opplugin.add(x, x, alpha=number), x * (1 + number), atol=1e-14)
            np.testing.assert_allclose(opplugin.sub(x, x, alpha=number), x * (1 - number), atol=1e-14)


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_integer_powers_wrap(dtype):
    bases = -128, -3, -2, -1, 0, 1, 2, 3, 127
    for exponents in (range(64), range(60, 128)):
        pairs = list(itertools.product(bases, exponents))
        x, y = np.array(pairs, dtype).T.copy()
        assert_equal(opplugin.pow(x, y), wrapped(itertools.starmap(pow, pairs), dtype))
    x = np.array(bases, dtype)
    assert_equal(opplugin.pow(x, np.full_like(x, -3)), [0, 0, 0, -1, 0, 1, 0, 0, 0], dtype)
    with pytest.raises(RuntimeError, match="negative integer powers"):
        opplugin.pow(x, -3)


def test_one_unusual_element_changes_no_other():
    random = np.random.default_rng(0)
    x, y = (random.uniform(0.5, 9, shape).astype(np.float32) for shape in ((700, 530), (530, 700)))
    for ours, theirs in ((opplugin.pow, np.power), (opplugin.fmod, np.fmod)):
        usual, spoiled = ours(x.T, y), x.copy()
        np.testing.assert_allclose(usual, theirs(x.T, y, dtype=np.float64), rtol=3e-7)
        spoiled[::90, ::70] = NAN
        assert_equal(ours(spoiled.T, y), np.where(np.isnan(spoiled.T), np.float32(NAN), usual))


def test_in_place_forms_keep_the_dtype():
    x = np.array([1, 2, 3], np.int32)
    with pytest.raises(RuntimeError, match="can't be cast"):
        opplugin.div_(x, 2)
    with pytest.raises(RuntimeError, match="shape"):
        opplugin.add_(x, np.ones((2, 3), np.int32))
    assert_equal(opplugin.sub_(x, x[::-1], alpha=2), [-5, -2, 1], np.int32)
    assert_equal(opplugin.lt_(x, 0), [1, 1, 0], np.int32)


@pytest.mark.parametrize(
    ("name", "keywords", "error", "message"),
    [
        ("add", {"alpha": 1.0}, RuntimeError, "must not be a floating point"),
        ("add", {"alpha": True}, RuntimeError, "Boolean alpha"),
        ("add", {"alpha": 300}, RuntimeError, "without overflow"),
        ("sub", {"alpha": [1, 2]}, TypeError, "must be a number"),
        ("div", {"rounding_mode": "ceil"}, RuntimeError, "trunc, floor"),
        ("div", {"rounding_mode": 1}, TypeError, "rounding_mode"),
    ],
)
def test_bad_keywords(name, keywords, error, message):
    function, x = getattr(opplugin, name), np.ones(2, np.int8)
    function(x, x)
    with pytest.raises(error, match=message):
        function(x, x, **keywords)


def test_long_double_keeps_its_precision():
    x = np.array([1, 2], np.longdouble) / 3
    with on_tier("legacy"):
        assert_equal(opplugin.add(x, x, alpha=2), x + 2 * x)
        assert_equal(opplugin.pow(x, 0.5), np.sqrt(x))
        assert_equal(opplugin.remainder(x, 0.25), x % 0.25)
