import itertools

import numpy as np
import pytest

import opplugin
from opplugin.dtypes import BFLOAT16
from tests.harness.rows import MATRICES, agrees, noise

some_matrices = pytest.mark.parametrize(
    "layout", ["rows of 3", "rows of 300", "a row beyond the cache", "transposed"]
)


@some_matrices
def test_softmax_gradients(layout):
    x = MATRICES[layout]()
    grad = noise(*x.shape) / x.shape[1] ** 0.5
    agrees("softmax_backward_data", grad, opplugin.softmax(x, 1), 1)
    agrees("log_softmax_backward_data", grad, opplugin.log_softmax(x, 1), 1)
    agrees("safe_softmax", np.where(x[:, :1] < 0, -np.inf, x), 1)


@some_matrices
def test_layer_norm_and_its_gradients(layout):
    x = MATRICES[layout]()
    row = x.shape[1:]
    agrees("native_layer_norm", x, row, noise(*row), noise(*row), 1e-5)
    _, mean, rstd = opplugin.native_layer_norm(x, row, None, None, 1e-2)
    grad = noise(*x.shape)[::-1] / len(x) ** 0.5
    agrees("native_layer_norm_backward", grad, x, row, mean, rstd, noise(*row), noise(*row), [True] * 3)


def test_only_the_wanted_gradients_come_back(tier):
    arguments = noise(4, 6)[::-1], noise(4, 6), [6], noise(4, 1), noise(4), noise(6), noise(6)
    every = opplugin.native_layer_norm_backward(*arguments, [True] * 3)
    for mask in itertools.product([False, True], repeat=3):
        grads = opplugin.native_layer_norm_backward(*arguments, mask)
        assert tuple(grad is not None for grad in grads) == mask
        for grad, expected in itertools.compress(zip(grads, every, strict=True), mask):
            np.testing.assert_allclose(grad, expected, atol=1e-5)


def test_statistics_have_the_dtype_of_float32_parameters():
    agrees("native_layer_norm", noise(4, 6, dtype=BFLOAT16.numpy), [6], noise(6), None, 1e-5)


def test_a_batch_that_is_all_ignored_has_no_gradient(tier):
    arguments = noise(3, 4), np.full(3, -100), None, "mean", -100
    loss, total_weight = opplugin.nll_loss_forward(*arguments)
    assert np.isnan(loss)
    assert total_weight == 0
    assert not opplugin.nll_loss_backward(np.ones((), "f4"), *arguments, total_weight).any()


def test_many_samples():
    target, one = np.arange(3001) % 50, np.ones((), "f4")
    agrees("nll_loss_backward", one, noise(3001, 50), target, noise(50), 1, 7, one)
    agrees("embedding_dense_backward", noise(3001, 130) / 9, target, 60, 7, True)


def test_half_gradients_of_one_row_keep_growing(tier):
    grad = opplugin.embedding_dense_backward(np.ones((4096, 2), np.float16), np.ones(4096, int), 2, -1, False)
    assert grad.tolist() == [[0, 0], [4096, 4096]]


@pytest.mark.parametrize("bad", [-1, 4])
def test_a_bad_index_leaves_out_untouched(tier, bad):
    out, index, one = np.ones((4, 4), "f4"), np.array([0, 1, 2, bad]), np.ones((), "f4")
    with pytest.raises(IndexError, match=str(bad)):
        opplugin.embedding_dense_backward(noise(4, 4), index, 4, -1, False, out=out)
    with pytest.raises(IndexError, match=str(bad)):
        opplugin.nll_loss_backward(one, noise(4, 4), index, None, 1, -100, one, out=out)
    assert (out == 1).all()


def test_a_borrowed_api_can_be_disabled():
    with opplugin.options(disable=["aclnnLayerNorm"]):
        assert opplugin.explain("native_layer_norm", noise(2, 3), [3], None, None, 1e-5).tier == "legacy"
