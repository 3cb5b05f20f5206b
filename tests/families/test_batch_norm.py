"""What the generic tests do not reach: running statistics, large batches and large means."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import opplugin
from tests.harness.rows import agrees, noise


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_training_moves_the_running_statistics(tier, convert):
    x, start = noise(8, 5, 30, 31) + 2, (noise(5), noise(5) + 4)
    ours, theirs = list(map(convert, start)), list(map(torch.tensor, start))
    for _ in range(2):
        opplugin.batch_norm(convert(x), *ours, training=True, momentum=0.3)
        functional.batch_norm(torch.tensor(x), *theirs, training=True, momentum=0.3)
    np.testing.assert_allclose([each.tolist() for each in ours], [each.tolist() for each in theirs], 1e-6)


def test_statistics_that_cannot_be_updated_change_nothing(tier):
    mean, var = np.zeros(3), np.ones(3)
    var.flags.writeable = False
    for given, error in (var, RuntimeError), ([1.0] * 3, TypeError):
        with pytest.raises(error, match="running_var is updated"):
            opplugin.batch_norm(noise(4, 3, dtype=np.float64), mean, given, training=True)
    assert not mean.any()


def test_a_large_mean_does_not_swamp_the_variance(tier):
    x = np.array([[30000], [30001], [30005]], np.float32)
    normalised = opplugin.batch_norm(x, None, None, training=True)
    np.testing.assert_allclose(normalised.ravel(), [-0.925819, -0.4629095, 1.3887286], 1e-6)


def test_large_batches():
    for x in noise(4, 32, 28, 28), noise(4, 28, 28, 32).transpose(0, 3, 1, 2):
        agrees("batch_norm", x, None, None, noise(32), training=True)
        agrees("batch_norm", x, noise(32), noise(32) + 4, noise(32), noise(32))
