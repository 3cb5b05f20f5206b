"""Edge cases of the losses, and shapes that reach tiling and threads."""

import math

import numpy as np
import pytest

import opplugin
from tests.harness.rows import agrees, allocated_beside_result, every_matrix, noise

nan, inf = math.nan, math.inf
f16, f32 = np.float16, np.float32
DISTANCES = {"mse_loss": 4, "l1_loss": 2, "smooth_l1_loss": 1.5, "huber_loss": 1.5}
"""Each one's loss for an error of 2."""
over_classes = pytest.mark.parametrize("loss", [opplugin.nll_loss, opplugin.cross_entropy])


@pytest.mark.parametrize(("name", "expected"), DISTANCES.items())
def test_a_float16_mean_is_finite_though_its_sum_is_not(tier, name, expected):
    result = getattr(opplugin, name)(np.full(70000, 3, f16), np.ones(70000, f16))
    assert (result.dtype, result) == (f16, expected)


def test_a_float16_mean_is_finite_though_a_term_is_not(tier):
    x = np.zeros(100, f16)
    x[7] = 300
    assert opplugin.mse_loss(x, np.zeros(100, f16)) == 900
    assert opplugin.l1_loss(x * 200, x * -200) == 1200


@over_classes
def test_float16_counts_more_targets_than_it_can_hold(tier, loss):
    x = np.tile(np.array([-2, 0], f16), (70000, 1))
    assert loss(x, np.zeros(70000, np.int64)) == loss(x[:1], np.zeros(1, np.int64))


@pytest.mark.parametrize(("name", "expected"), [("mse_loss", 6.5), ("l1_loss", 13 / 6)])
def test_a_mean_counts_broadcast_elements_and_warns(tier, name, expected):
    for _ in range(2):
        with pytest.warns(UserWarning, match="target size"):
            result = getattr(opplugin, name)(np.array([[1], [4]], f32), np.array([0, 2, 5], f32))
        assert result == f32(expected)


@pytest.mark.parametrize(
    "name", [*DISTANCES, "binary_cross_entropy_with_logits", "nll_loss", "cross_entropy"]
)
def test_no_samples_have_mean_nan_and_sum_zero(tier, name):
    x = np.zeros((0, 3), f32)
    target = np.zeros(0, np.int64) if name in ("nll_loss", "cross_entropy") else x
    assert np.isnan(getattr(opplugin, name)(x, target))
    assert getattr(opplugin, name)(x, target, reduction="sum") == 0


def test_smooth_l1_loss_with_beta_0_is_l1_loss(tier):
    assert opplugin.smooth_l1_loss(f32([0, -2, inf]), np.zeros(3, f32), "none", 0).tolist() == [0, 2, inf]


def test_large_logits_do_not_overflow(tier):
    x = f32([1e4, -1e4, 1e4, -1e4])
    losses = opplugin.binary_cross_entropy_with_logits(x, f32([1, 0, 0, 1]), reduction="none")
    assert losses.tolist() == [0, 0, 1e4, 1e4]
    assert opplugin.cross_entropy(x.reshape(2, 2), [0, 1], reduction="none").tolist() == [0, 2e4]


@over_classes
@pytest.mark.parametrize("bad", [3, -1, 2**32, -(2**63)])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_a_target_out_of_range_raises_before_any_write(tier, loss, bad, reduction):
    x, target = noise(20011, 3), np.zeros(20011, np.int64)
    out = loss(x, target, reduction=reduction)
    loss(x, target, reduction=reduction, out=out)
    out[...], target[5], target[-1] = 7, -100, bad
    with pytest.raises(IndexError, match=f"Target {bad} is out of bounds"):
        loss(x, target, reduction=reduction, out=out)
    assert (out == 7).all()


@over_classes
def test_an_ignored_sample_counts_for_nothing(tier, loss):
    x, weight = f32([[nan, inf], [-1, -2]]), f32([inf, 2])
    assert loss(x, [-100, 1], weight) == loss(x[1:], [1], weight)
    assert np.isnan(loss(x, [1, 1], ignore_index=1))
    assert loss(np.zeros((2, 0), f32), [-100, -100], reduction="sum") == 0


@over_classes
def test_unbatched_input_and_byte_targets(tier, loss):
    x = noise(1, 200)
    assert loss(x[0], 199) == loss(x[0], [199]) == loss(x, np.array([199], np.uint8)) == loss(x, [199])


@every_matrix
def test_large_cross_entropy(make):
    x = make()
    target = np.random.default_rng(0).integers(0, x.shape[1], len(x))
    target[1::5] = -100
    weight = np.abs(noise(x.shape[1], dtype=x.dtype))
    agrees("nll_loss", -np.abs(x), target, weight)
    agrees("cross_entropy", x, target, reduction="none")
    agrees("cross_entropy", x, target, weight, label_smoothing=0.1)
    agrees("cross_entropy", x, np.abs(x[::-1]) / x.dtype.type(x.shape[1]))


@pytest.mark.parametrize("shape", [(7, 30, 500), (3001, 5, 3), (3, 21, 40, 50)])
def test_classes_along_a_middle_axis(shape):
    target = np.random.default_rng(0).integers(0, shape[1], shape[:1] + shape[2:])
    for reduction in "none", "mean":
        agrees("cross_entropy", noise(*shape), target, reduction=reduction)


@pytest.mark.parametrize("shape", [(300_000, 3), (18, 50_000)])
@pytest.mark.parametrize("order", "CF")
def test_no_temporary_grows_with_the_input(shape, order):
    x, classes = np.ones(shape, f32, order), np.zeros(shape[0], np.int64)
    for name, target in (
        ("cross_entropy", classes),
        ("cross_entropy", x),
        ("nll_loss", classes),
        ("l1_loss", x),
    ):
        assert allocated_beside_result(getattr(opplugin, name), x, target) < x.nbytes / 20


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: opplugin.l1_loss(x, x, "average"), ValueError, "reduction"),
        (lambda x: opplugin.smooth_l1_loss(x, x, beta=-1), RuntimeError, "beta"),
        (lambda x: opplugin.huber_loss(x, x, delta=0), RuntimeError, "delta"),
        (lambda x: opplugin.nll_loss(x, [0]), ValueError, "batch_size"),
        (lambda x: opplugin.nll_loss(x, [0.0, 1.0]), RuntimeError, "int64"),
        (lambda x: opplugin.nll_loss(x, [0, 1], x[0, :2]), RuntimeError, "all 3 classes"),
        (lambda x: opplugin.cross_entropy(x, x, ignore_index=0), RuntimeError, "ignore_index"),
        (lambda x: opplugin.cross_entropy(x, x, label_smoothing=2), RuntimeError, "label_smoothing"),
        (lambda x: opplugin.binary_cross_entropy_with_logits(x, x[0]), ValueError, "Target size"),
        (lambda x: opplugin.binary_cross_entropy_with_logits(x[0], x[0], x), RuntimeError, "broadcast"),
    ],
)
def test_bad_arguments_are_named(tier, call, error, cause):
    with pytest.raises(error, match=cause):
        call(np.ones((2, 3), f32))
