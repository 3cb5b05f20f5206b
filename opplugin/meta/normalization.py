"""Operators that normalise each row. Tiers receive the dims that a row runs along."""

import math
from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.dtypes import FLOATS, INEXACT, REALS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.reduction import Dims
from opplugin.meta.tensor import Tensor, empty

_IMPLICIT_DIM = "Implicit dimension choice has been deprecated; pass dim=X"


def _like_input(input: Tensor, *arguments: Any, warning: str | None = None) -> Call:
    result = empty(input.shape, input.dtype, input.strides)
    return Call(input.dtype, (result,), (input, *arguments), in_place=InPlace.FIRST, warning=warning)


def softmax(input: Tensor, dim: int | None, dtype: Any) -> Call:
    input = input if dtype is None else input.to(dtypes.as_dtype(dtype))
    chosen = checks.wrap_dim(int(input.ndim not in (0, 1, 3)) if dim is None else dim, input.ndim)
    checks.supported(input.dtype, FLOATS)
    return _like_input(
        input, (chosen,) if input.shape else (), warning=_IMPLICIT_DIM if dim is None else None
    )


def trailing_dims(
    input: Tensor, normalized_shape: Any, too_few: type[Exception], **parameters: Tensor | None
) -> Dims:
    sizes = normalized_shape if isinstance(normalized_shape, tuple) else (normalized_shape,)
    shape = [checks.integer("normalized_shape", size) for size in sizes]
    if not shape:
        raise RuntimeError("Expected normalized_shape to be at least 1-dimensional, but it is empty")
    for name, parameter in parameters.items():
        if parameter is not None and parameter.shape != sizes:
            raise RuntimeError(
                f"Expected {name} to be of same shape as normalized_shape, "
                f"but got {name} of shape {list(parameter.shape)} and normalized_shape = {shape}"
            )
    if input.shape[-len(shape) :] != sizes:
        raise (too_few if input.ndim < len(shape) else RuntimeError)(
            f"Given normalized_shape={shape}, expected an input whose shape ends with it, "
            f"but got input of size {list(input.shape)}"
        )
    return tuple(range(input.ndim - len(shape), input.ndim))


def check_parameter_dtypes(input: Tensor, *parameters: Tensor | None) -> DType:
    """The dtype that parameters share: the input's, or float32 beside a half input."""
    given = {parameter.dtype for parameter in parameters if parameter is not None}
    if not (given <= {input.dtype} or given == {input.dtype.compute}):
        raise RuntimeError(
            f"mixed dtype: expected the parameters to be {input.dtype}, like the input, "
            f"but got {' and '.join(sorted(dtype.name for dtype in given))}"
        )
    checks.supported(input.dtype, FLOATS)
    return given.pop() if given else input.dtype


def layer_norm(
    input: Tensor, normalized_shape: Any, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Call:
    dims = trailing_dims(input, normalized_shape, RuntimeError, weight=weight, bias=bias)
    check_parameter_dtypes(input, weight, bias)
    return _like_input(input, dims, weight, bias, checks.real("eps", eps))


def rms_norm(input: Tensor, normalized_shape: Any, weight: Tensor | None, eps: float | None) -> Call:
    dims = trailing_dims(input, normalized_shape, ValueError, weight=weight)
    compute = checks.supported(input.dtype, INEXACT).compute
    if weight is not None and not compute.is_complex:
        checks.supported(weight.dtype, REALS)
    eps = float(np.finfo(compute.numpy).eps) if eps is None else eps
    return _like_input(input, dims, weight and weight.to(compute), checks.real("eps", eps))


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Call:
    if input.ndim < 2:
        raise RuntimeError(f"Expected at least 2 dimensions for input tensor but received {input.ndim}")
    if checks.integer("num_groups", num_groups) <= 0:
        raise RuntimeError(f"Expected num groups to be greater than 0, got {num_groups}")
    batch, channels, *spatial = input.shape
    if batch * channels // num_groups * math.prod(spatial) == 1:
        raise ValueError(f"Expected more than 1 value per group, got input size {list(input.shape)}")
    if channels % num_groups:
        raise RuntimeError(
            "Expected number of channels in input to be divisible by num_groups, "
            f"but got input of shape {list(input.shape)} and num_groups={num_groups}"
        )
    for name, parameter in ("weight", weight), ("bias", bias):
        if parameter is not None and parameter.shape != (channels,):
            raise RuntimeError(
                f"Expected {name} to be a vector of size equal to the number of channels in input, "
                f"but got {name} of shape {list(parameter.shape)} and input of shape {list(input.shape)}"
            )
    check_parameter_dtypes(input, weight, bias)
    return _like_input(input, num_groups, weight, bias, checks.real("eps", eps))
