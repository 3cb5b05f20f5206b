"""Edge cases of the activations, on both tiers."""

import inspect
from math import inf, nan

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import opplugin as op
from tests.families.test_unary import FLOATS, assert_same

pytestmark = pytest.mark.usefixtures("tier")

WITH_INPLACE = "relu", "leaky_relu", "elu", "silu", "hardtanh"


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "keywords", "x", "expected"),
    [
        ("gelu", {}, [inf, -inf, nan, 300, -300, -0.0], [inf, nan, nan, 300, -0.0, -0.0]),
        ("gelu", {"approximate": "tanh"}, [12, -40, 300, inf, -60000], [12, -0.0, 300, inf, -0.0]),
        ("silu", {}, [inf, 1000, -1000, nan], [inf, 1000, -0.0, nan]),
        ("elu", {"alpha": 2}, [-inf, -1000, inf, -1e-20, nan], [-2, -2, inf, -2e-20, nan]),
        ("softplus", {}, [inf, 1000, -1000, -inf, nan], [inf, 1000, 0, 0, nan]),
        ("softplus", {"threshold": inf}, [1000, inf], [1000, inf]),
        ("logsigmoid", {}, [-inf, -1000, 1000, inf, nan], [-inf, -1000, 0, 0, nan]),
        ("relu", {}, [nan, -inf, inf], [nan, 0, inf]),
        ("leaky_relu", {"negative_slope": 3}, [nan, -inf, -2, 2], [nan, -inf, -6, 2]),
        ("hardtanh", {"max_val": 0.1}, [nan, -inf, inf], [nan, -1, 0.1]),
        ("hardtanh", {"min_val": nan}, [0, 5], [nan, nan]),
    ],
)
def test_extreme_arguments(name, keywords, x, expected, dtype):
    repeats = 33  # into the vector loop and its remainder
    assert_same(getattr(op, name)(np.array(x * repeats, dtype), **keywords), expected * repeats, dtype)


def test_tanh_gelu_saturates_in_float32():
    x = np.array([12, -14, 300, 3e38, -3e38], np.float32)
    assert_same(op.gelu(x, approximate="tanh"), [12, -0.0, 300, 3e38, -0.0], np.float32)


def test_tails_keep_their_relative_accuracy():
    x = np.array([-30, -80], np.float32)
    assert_allclose(op.softplus(x), np.exp(x), rtol=1e-6)
    assert_allclose(op.logsigmoid(-x), -np.exp(x), rtol=1e-6)
    assert_allclose(op.silu(x), x * np.exp(x), rtol=1e-6)


@pytest.mark.parametrize("name", WITH_INPLACE)
def test_inplace_argument(name, tier):
    function, x = getattr(op, name), np.array([-3.0, 0.5, 2.0])
    expected = function(x, inplace=False)
    assert x.tolist() == [-3, 0.5, 2]
    with pytest.raises(TypeError, match="both inplace=True and 'out'"):
        function(x, inplace=True, out=np.empty(3))
    assert function(x, inplace=True) is x
    assert_array_equal(x, expected)
    if tier == "aclnn":
        assert op.explain(name, x, inplace=True).api.startswith("aclnnInplace")


@pytest.mark.parametrize("name", WITH_INPLACE)
def test_signature_is_pytorchs(name):
    def parameters(function):
        return [(each.name, each.default) for each in inspect.signature(function).parameters.values()]

    theirs = parameters(getattr(torch.nn.functional, name))
    assert parameters(getattr(op, name)) == [*theirs, ("out", None)]
    assert parameters(getattr(op, f"{name}_")) == theirs[:-1]


def test_a_new_number_takes_effect_after_a_cached_call():
    x = np.array([-8, 8], np.float32)
    for slope in 0.5, 0.25, np.float32(2), np.array(3.0), np.array(4.0), torch.tensor(5.0):
        assert op.leaky_relu(x, slope).tolist() == [-8 * float(slope), 8]
    for limit in 2, 3, 2.5:
        assert op.hardtanh(x, -limit, limit).tolist() == [-limit, limit]


def test_hardtanh_keeps_integers_exact():
    assert op.hardtanh(np.array([-9, 2**62]), -1.9, 2**53 + 1).tolist() == [-1, 2**53 + 1]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: op.hardtanh_(x, 2.0, 1.0), ValueError, "greater than max_val"),
        (lambda x: op.hardtanh_(x, 0.0, 1e300), RuntimeError, "max_val.*overflow"),
        (lambda x: op.hardtanh_(x.view(np.uint8)), RuntimeError, "min_val.*uint8"),
        (lambda x: op.hardtanh_(x.view(np.int32), -inf), RuntimeError, "min_val.*int32"),
        (lambda x: op.hardtanh_(x, "low"), TypeError, "min_val"),
        (lambda x: op.leaky_relu_(x, 1e300), RuntimeError, "overflow"),
        (lambda x: op.leaky_relu_(x, x), TypeError, "negative_slope"),
        (lambda x: op.elu_(x, 1j), RuntimeError, "alpha"),
        (lambda x: op.gelu(x, approximate="erf", out=x), RuntimeError, "none, tanh"),
        (lambda x: op.relu_(x.view(np.complex64)), NotImplementedError, "complex64"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(call, error, cause):
    x = np.array([-5, 5], np.float32)
    op.hardtanh_(x.copy(), 1.0, 2.0)
    op.leaky_relu_(x.copy(), 0.5)
    with pytest.raises(error, match=cause):
        call(x)
    assert x.tolist() == [-5, 5]
