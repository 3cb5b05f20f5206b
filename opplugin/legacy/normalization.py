"""Commands that normalise each row."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.legacy.reduction import pairwise_sum
from opplugin.meta.reduction import Dims, count_along


def row_means(x: Any, axes: Dims) -> Any:
    return pairwise_sum(x, axes) / count_along(x.shape, axes)


def _below_peak(x: Array, axes: Dims, out: Array | None) -> Any:
    return np.subtract(x, x.max(axes, keepdims=True, initial=-np.inf), out=out)


@command("SoftmaxV2")
def softmax_v2(x: Array, *, axes: Dims = (-1,), out: Array) -> Any:
    axes = normalize_axis_tuple(axes, x.ndim)
    np.exp(_below_peak(x, axes, out), out=out)
    out /= pairwise_sum(out, axes)
    return out


@command("LogSoftmaxV2")
def log_softmax_v2(x: Array, *, axes: Dims = (-1,), out: Array | None = None) -> Any:
    axes = normalize_axis_tuple(axes, x.ndim)
    shifted = _below_peak(x, axes, out)
    shifted -= np.log(pairwise_sum(np.exp(shifted), axes))
    return shifted


@legacy("softmax")
def softmax(out: Array, input: Array, dims: Dims) -> None:
    run_command("SoftmaxV2", out, input, axes=dims)


@legacy("log_softmax")
def log_softmax(out: Array, input: Array, dims: Dims) -> None:
    run_command("LogSoftmaxV2", out, input, axes=dims)


def standardised(x: Array, first_axis: int, eps: float, out: Array | None) -> tuple[Array, Array, Array]:
    """The elements with mean 0 and variance 1; each row's mean; and its `rstd`."""
    axes = tuple(range(x.ndim)[first_axis:])
    rough = row_means(x, axes)
    centred = np.subtract(x, rough, out=out)
    drift = row_means(centred, axes)  # what rounding took from the mean
    centred -= drift
    deviation = np.sqrt(row_means(centred * centred, axes) + eps)
    centred /= deviation
    return centred, rough + drift, 1 / deviation


def affine(x: Array, weight: Array | None, bias: Array | None) -> Array:
    if weight is not None:
        x *= weight
    if bias is not None:
        x += bias
    return x


@command("LayerNorm")
def layer_norm_command(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    begin_norm_axis: int = -1,
    epsilon: float = 1e-5,
    out: Array,
) -> Any:
    return affine(standardised(x, begin_norm_axis, epsilon, out)[0], weight, bias)


@legacy("layer_norm")
def layer_norm(
    out: Array, input: Array, dims: Dims, weight: Array | None, bias: Array | None, eps: float
) -> None:
    run_command("LayerNorm", out, input, weight, bias, begin_norm_axis=dims[0], epsilon=eps)


@command("RmsNorm")
def rms_norm_command(x: Array, gamma: Array, *, epsilon: float = 1e-6, out: Array) -> Any:
    """As upstream's does, it normalises over as many axes as `gamma` has."""
    mean_square = row_means(np.multiply(x, x, out=out), tuple(range(x.ndim - gamma.ndim, x.ndim)))
    return affine(np.multiply(x, 1 / np.sqrt(mean_square + epsilon), out=out), gamma, None)


@legacy("rms_norm")
def rms_norm(out: Array, input: Array, dims: Dims, weight: Array | None, eps: float) -> None:
    gamma = np.ones((1,) * len(dims), np.float32) if weight is None else weight
    run_command("RmsNorm", out, input, gamma, epsilon=eps)


@command("GroupNorm")
def group_norm_command(
    x: Array, weight: Array | None = None, bias: Array | None = None, *, num_groups: int, eps: float = 1e-5
) -> Any:
    batch, channels, *spatial = x.shape
    groups = x.reshape(batch, num_groups, channels // num_groups, *spatial)
    per_channel = [
        None if each is None else each.reshape(channels, *[1] * len(spatial)) for each in (weight, bias)
    ]
    return affine(standardised(groups, 2, eps, None)[0].reshape(x.shape), *per_channel)


@legacy("group_norm")
def group_norm(
    out: Array, input: Array, groups: int, weight: Array | None, bias: Array | None, eps: float
) -> None:
    run_command("GroupNorm", out, input, weight, bias, num_groups=groups, eps=eps)
