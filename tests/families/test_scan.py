"""Scans: the running total's precision, and shapes large enough to reach every path of the driver."""

import ml_dtypes
import numpy as np
import pytest
import xarray as xr
from numpy import inf, nan
from numpy.testing import assert_array_equal

import opplugin as op
from tests.families.test_reduction import SHAPES_AND_DIMS, f32, layouts, same

pytestmark = pytest.mark.usefixtures("tier")


@pytest.mark.parametrize("dtype", [f32, np.float64])
@pytest.mark.parametrize(
    ("shape", "dim"), [case for case in SHAPES_AND_DIMS if type(case[1]) is int], ids=str
)
def test_same_bits_in_every_layout_and_in_place(shape, dim, dtype):
    x = np.random.default_rng(0).standard_normal(shape, dtype)
    expected = x.cumsum(dim, np.float64).astype(dtype)
    for threads, array in enumerate(layouts(x.copy())[::-1], 1):
        with op.options(num_threads=threads):
            assert np.array_equal(op.cumsum(array, dim), expected)
            if x.ndim > 1:  # a vector's two orders are one array
                assert op.cumsum_(array, dim) is array
                assert np.array_equal(array, expected)


def test_running_total_is_wider_than_the_result():
    assert op.cumsum(np.array([2**24, 1, 1], f32), 0)[-1] == 2**24 + 2
    same(op.cumprod(np.array([2.0**100, 2.0**100, 2.0**-100], f32), 0), [2.0**100, inf, 2.0**100], f32)
    for half in (np.float16, ml_dtypes.bfloat16):
        same(op.cumsum(np.ones((4096, 20), half), 0)[-1], [4096] * 20, half)


def test_nan_reaches_only_later_results():
    same(op.cumsum(np.array([1, inf, -inf, 2], f32), 0), [1, inf, nan, nan], f32)
    same(op.cumprod(np.array([2, 0, inf, 2], f32), 0), [2, 0, nan, nan], f32)


def test_integers_widen_except_in_place():
    x = np.array([100, 100, 100], np.int8)
    same(op.cumsum(x, 0), [100, 200, 300], np.int64)
    same(op.cumsum_(x, 0), [100, -56, 44], np.int8)
    flags = np.ones(3, bool)
    same(op.cumsum(flags, 0), [1, 2, 3], np.int64)
    with pytest.raises(RuntimeError, match="bool"):
        op.cumsum_(flags, 0)


def test_out_overlapping_the_input():
    x = np.arange(1, 6, dtype=f32)
    op.cumsum(x[:-1], 0, out=x[1:])
    same(x, [1, 1, 3, 6, 10], f32)


def test_input_that_repeats():
    for line in (np.arange(40, dtype=f32), np.arange(40, dtype=f32)[:, None]):
        x = np.broadcast_to(line, (40, 40))
        for dim in (0, 1):
            assert_array_equal(op.cumsum(x, dim), x.cumsum(dim))


def test_named_dim_keeps_its_labels():
    x = xr.DataArray(np.ones((2, 3)), {"time": [5, 6, 7]}, ("site", "time"))
    xr.testing.assert_identical(op.cumsum(x, "time"), x.copy(data=x.values.cumsum(1)))
