"""What the generic tests do not reach: each way of cutting tiles, and the workspace that they take."""

import numpy as np
import pytest

import opplugin
from opplugin.dtypes import BFLOAT16
from tests.harness.rows import agrees, allocated_beside_result, noise


def channels_last(x):
    return np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)


LAYERS = {
    "bands of rows": ((2, 16, 61, 70), (8, 16, 3, 3), {"padding": 1}),
    "small images side by side": ((31, 32, 9, 9), (8, 32, 3, 3), {"padding": 1}),
    "a batch of products": ((23, 3, 30, 30), (6, 3, 3, 3), {}),
    "1x1": ((2, 40, 90, 90), (24, 40, 1, 1), {}),
    "strided 1x1": ((2, 40, 31, 31), (24, 40, 1, 1), {"stride": 2}),
    "groups": ((2, 12, 60, 60), (6, 4, 3, 2), {"groups": 3, "dilation": 2, "padding": "same"}),
    "depthwise 5x3": ((3, 8, 20, 21), (8, 1, 5, 3), {"groups": 8, "stride": (2, 1)}),
    "depthwise": ((2, 24, 60, 60), (24, 1, 3, 3), {"groups": 24, "padding": 1}),
}


@pytest.mark.parametrize("arrange", [np.asarray, channels_last, lambda x: x.astype(BFLOAT16.numpy)])
@pytest.mark.parametrize(("input", "weight", "keywords"), LAYERS.values(), ids=LAYERS)
def test_tiles(input, weight, keywords, arrange):
    x, w = arrange(noise(*input)), arrange(noise(*weight) / 3)
    agrees("conv2d", x, w, noise(len(w), dtype=x.dtype), **keywords)


def test_transposed_padding_may_cut_more_than_the_input():
    agrees("convolution", noise(1, 2, 1), noise(2, 3, 2), None, [5], [2], [1], True, [4], 1)


@pytest.mark.parametrize(
    ("stride", "dilation", "taps"), [(2, 1, 4), (3, 2, 3), (4, 2, 3), (4, 1, 2), (2, 4, 2)]
)
def test_each_phase_of_a_transposed_convolution(stride, dilation, taps):
    x, weight = noise(2, 4, 5, 6), noise(4, 3, taps, 2)
    for padding in 0, 1, 3:
        agrees("convolution", x, weight, noise(6), [stride, 2], [padding, 1], [dilation, 1], True, [1, 0], 2)


def test_channels_last_stays_so(tier):
    result = opplugin.conv2d(channels_last(noise(2, 3, 8, 8)), noise(4, 3, 3, 3))
    assert result.strides == channels_last(result).strides


def test_patches_are_never_all_in_memory():
    x = noise(16, 16, 100, 100)
    assert allocated_beside_result(opplugin.conv2d, x, noise(4, 16, 3, 3), padding=1) < x.nbytes / 3
    assert allocated_beside_result(opplugin.conv2d, x, noise(4, 16, 1, 1)) < 10_000


def test_out_may_be_the_input(tier):
    x, weight = noise(1, 4, 20, 20), noise(4, 4, 1, 1)
    expected = opplugin.conv2d(x, weight)
    assert np.array_equal(opplugin.conv2d(x, weight, out=x), expected)
