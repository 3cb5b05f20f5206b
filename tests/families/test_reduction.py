"""Reductions: reported edge cases, accuracy, and shapes large enough to reach every path of the driver."""

import math
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import opplugin as op
from opplugin.testing.calls import on_tier

pytestmark = pytest.mark.usefixtures("tier")
f32 = np.float32

SHAPES_AND_DIMS = [
    ((300_001,), 0),
    ((300, 1100), 0),
    ((300, 1100), 1),
    ((40, 5000), 0),
    ((3, 70_000), 0),
    ((3, 70_000), 1),
    ((70_000, 3), 0),
    ((70_000, 3), 1),
    ((5001, 2), 1),
    ((5001, 4), 1),
    ((9000, 7), 0),
    ((9000, 7), 1),
    ((9000, 20), 0),
    ((9000, 20), 1),
    ((2000, 45), 1),
    ((3000, 10, 3), 1),
    ((20, 50, 130), 1),
    ((70, 30, 50), (0, 2)),
    ((50, 300, 7), (0, 2)),
    ((30, 5, 40, 20), (0, 2)),
    ((40, 50, 60), None),
]


def put(size, fill, dtype, exceptions):
    vector = np.full(size, fill, dtype)
    vector[list(exceptions)] = list(exceptions.values())
    return vector


def same(result, expected, dtype):
    assert_array_equal(result, np.array(expected, dtype), strict=True)


def layouts(x):
    """The same values, in C order, Fortran order, with gaps and backwards."""
    gapped = np.empty((*x.shape[:-1], 2 * x.shape[-1] + 1), x.dtype)[..., 1::2]
    gapped[...] = x
    return x, np.asfortranarray(x), gapped, np.flip(np.flip(x).copy())


@pytest.mark.parametrize(("name", "sign"), [("min", 1), ("max", -1)])
class TestExtremes:
    def test_first_nan_wins(self, name, sign):
        x = sign * np.array([[4, nan, -inf, nan], [2, 7, -3, 5]], f32)
        values, indices = getattr(op, name)(x, dim=1)
        same(values, [nan, -3 * sign], f32)
        same(indices, [1, 2], np.int64)
        same(getattr(op, f"arg{name}")(x, dim=1), [1, 2], np.int64)

    @pytest.mark.parametrize("at", [0, 64, 130, 70_000, 99_999])
    def test_nan_is_seen_anywhere(self, name, sign, at):
        x = put(max(at + 1, 131), 2, f32, {at: nan})
        for result in (getattr(op, name)(x), getattr(op, f"a{name}")(x), *op.aminmax(x)):
            same(result, nan, f32)
        assert getattr(op, f"arg{name}")(x) == at

    def test_values_equal_to_the_start(self, name, sign):
        values, indices = getattr(op, name)(np.full((2, 19), sign * inf, f32), dim=1)
        same(values, [sign * inf] * 2, f32)
        same(indices, [0, 0], np.int64)
        worst = 127 if sign > 0 else -128
        value, index = getattr(op, name)(np.full(19, worst, np.int8), dim=0)
        same(value, worst, np.int8)
        assert index == 0
        same(getattr(op, name)(np.full(5, sign * inf)), sign * inf, np.float64)

    def test_first_of_two_zeros_wins(self, name, sign):
        values, indices = getattr(op, name)(np.array([[0.0, -0.0], [-0.0, 0.0]], f32), dim=1)
        assert (np.signbit(values).tolist(), indices.tolist()) == ([False, True], [0, 0])

    def test_dim_of_size_one(self, name, sign):
        assert not getattr(op, f"arg{name}")(np.arange(40000, dtype=f32).reshape(-1, 1), dim=1).any()

    def test_empty(self, name, sign):
        x = np.zeros((0, 3), f32)
        values, indices = getattr(op, name)(x, dim=1)
        same(values, [], f32)
        same(indices, [], np.int64)
        for function in (name, f"a{name}", f"arg{name}", "aminmax"):
            with pytest.raises(IndexError, match="non-zero size"):
                getattr(op, function)(x, dim=0)

    def test_offsets_past_two_gigabytes(self, name, sign):
        x = np.zeros(2**31 + 64, np.int8)  # only the five pages that are read get memory
        x[2**31] = -5 * sign
        value, index = getattr(op, name)(x[:: 2**29], dim=0)
        same(value, -5 * sign, np.int8)
        same(index, 4, np.int64)


@pytest.mark.parametrize(("shape", "dim"), SHAPES_AND_DIMS, ids=str)
def test_large_shapes_in_every_layout(shape, dim):
    x = np.random.default_rng(0).integers(0, 50, shape).astype(f32)  # many ties, and sums that are exact
    wide, rare = x.astype(np.float64), np.random.default_rng(1).random(shape) < 1e-3
    total, variance, first = wide.sum(dim), wide.var(dim, ddof=1), None
    if not isinstance(dim, tuple):
        first = x.argmax(dim)
    for array, flags in zip(layouts(x), layouts(rare), strict=True):
        assert_array_equal(op.sum(array, dim), total)
        assert_allclose(op.var(array, dim), variance, rtol=2e-7)
        assert_array_equal(op.any(flags, dim), rare.any(dim))
        if first is not None:
            assert_array_equal(op.argmax(array, dim), first)


@pytest.mark.parametrize(("shape", "dim"), SHAPES_AND_DIMS, ids=str)
def test_same_bits_for_any_thread_count(shape, dim):
    x, results = np.random.default_rng(0).standard_normal(shape, f32), set()
    for threads in (1, 2, 5):
        with op.options(num_threads=threads):
            results.add(op.sum(x, dim).tobytes() + op.logsumexp(x, dim or 0).tobytes())
    assert len(results) == 1


def test_small_terms_survive_a_large_one():
    assert_allclose(op.sum(put(100001, 1, f32, {0: 2**24})), 16877216, rtol=2e-6)


@pytest.mark.parametrize(("shape", "dim"), [((300000, 2), 0), ((100000, 17), 0), *SHAPES_AND_DIMS], ids=str)
def test_sums_are_pairwise_along_any_axis(shape, dim):
    count = np.ones(shape, np.int8).sum(dim).max()
    for x in (*layouts(np.full(shape, 0.1, f32))[:3], np.broadcast_to(f32(0.1), shape)):
        for function in (op.sum, op.nansum):
            assert_allclose(function(x, dim), count * 0.1, rtol=1e-6)
        for function in (op.mean, op.nanmean):
            assert_allclose(function(x, dim), 0.1, rtol=1e-6)


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_halves_are_added_in_float32(half):
    same(op.sum(np.ones(1024, half)), 1024, half)
    same(op.sum(np.ones((4096, 2), half), 0), [4096, 4096], half)
    same(op.mean(np.full(70000, 3, half)), 3, half)


@pytest.mark.parametrize(("dtype", "mean"), [(f32, 2.0**22), (np.float64, 2.0**50)])
def test_spread_is_stable_for_a_large_mean(dtype, mean):
    noise = np.random.default_rng(0).integers(-3, 4, (5000, 40)).astype(np.float64)
    noise[0, 0] = 1e4  # the first element says nothing of the mean
    for dim in (None, 0, 1):
        result = op.std((noise + mean).astype(dtype), dim)
        assert_allclose(result, noise.std(dim, ddof=1), rtol=1e-7 if dtype is f32 else 1e-12)


def test_spread_at_the_ends_of_the_range():
    for size in (1e30, 1e-30):
        assert_allclose(op.std(np.array([size, -size], f32), correction=0), size, rtol=1e-7)
    same(op.var(np.full(1000, 0.1)), 0, np.float64)
    same(op.var(np.array([1e200, -1e200])), inf, np.float64)
    same(op.var(np.array([[inf, 1], [1, inf], [nan, 1]], f32), 1), [nan] * 3, f32)


def test_spread_warns_on_every_call_without_freedom():
    for _ in range(2):
        with pytest.warns(UserWarning, match="degrees of freedom"):
            same(op.var(np.ones(1, f32)), nan, f32)


def test_logsumexp_of_extreme_values():
    x = np.array(
        [[-inf, -inf], [inf, inf], [inf, -inf], [nan, inf], [1000, 1000], [-1000, -inf], [3e38, -3e38]], f32
    )
    expected = [-inf, inf, inf, nan, 1000 + math.log(2), -1000, 3e38]
    padded = np.concatenate([np.full((len(x), 300), -inf, f32), x], axis=1)
    for rows in (x, padded, np.asfortranarray(padded)):
        assert_allclose(op.logsumexp(rows, 1), expected, rtol=1e-7)


@pytest.mark.parametrize("tier", ["aclnn"], indirect=True)
@pytest.mark.parametrize("name", ["logsumexp", "var", "nanmean"])
def test_no_temporary_of_the_inputs_size(name):
    x = np.ones((1000, 1000), f32)
    for dim in (0, 1):
        getattr(op, name)(x, dim)
        tracemalloc.start()
        getattr(op, name)(x, dim)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 10


@pytest.mark.parametrize("at", [0, 63, 4096, 40_000, 199_999])
def test_one_element_decides_wherever_it_is(at):
    rows = np.zeros((3, 200_000), bool)
    rows[0, 5], rows[1, at] = True, True
    same(op.any(rows, 1), [True, True, False], bool)
    same(op.all(~rows, 1), [False, False, True], bool)
    assert op.any(rows[1])
    assert op.any(rows[1:, :-1]) == (at < 199_999)


def test_any_nonzero_byte_is_true():
    flags = np.array([2, 4, 255] * 50, np.uint8).view(bool)
    assert (op.all(flags), op.sum(flags), op.count_nonzero(flags)) == (True, 150, 150)


def test_reducing_nothing_gives_the_identity():
    identities = {
        "sum": 0,
        "nansum": 0,
        "prod": 1,
        "mean": nan,
        "nanmean": nan,
        "logsumexp": -inf,
        "all": 1,
        "any": 0,
    }
    for name, identity in identities.items():
        assert_array_equal(getattr(op, name)(np.zeros((3, 0, 40), f32), 1), np.full((3, 40), identity))


def test_out_stands_in_for_dtype():
    x = np.array([2**24, 1, 0.5, 0.5], f32)
    for dtype, expected in (("f8", 2**24 + 2), (">f8", 2**24 + 2), ("i8", 2**24 + 1)):
        assert op.sum(x, 0, out=np.empty((), dtype)) == expected
    out = np.array(7.0)
    with pytest.raises(RuntimeError, match="dtype float32"):
        op.sum(x, 0, dtype="float32", out=out)
    assert out == 7


def test_dtype_converts_before_reducing():
    same(op.sum(np.array([1.5, 1.5], f32), dtype=np.int32), 2, np.int32)
    same(op.nansum(np.array([1.5, nan, 1.5], f32), dtype=np.int32), 2, np.int32)
    same(op.sum(np.array([100, 100]), dtype=np.int8), -56, np.int8)
    same(op.sum(np.array([1, -1]), dtype=bool), True, bool)
    same(op.mean(np.array([1, 2]), dtype="float32"), 1.5, f32)
    same(op.sum(np.full(3, 60000, np.uint16)), 180000, np.uint64)


def test_long_double():
    with on_tier("legacy"):
        x = np.array([1, np.finfo(np.longdouble).eps], np.longdouble)
        same(op.sum(x), x[0] + x[1], np.longdouble)
        assert op.var(x).dtype == op.logsumexp(x, 0).dtype == np.longdouble
