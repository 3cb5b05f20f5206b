"""Edge cases of the normalizations, and shapes that reach blocks, tiling and threads."""

import math

import numpy as np
import pytest

import opplugin
from tests.harness.rows import agrees, allocated_beside_result, every_matrix, noise

nan, inf = math.nan, math.inf
f32 = np.float32


@every_matrix
def test_large_matrices(make):
    x = make()
    weight, bias = noise(2, x.shape[1], dtype=x.dtype)
    for dim in 0, 1:
        agrees("softmax", x, dim)
        agrees("log_softmax", x, dim)
    agrees("layer_norm", x, x.shape[1:], weight, bias)
    agrees("rms_norm", x, x.shape[1:], weight)


@every_matrix
def test_out_may_be_the_input(make):
    for function, argument in (opplugin.softmax, 1), (opplugin.layer_norm, make().shape[1:]):
        x = make()
        expected = function(x, argument)
        np.testing.assert_allclose(function(x, argument, out=x).astype(f32), expected.astype(f32), 1e-6, 1e-6)


@pytest.mark.parametrize("shape", [(7, 30, 500), (3001, 5, 3), (101, 70, 5)])
def test_middle_axis_and_several_axes(shape):
    x = noise(*shape)
    agrees("softmax", x, 1)
    agrees("softmax", x[:, :, 1:], 2)
    agrees("layer_norm", x[:, :, 1:], (shape[1], shape[2] - 1), noise(shape[1], shape[2] - 1))


@pytest.mark.parametrize("groups", [1, 4, 24])
@pytest.mark.parametrize("shape", [(5, 48, 9, 11), (2, 48, 60, 70), (700, 48, 1, 1)])
def test_groups_channels_first_and_last(shape, groups):
    x, (weight, bias) = noise(*shape), noise(2, shape[1])
    agrees("group_norm", x, groups, weight, bias)
    agrees("group_norm", np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1), groups, weight, bias)


@pytest.mark.parametrize("shape", [(600_000, 3), (1800, 1000), (36, 50_000)])
@pytest.mark.parametrize("order", "CF")
def test_no_temporary_grows_with_the_input(shape, order):
    x = np.ones(shape, f32, order)
    for function, argument in (
        (opplugin.softmax, 1),
        (opplugin.layer_norm, shape[1:]),
        (opplugin.group_norm, 1),
    ):
        assert allocated_beside_result(function, x, argument) < x.nbytes / 20


@pytest.mark.parametrize("function", [opplugin.softmax, opplugin.log_softmax])
@pytest.mark.parametrize("length", [3, 131])
def test_a_row_without_a_finite_peak_is_nan_and_spoils_no_other(tier, function, length):
    x = np.zeros((20, length), f32)
    x[0], x[1, 1], x[2, 0], x[3, -1] = -inf, inf, nan, nan
    for result in function(x, dim=1), function(x.T.copy(), dim=0).T:
        assert np.isnan(result[:4]).all()
        assert np.isfinite(result[4:]).all()


def test_softmax_of_extreme_scores(tier):
    x = np.array([[3e38, -3e38, 3e38], [-inf, -1e4, -inf], [0, -200, -inf]], f32)
    assert opplugin.softmax(x, 1).tolist() == [[0.5, 0, 0.5], [0, 1, 0], [1, 0, 0]]
    assert opplugin.log_softmax(x[1:], axis=1).tolist() == [[-inf, 0, -inf], [0, -200, -inf]]


def test_softmax_sums_long_half_columns_in_float32(tier):
    assert (opplugin.softmax(np.zeros((8192, 2), np.float16), 0) == 2.0**-13).all()


def test_an_implicit_dim_warns_on_every_call(tier):
    for _ in range(2):
        with pytest.warns(UserWarning, match="Implicit dimension"):
            assert opplugin.softmax(np.zeros((2, 4), f32))[0, 0] == 0.25


def test_a_large_mean_does_not_cancel_the_variance(tier):
    for row in [30000, 30001, 30005], [3e6, 3e6 + 1, 3e6 + 1]:
        x = np.array([row], f32)
        exact = (x.astype(float) - np.mean(row)) / math.sqrt(np.var(row) + 1e-5)
        np.testing.assert_allclose(opplugin.layer_norm(x, (3,)), exact, 1e-6)
        np.testing.assert_allclose(opplugin.group_norm(x, 1), exact, 1e-6)


def test_a_constant_row_normalises_to_zero(tier):
    assert not opplugin.layer_norm(np.full((2, 1000), 1234.567, f32), 1000).any()


def test_float16_squares_do_not_overflow(tier):
    x = np.array([[-60000, 60000]], np.float16)
    assert opplugin.rms_norm(x, (2,)).tolist() == opplugin.layer_norm(x, (2,)).tolist() == [[-1, 1]]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: opplugin.softmax(x, 2), IndexError, "out of range"),
        (lambda x: opplugin.softmax(x, 1, "int32"), NotImplementedError, "int32"),
        (lambda x: opplugin.layer_norm(x, (3,)), RuntimeError, "normalized_shape"),
        (lambda x: opplugin.layer_norm(x, (4,), x), RuntimeError, "weight"),
        (lambda x: opplugin.layer_norm(x, (4,), np.ones(4)), RuntimeError, "mixed dtype"),
        (lambda x: opplugin.rms_norm(x, (4,), eps="tiny"), TypeError, "eps"),
        (lambda x: opplugin.rms_norm(x, (4,), x[0] * 1j), NotImplementedError, "complex"),
        (lambda x: opplugin.group_norm(x, 3), RuntimeError, "divisible"),
        (lambda x: opplugin.group_norm(x, 0), RuntimeError, "greater than 0"),
    ],
)
def test_bad_arguments_are_named(tier, call, error, cause):
    with pytest.raises(error, match=cause):
        call(np.ones((2, 4), f32))
