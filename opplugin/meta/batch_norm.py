"""Normalisation of each channel.

The results are the output, the batch's mean and inverse deviation, and the next running mean and variance.
Those that a call does not compute are empty.
"""

from typing import Any

import numpy as np

from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.normalization import check_parameter_dtypes
from opplugin.meta.tensor import Tensor, empty


def native_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Call:
    if input.ndim < 2 and input.size:
        raise IndexError(f"expected an input with channels along dim 1, but got shape {list(input.shape)}")
    channels = input.shape[1] if input.ndim > 1 else 0
    parameters = {"weight": weight, "bias": bias, "running_mean": running_mean, "running_var": running_var}
    for name, parameter in parameters.items():
        if parameter is not None and parameter.shape != (channels,):
            raise RuntimeError(
                f"{name} should contain {channels} elements, not shape {list(parameter.shape)}"
            )
    if not checks.flag("training", training) and not (running_mean and running_var):
        raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
    if (running_mean is None) != (running_var is None):
        raise ValueError("running_mean and running_var must either both be None or neither be None")
    dtype = check_parameter_dtypes(input, *parameters.values())
    saved = channels if training and input.size else 0
    lengths = saved, saved, *[saved if running_mean else 0] * 2
    results = empty(input.shape, input.dtype, input.strides), *[empty((length,), dtype) for length in lengths]
    numbers = checks.real("momentum", momentum), checks.real("eps", eps)
    return Call(input.dtype, results, (input, *parameters.values(), training, *numbers))


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Call:
    if training and input.ndim > 1 and input.size == input.shape[1] > 0:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got size {list(input.shape)}"
        )
    if checks.real("eps", eps) < 0 or (training and eps == 0):
        raise ValueError(
            f"eps must be {'positive in training' if training else 'non-negative'}, but got {eps}"
        )
    return native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)


def check_updatable(**statistics: Any) -> None:
    for name, given in statistics.items():
        if isinstance(given, list | tuple):
            raise TypeError(
                f"{name} is updated in training, so it must be an array, not a {type(given).__name__}"
            )
        if isinstance(given, np.ndarray) and not given.flags.writeable:
            raise RuntimeError(f"{name} is updated in training, but it is read-only")
