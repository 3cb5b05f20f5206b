"""What the generic tests do not reach: large images, ties, NaN, windows at the edges and errors."""

import itertools

import numpy as np
import pytest
import torch
from torch.nn import functional

import opplugin
from tests.harness.rows import agrees, noise

IMAGES = {
    "contiguous": lambda: noise(2, 16, 57, 70),
    "channels last": lambda: noise(2, 57, 70, 16).transpose(0, 3, 1, 2),
}


@pytest.mark.parametrize("make", IMAGES.values(), ids=IMAGES)
def test_large_images(make):
    agrees("max_pool2d", make(), 3, 2, 1, ceil_mode=True)
    agrees("avg_pool2d", make(), 3, 1, 1, count_include_pad=False)
    agrees("adaptive_avg_pool2d", make(), (6, 4))
    agrees("adaptive_avg_pool2d", make(), 1)


@pytest.mark.parametrize("fill", [1, -np.inf, np.nan])
@pytest.mark.parametrize("channels", [2, 200])
def test_indices_among_equals_are_pytorchs(tier, fill, channels):
    x = np.where(noise(1, channels, 9, 40) > -1, np.float32(fill), -np.inf)
    expected = functional.max_pool2d(torch.tensor(x), 3, 2, 1, return_indices=True)[1]
    assert opplugin.max_pool2d(x, 3, 2, 1, return_indices=True).indices.tolist() == expected.tolist()


def test_every_way_that_edges_clip_windows(tier):
    for length, size, stride, pad, ceils in itertools.product(
        (1, 2, 5, 6), (2, 5), (1, 3), (0, 1, 2), (0, 1)
    ):
        if 2 * pad <= size <= length + 2 * pad:
            x, arguments = noise(1, 1, length), ((1, size), (1, stride), (0, pad), bool(ceils))
            expected = functional.avg_pool2d(torch.tensor(x), *arguments).numpy()
            np.testing.assert_allclose(opplugin.avg_pool2d(x, *arguments), expected, atol=1e-6, strict=True)


def test_a_half_mean_is_summed_in_float32(tier):
    assert opplugin.adaptive_avg_pool2d(np.full((1, 300, 300), 3, np.float16), 1).item() == 3


def test_a_window_of_padding_alone_is_refused(tier):
    with pytest.raises(RuntimeError, match="nothing but padding"):
        opplugin.max_pool2d(noise(1, 1, 1), 2, 1, 1, 2)
