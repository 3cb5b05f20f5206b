"""Fused functions give what their operators give one by one, in the launches and memory promised."""

import os
import random
import tracemalloc

import numpy as np
import pytest

import opplugin as op
from opplugin.dtypes import BFLOAT16, FLOAT32, FLOAT64, INT32
from opplugin.fusion.tracing import Traced
from opplugin.runtime import kernels
from opplugin.testing.calls import on_tier
from opplugin.testing.draw import LAYOUTS, Draw, laid_out
from opplugin.testing.judge import mapped
from tests.harness.judge import as_arrays
from tests.opinfo import ROWS

X, Y = np.random.default_rng(0).uniform(0.5, 2, (2, 37, 300)).astype(np.float32)


def launches(function, *arguments):
    return [launch.op for launch in op.explain(op.fuse(function), *arguments).launches]


def assert_same(ours, theirs, tolerance=1e-5):
    for fused, unfused in zip(as_arrays(ours), as_arrays(theirs), strict=True):
        assert (fused.dtype, fused.shape) == (unfused.dtype, unfused.shape)
        np.testing.assert_allclose(fused.astype(complex), unfused.astype(complex), tolerance, tolerance)


def check(function, *arguments, tolerance=1e-5):
    fused = op.fuse(function)
    with on_tier("legacy"):
        expected = fused(*arguments)
    with on_tier("aclnn"):
        for _ in range(2):  # traced, then replayed
            assert_same(fused(*arguments), expected, tolerance)


def beyond_results(function, *arguments):
    fused = op.fuse(function)
    fused(*arguments)
    tracemalloc.start()
    results = as_arrays(fused(*arguments))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - sum(result.nbytes for result in results)


def copied(array):
    return op.where(np.True_, array, array)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_every_operator_between_two_others(row):
    """Its inputs are intermediates, and so are its results."""

    def chain(args, kwargs):
        args, kwargs = mapped(copied, Traced | np.ndarray, (args, kwargs))
        results = getattr(op, row.name)(*args, **kwargs)
        return [copied(result) for result in (results if isinstance(results, tuple) else [results])]

    fused, generator = op.fuse(chain), random.Random(str(row))
    for shape in (19, 70), (0, 3), ():
        call = row.sample(Draw(generator, INT32 if "bitwise" in row.name else FLOAT32, "contiguous", shape))
        args, kwargs = (call[:-1], call[-1]) if isinstance(call[-1], dict) else (call, {})
        try:
            expected = chain(args, kwargs)
        except (RuntimeError, IndexError, ValueError) as error:
            with pytest.raises(type(error)):
                fused(args, kwargs)
        else:
            assert_same(fused(args, kwargs), expected)


STEPS = (
    lambda a, b: a + b,
    lambda a, b: a * op.tanh(b),
    lambda a, b: op.where(a > b + 0.123, a, 0.5 - b),
    lambda a, b: op.erf(op.atan(op.sigmoid(op.sin(a)))) - b,
    lambda a, b: op.mean(a, -1, True),
    lambda a, b: op.amax(a, 0, True),
    lambda a, b: op.cumsum(a, 0) / 9,
    lambda a, b: op.flip(a, (-1,)),
    lambda a, b: op.softmax(a, -1),
)


@pytest.mark.parametrize("seed", range(int(os.getenv("FUZZ_GRAPHS", "6"))))
def test_random_graphs(seed):
    def graph(*values):
        generator, values = random.Random(seed), list(values)
        for step in generator.choices(STEPS, [3, 3, 2, 2, 1, 1, 1, 1, 1], k=16):
            values.append(step(generator.choice(values[-4:]), generator.choice(values)))
        return values[-1], *generator.sample(values[3:], 2)

    check(graph, *(array.astype(float) for array in (X, Y[0], Y[:, :1])), tolerance=1e-11)


def test_pointwise_run_and_reduction_are_one_launch():
    def loss(x, y, mask):
        return op.mse_loss(op.masked_fill(op.logaddexp2(op.minimum(x, y), y), mask, 0.0), x)

    assert launches(loss, X, Y, X > 1) == ["Minimum+LogAddExp+MaskedFill+MseLoss"]
    check(loss, X, Y, X > 1)


def test_outputs_share_a_launch_and_a_subexpression():
    def both(x, y):
        shared = op.exp(x - y)
        return shared * x, shared > y, shared

    assert launches(both, X, Y) == ["Sub+Exp+Mul+Greater"]
    check(both, X, Y)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_broadcasting_and_mixed_dtypes(layout):
    def mixed(x, counts, column, half):
        y = x * counts + op.sqrt(column)
        return y / half, op.amax(y, 0)

    generator = random.Random(0)
    arguments = X, np.arange(300, dtype=np.int16), Y[:, :1].astype(np.float64), Y.astype(np.float16)
    check(mixed, *(laid_out(array, layout, generator) for array in arguments))


def test_a_broadcast_value_is_computed_once():
    assert launches(lambda x, row: x * op.exp(row), X, Y[0]) == ["Exp", "Mul"]


def test_only_a_cheap_value_is_computed_again():
    def normalised(y):
        return y / op.sum(y)

    assert launches(lambda x: normalised(x + 1), X) == ["Add+ReduceSum", "Add+RealDiv"]
    dear = launches(lambda x: normalised(op.erf(op.tanh(op.log(op.exp(op.atan(x)))))), X)
    assert dear[1:] == ["ReduceSum", "RealDiv"]


@pytest.mark.parametrize("dim", [0, 1, None])
def test_a_variance_merges_too(dim):
    def spread(x, row):
        return op.std(op.tril(x) * row + 1000, dim)

    assert launches(spread, X, Y[0])[-1].endswith("Mul+Add+ReduceStdV2")
    check(spread, X, Y[0])


def test_unused_results_cost_nothing():
    assert launches(lambda x: [op.cumsum(x, 0), -x][1], X) == ["Neg"]


def test_memory_is_the_results_when_everything_merges():
    big = np.ones((600, 500), np.float32)
    assert beyond_results(lambda x: (op.exp(x) * x + 1, x - 2), big) < 4096
    assert beyond_results(lambda x: op.mean(op.exp(x) * x), big) < 4096


def test_workspace_is_reused():
    def scans(x):
        for dim in range(8):
            x = op.cumsum(x * 0.01, dim % 2)
        return x

    big = np.ones((600, 500), np.float32)
    check(scans, big, tolerance=1e-4)
    assert beyond_results(scans, big) < 2.1 * big.nbytes


def test_long_chains_are_cut_into_kernels_that_fit():
    def polynomial(x):
        total = x
        for power in range(150):
            total = total * x + 1 / (power + 4)
        return total

    check(polynomial, X / 2.5)
    check(lambda arrays: [array + 1 for array in arrays], [X[i % 37, :40] for i in range(70)])


def test_new_shapes_and_numbers_compile_nothing(monkeypatch):
    fused = op.fuse(lambda x, y, rate, step: x - rate / (1 - 0.9**step) * op.sqrt(y))
    fused(X, Y, 0.1, 1)
    monkeypatch.setattr(kernels, "address_of", lambda *_: pytest.fail("it needed a new kernel"))
    for step, rows in enumerate((37, 5, 20), 2):
        x, y = X[:rows], Y[:rows]
        assert_same(fused(x, y, 0.1 * step, step), x - 0.1 * step / (1 - 0.9**step) * np.sqrt(y))


def test_checks_of_computed_values(tier):
    pick = op.fuse(lambda x, index: op.index_select(x, 0, index * 2) + 1)
    assert_same(pick(X, np.array([3, 0])), X[[6, 0]] + 1)
    with pytest.raises(IndexError, match="38"):
        pick(X, np.array([3, 19]))
    divide = op.fuse(lambda a, b: op.sum((a + 1) // (b - 1)))
    assert divide(np.array([5, 8]), np.array([3, 4])) == 6
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        divide(np.array([5, 8]), np.array([3, 1]))


def test_integers_wrap_at_every_step():
    check(lambda x: (x * 100 + 100) / 2, np.arange(-20, 20, dtype=np.int8), tolerance=0)


def test_a_computed_scalar_counts_by_its_true_value():
    small = np.full(50, 100, np.int8)
    assert op.fuse(lambda x: x < op.sum(x))(small).all()


def test_halves_are_no_less_accurate_and_compare_as_unfused():
    x, y = X.astype(BFLOAT16.numpy), Y.astype(BFLOAT16.numpy)
    fused = op.fuse(lambda x, y: (x * y + x) / y - x)
    with on_tier("legacy"):
        stepwise = fused(x, y)
    truth = x.astype(float) / y.astype(float)
    assert np.abs(fused(x, y).astype(float) - truth).max() < np.abs(stepwise.astype(float) - truth).max()
    is_peak, gap = op.fuse(lambda x, y: (x * y == op.amax(x * y), op.amax(z := x * y) - z))(x, y)
    assert is_peak.any()
    assert gap.min() == 0


def test_threads_give_the_same_bits():
    big = np.random.default_rng(1).normal(size=(700, 900)).astype(np.float32)
    fused = op.fuse(lambda x: (x - op.mean(x, 0)) * op.sum(op.sin(x * 1e4)))
    with op.options(num_threads=1):
        alone = fused(big)
    with op.options(num_threads=4):
        np.testing.assert_array_equal(fused(big), alone)


def test_complex_goes_to_aicpu():
    fused = op.fuse(lambda z: abs(z * z + 1))
    assert [launch.core for launch in op.explain(fused, X + 1j).launches] == ["aicpu"]
    assert_same(fused(X + 1j), np.abs((X + 1j) ** 2 + 1))


def test_routes():
    fused = op.fuse(lambda x: op.exp(x) + 1)
    with op.profile() as profile:
        fused(X)
    assert [[launch.op for launch in event.route.launches] for event in profile.events] == [["Exp+Add"]]
    with op.profile() as profile, on_tier("legacy"):
        fused(X)
    assert [event.op for event in profile.events] == ["exp", "add"]
    for settings, x in (
        ({"force_legacy": True}, X),
        ({"disable": "aclnnExp"}, X),
        ({}, X.astype(np.longdouble)),
    ):
        with op.options(**settings):
            assert op.explain(fused, x).tier == "legacy"
            assert_same(fused(x), np.exp(x) + 1)
    with op.options(soc="ascend910b"), pytest.raises(op.AclnnError, match="aclnnGelu"):
        op.fuse(lambda x: op.gelu(x) + 1)(X.astype(FLOAT64.numpy))


def test_shapes_that_depend_on_values(tier):
    fused = op.fuse(lambda x, limit: op.mean(op.masked_select(x * 2, x > limit) + 1))
    for x in X, Y:
        assert_same(fused(x, 1.0), np.asarray((x[x > 1] * 2 + 1).mean()))


def test_indexing(tier):
    fused = op.fuse(lambda x: x[:, 1:] / op.sum(x, 1)[:, None] + x.T.reshape(-1)[0])
    for x in X, Y:
        assert_same(fused(x), x[:, 1:] / x.sum(1)[:, None] + x[0, 0])
