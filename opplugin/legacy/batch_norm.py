"""Commands that normalise each channel."""

from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.legacy.reduction import pairwise_sum


@command("BNInfer")
def bn_infer(
    x: Array,
    scale: Array | None,
    offset: Array | None,
    mean: Array,
    variance: Array,
    *,
    epsilon: float,
    out: Array,
) -> Any:
    shape = (-1,) + (1,) * (x.ndim - 2)
    np.subtract(x, mean.reshape(shape), out=out)
    out *= ((1 if scale is None else scale) / np.sqrt(variance + epsilon)).reshape(shape)
    if offset is not None:
        out += offset.reshape(shape)
    return out


@command("BNTrainingReduce", outputs=2)
def bn_training_reduce(x: Array) -> Any:
    """Each channel's mean and variance, where upstream's gives sums that would cancel."""
    axes, count = (0, *range(2, x.ndim)), x.size // x.shape[1]
    mean = pairwise_sum(x, axes) / count
    return mean.ravel(), pairwise_sum(np.square(x - mean), axes).ravel() / count


@legacy("batch_norm_functional", "native_batch_norm_functional")
def batch_norm(
    out: Array,
    saved_mean: Array,
    saved_rstd: Array,
    next_mean: Array,
    next_var: Array,
    input: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array,
    running_var: Array,
    training: bool,
    momentum: float,
    eps: float,
) -> None:
    if not out.size:
        return
    mean, var, dtype = running_mean, running_var, dtypes.from_numpy(input.dtype).compute.numpy
    if training:
        mean, var = np.empty((2, input.shape[1]), dtype)
        run_command("BNTrainingReduce", (mean, var), input)
        saved_mean[...], saved_rstd[...] = mean, 1 / np.sqrt(var + eps)
    if next_mean.size:
        count = input.size // input.shape[1]
        next_mean[...] = (1 - momentum) * running_mean.astype(dtype) + momentum * mean
        next_var[...] = (1 - momentum) * running_var.astype(dtype) + momentum * var * count / (count - 1)
    run_command("BNInfer", out, input, weight, bias, mean, var, epsilon=eps)
