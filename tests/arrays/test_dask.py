import math
import random

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

import opplugin as op
from opplugin import settings
from opplugin.custom.define import forget
from opplugin.dtypes import BFLOAT16, COMPLEX128, FLOAT16, FLOAT32, INT32
from opplugin.testing.calls import on_tier
from opplugin.testing.judge import listed, mapped
from tests.arrays.samples import assert_same, calls, family
from tests.opinfo import ROWS

POINTWISE = "unary", "binary", "ternary", "activation"
ACROSS_BLOCKS = "reduction", "loss", "normalization", "scan", "ordering"
X = np.random.default_rng(0).uniform(-3, 3, (23, 10)).astype(np.float32)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def uneven(array, generator):
    cuts = [
        sorted(generator.choices(range(size + 1), k=generator.choice((0, 1, 1, 2)))) for size in array.shape
    ]
    chunks = [np.diff([0, *each, size]).tolist() for each, size in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, tuple(map(tuple, chunks)))


def unreadable(shape, chunks, dtype=np.float32):
    def fail(block):
        raise AssertionError("a block was computed")

    return da.empty(shape, chunks=chunks, dtype=dtype).map_blocks(
        fail, meta=np.empty((0,) * len(shape), dtype)
    )


def check(lazy, expected, **tolerance):
    for array, result in zip(listed(lazy), listed(expected), strict=True):
        assert isinstance(array, da.Array)
        assert (array.shape, array.dtype) == (result.shape, result.dtype)
    assert_same(dask.compute(*listed(lazy)), expected, **tolerance)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("row", [row for row in ROWS if row.name != "arange"], ids=str)  # it takes no array
def test_blocks_give_what_memory_gives(row):
    """On the legacy tier, which compiles nothing: how a call is split does not depend on the tier."""
    function, generator = getattr(op, row.name), random.Random(str(row))
    is_split = family(row) in ACROSS_BLOCKS or row.name == "index_select"
    runs = is_split or family(row) in POINTWISE or row.name == "masked_fill"
    shapes = ((5, 7), (), (0, 3), (3, 4, 6), (67,)) if is_split else ((5, 7),)
    for dtype in (FLOAT32, FLOAT16, INT32, COMPLEX128) if is_split else (FLOAT32, INT32):
        with on_tier("legacy"):
            for args, kwargs, expected in calls(row, dtype, shapes):
                args, kwargs = mapped(lambda array: uneven(array, generator), np.ndarray, (args, kwargs))
                if not runs or (row.name == "where" and len(args) == 1):
                    with pytest.raises(TypeError, match="cannot run by blocks"):
                        function(*args, **kwargs)
                else:
                    check(function(*args, **kwargs), expected, slack=row.slack, scale=row.scale)


@pytest.mark.parametrize("dim", [0, 1, None])
def test_the_first_of_equals_and_the_first_nan_have_global_indices(dim):
    ties = np.random.default_rng(1).integers(0, 3, (40, 9)).astype(np.float32)
    ties[0, :5] = 1
    with_nan = ties.copy()
    with_nan[[7, 6, 30], [1, 8, 8]] = np.nan
    for x in ties, with_nan:
        lazy = da.from_array(x, (4, (2, 6, 1)))
        check(op.argmin(lazy, dim), op.argmin(x, dim))
        check(op.min(lazy, dim), op.min(x, dim), slack=0)


def test_half_totals_are_rounded_once():
    x = np.full(3000, 300, np.float16)
    lazy = da.from_array(x, ((1, 2500, 499),))
    assert op.mean(lazy).compute() == 300
    assert op.mse_loss(lazy, lazy - 100).compute() == 10_000
    signs = da.from_array(np.concatenate([x, -x, [0.5]], dtype=np.float16), 3000)
    assert op.sum(signs).compute() == 0.5
    ones = da.ones(1028, chunks=257, dtype=BFLOAT16.numpy)
    assert op.sum(da.concatenate([ones, -ones[:1000]])).compute() == 28


def test_totals_of_blocks_are_added_in_float64():
    assert op.sum(da.from_array(np.float32([2**24, 1, 1, 1, -(2**24)]), 1)).compute() == 3
    x = X + np.float32(1e5)
    check(op.var(da.from_array(x, 4)), op.var(x))


def test_nothing_is_computed_by_a_call_and_bad_calls_fail_at_once():
    x = unreadable((10**6, 10**4), (10**5, 10**4))
    assert op.min(op.softmax(op.exp(x), 1), 0).indices.shape == (10**4,)
    for call, error, cause in [
        (lambda: op.add(x, x.T), RuntimeError, "must match"),
        (lambda: op.sum(x, 2), IndexError, "out of range"),
        (lambda: op.index_select(x, 0, [10**6]), IndexError, "out of range"),
        (lambda: op.sort(unreadable((10**9,), 10**8)), ValueError, "cannot run by blocks"),
        (lambda: op.exp_(x), TypeError, "no in-place"),
        (lambda: op.exp(X, out=x), TypeError, "no out="),
        (lambda: op.exp_(xr.DataArray(x)), TypeError, "no in-place"),
        (lambda: op.exp([x]), TypeError, "would all be loaded"),
        (lambda: op.exp([[x]]), TypeError, "would all be loaded"),
        (lambda: op.sum(x[x[:, 0] > 0]), ValueError, "compute_chunk_sizes"),
        (lambda: op.sum(da.ma.masked_less(x, 0)), TypeError, "mask"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_whole_rows_do_not_grow_the_blocks():
    assert op.softmax(unreadable((1000, 1000), 100), 1).chunksize == (10, 1000)


def test_index_select_reads_only_the_blocks_that_it_names():
    lazy = da.concatenate([da.from_array(X, 6), unreadable((5, 10), 6)])
    index = np.random.default_rng(2).integers(0, len(X), 50)
    picked = op.index_select(lazy, 0, index)
    assert picked.chunksize == (6, 6)
    check(picked, X[index], slack=0)


def test_arrays_in_memory_join_in_and_keep_their_rank_for_promotion():
    lazy = da.from_array(X, 7)
    check(op.add(lazy, X[0], alpha=2), op.add(X, X[0], alpha=2), slack=0)
    check(op.add(lazy, da.from_array(np.array(0.5))), op.add(X, np.array(0.5)), slack=0)


@op.fuse
def standardised_error(x, y):
    error = op.abs(x - y) * 2
    return op.mean(error), error - op.mean(error, 0)


def test_a_fused_function_stays_fused_in_each_block():
    x = da.from_array(X, (12, 10))
    check(standardised_error(x, X[0]), standardised_error(X, X[0]), scale=10)
    with op.profile() as profile:
        standardised_error(x, X[0])[0].compute()
    assert [event.route.api for event in profile.events] == ["aclnnFused"] * x.npartitions


def test_users_own_operators(tier):
    @op.define_op(combine=lambda a, b: a + b, finish=lambda total, count: math.sqrt(total / count))
    def root_mean_gap(x, y):
        return (x - y) ** 2

    try:
        check(root_mean_gap(da.from_array(X, 2), X[0], 0), root_mean_gap(X, X[0], 0))
    finally:
        forget(root_mean_gap)


def test_settings_are_those_of_the_call_not_of_compute():
    x = da.from_array(X, 12)
    with op.options(force_legacy=True):
        legacy = op.abs(x)
    assert legacy.name != op.abs(x).name
    assert op.abs(x).name == op.abs(x).name
    seen = []

    def note(operator, scope, *call):
        seen.append((scope.settings.force_legacy, scope.settings.num_threads))
        return operator.run(scope, *call)

    with op.options(num_threads=4), settings.observed(note):
        legacy.compute()
    assert seen == [(True, 1)] * 2


def test_inside_a_data_array():
    labelled = xr.DataArray(X, {"time": np.arange(23)}, ("time", "site"))
    chunked, by_time = labelled.chunk(time=12), labelled.isel(site=0)
    for call in (
        lambda x: op.min(x, "time").indices,
        lambda x: op.minimum(by_time, x.T),
        lambda x: op.mse_loss(x, by_time),
        lambda x: op.softmax(x, "time"),
        lambda x: op.index_select(x, "time", [20, 3]),
        lambda x: standardised_error(x, by_time)[0],
    ):
        with on_tier("legacy"):
            lazy, expected = call(chunked), call(labelled)
            assert isinstance(lazy.data, da.Array)
            assert lazy.name == expected.name
            xr.testing.assert_allclose(lazy.compute(), expected)
