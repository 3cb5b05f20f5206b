"""Stability, special values, and data that takes each way of sorting."""

import numpy as np
import pytest
import torch

import opplugin
from opplugin.adapters.torch import to_array, to_tensor
from opplugin.dtypes import BFLOAT16
from opplugin.testing.calls import TIERS, on_tier


@pytest.fixture(params=TIERS, autouse=True)
def _tier(request):
    with on_tier(request.param), opplugin.options(num_threads=3):
        yield


def check(x, dim, ks=()):
    """Against PyTorch's stable sort, bit for bit."""
    for descending in False, True:
        order = to_array(torch.sort(to_tensor(x.copy()), dim=dim, descending=descending, stable=True).indices)
        assert np.array_equal(opplugin.argsort(x, dim, descending), order)
        results = [opplugin.sort(x, dim, descending), *(opplugin.topk(x, k, dim, descending) for k in ks)]
        for (values, indices), k in zip(results, (x.shape[dim], *ks), strict=True):
            assert np.array_equal(indices, order.take(range(k), dim))
            assert values.tobytes() == np.take_along_axis(x, indices, dim).tobytes()


def _close_together(random, shape, dtype):
    """Keys that differ only in their low bits, and outliers that leave a packed word no room for those."""
    x = (1 + random.integers(0, 3000, shape) * np.finfo(dtype).eps).astype(dtype)
    x[..., :2] = -np.inf, np.nan
    return x


DATA = {
    "float32": lambda random, shape: random.standard_normal(shape, np.float32),
    "float64": lambda random, shape: random.standard_normal(shape),
    "close float32": lambda random, shape: _close_together(random, shape, np.float32),
    "close float64": lambda random, shape: _close_together(random, shape, np.float64),
    "specials": lambda random, shape: random.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0], shape),
    "few values": lambda random, shape: random.integers(-2, 2, shape),
    "full int64": lambda random, shape: random.integers(-(2**63), 2**63 - 1, shape),
    "extreme int64": lambda random, shape: random.choice([-(2**63), -1, 0, 1, 2**63 - 2, 2**63 - 1], shape),
    "constant": lambda random, shape: np.zeros(shape, np.uint8),
    "ascending": lambda random, shape: np.arange(np.prod(shape), dtype=np.int32).reshape(shape),
}


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("shape", [(1000, 3), (70, 32), (70, 33), (35, 1050), (2, 20001)])
def test_agrees_with_a_stable_sort(data, shape):
    x = DATA[data](np.random.default_rng(0), shape)
    ks = 1, min(10, shape[1] - 1), shape[1] // 5
    check(x, 1, ks)
    check(np.ascontiguousarray(x.T), 0, ks[1:2])


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16.numpy], ids=["float16", "bfloat16"])
def test_every_half_value(dtype):
    bits = np.random.default_rng(0).permutation(np.arange(1 << 16, dtype=np.uint16))
    check(bits.view(dtype), 0, [3000])


def test_uint64_above_the_signed_range():
    x = np.array([2**64 - 1, 0, 2**63, 5] * 9, np.uint64)
    for row in x, x[:4]:
        assert np.array_equal(opplugin.argsort(row), np.argsort(row, kind="stable"))


def test_zeros_tie_and_keep_their_signs():
    values, indices = opplugin.sort(np.array([0.0, np.nan, -0.0, -1, 0.0]), descending=True)
    assert indices.tolist() == [1, 0, 2, 4, 3]
    assert np.signbit(values[1:]).tolist() == [False, True, False, True]


def test_out_may_be_the_input():
    x = np.random.default_rng(0).standard_normal((3, 50))
    order, expected, indices = x.argsort(), np.sort(x), np.empty(x.shape, np.int64)
    opplugin.sort(x, out=(x, indices))
    assert np.array_equal(x, expected)
    assert np.array_equal(indices, order)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: opplugin.topk(x, 4), RuntimeError, "k is 4, but dim 0 has size 3"),
        (lambda x: opplugin.topk(x, -1), RuntimeError, "k out of range"),
        (lambda x: opplugin.topk(x, None), TypeError, "'k' must be an int"),
        (lambda x: opplugin.topk(x > 0, 1), RuntimeError, "bool"),
        (lambda x: opplugin.sort(x * 1j), RuntimeError, "complex128"),
        (lambda x: opplugin.argsort(x, 1), IndexError, "out of range"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(3))
