"""What the generic tests do not reach: rulings, exact ends, errors and large arrays."""

import math

import numpy as np
import pytest

import opplugin
from tests.families.test_binary import assert_equal

pytestmark = pytest.mark.usefixtures("tier")


def test_where_with_only_a_condition_gives_indices():
    condition = np.array([[0, 2, 0], [3, 0, 4]])
    for ours, theirs in zip(opplugin.where(condition), np.where(condition), strict=True):
        assert_equal(ours, theirs)
    with pytest.raises(TypeError, match="missing required argument 'other'"):
        opplugin.where(condition > 0, 1)


def test_where_takes_two_numbers_and_warns_of_bytes():
    assert_equal(opplugin.where(np.array([True, False]), 1, 2.5), [1, 2.5], np.float32)
    for _ in range(2):
        with pytest.warns(UserWarning, match="uint8"):
            assert_equal(opplugin.where(np.array([2, 0], np.uint8), 1, 0), [1, 0], np.int64)


def test_clamp_uses_a_scalars_true_value():
    x = np.array([0, 7, 200], np.uint8)
    assert_equal(opplugin.clamp(x, -1, 300), x)
    assert_equal(opplugin.clamp(x, np.array(-1), 9), [0, 7, 9], np.uint8)
    assert_equal(opplugin.clamp(x, 300, 9), [9, 9, 9], np.uint8)
    assert_equal(opplugin.clamp(np.array(300), max=x), x)
    assert_equal(opplugin.clamp(np.array(-1), x), x)
    for arguments in ((x, 300), (x, 300, 400), (x, 0, -1), (np.array(300), x), (np.array(-1), None, x)):
        with pytest.raises(RuntimeError, match="cannot hold"):
            opplugin.clamp(*arguments)


def test_clamp_passes_nan_on_from_any_operand():
    assert np.isnan(opplugin.clamp(*np.where(np.eye(3), math.nan, 1))).all()
    for limits in ((math.nan, 1), (0, math.nan), (None, math.nan)):
        assert np.isnan(opplugin.clamp(np.ones(70, np.float32), *limits)).all()


def test_lerp_is_exact_at_both_ends():
    start, end = np.array([[1e8, 0.1], [0.1, -1e8]], np.float32)
    for weight, expected in ((0, start), (1, end)):
        assert_equal(opplugin.lerp(start, end, weight), expected)
        assert_equal(opplugin.lerp(start, end, np.full(2, weight, np.float32)), expected)


def test_half_products_are_rounded_once():
    one, large = np.ones(3, np.float16), np.full(3, 1024, np.float16)
    assert_equal(opplugin.addcmul(one, large, large, value=2.0**-10), large + 1)
    assert_equal(opplugin.addcdiv(one, one, large, value=2.0**20), large + 1)


def test_large_arrays_in_mixed_layouts_and_in_place():
    random = np.random.default_rng(0)
    x, y, row = (
        random.integers(-99, 99, shape).astype(np.float32) for shape in ((530, 700), (700, 530), 700)
    )
    assert_equal(opplugin.where(x > 0, y.T, row), np.where(x > 0, y.T, row))
    assert_equal(opplugin.clamp(x, y.T, row), np.minimum(np.maximum(x, y.T), row))
    expected = x + 2 * x[::-1] * row
    assert_equal(opplugin.addcmul_(x, x[::-1], row, value=2), expected)


@pytest.mark.parametrize("position", range(3))
def test_out_may_be_any_operand(position):
    for name, keywords in (("lerp", {}), ("addcmul", {"value": 3}), ("addcdiv", {"value": 3}), ("clamp", {})):
        function, operands = getattr(opplugin, name), list(np.random.default_rng(0).random((3, 9)))
        expected = function(*operands, **keywords)
        assert_equal(function(*operands, **keywords, out=operands[position]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: opplugin.where(x, x, x), "boolean"),
        (lambda x: opplugin.where(x > 0, x, 300), "without overflow"),
        (lambda x: opplugin.clamp(x), "At least one"),
        (lambda x: opplugin.clamp_(x, 1.5), "dtype"),
        (lambda x: opplugin.lerp(x * 1.0, x, 0.5), "for `end`"),
        (lambda x: opplugin.addcmul_(x, x, x, value=300), "without overflow"),
        (lambda x: opplugin.addcdiv(x * 1.0, x, x), "Integer division"),
    ],
)
def test_bad_arguments(call, message):
    x = np.ones(2, np.int8)
    with pytest.raises(RuntimeError, match=message):
        call(x)
    assert (x == 1).all()
