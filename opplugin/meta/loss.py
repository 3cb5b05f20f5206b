"""Losses: a value for each element, then the `reduction` "none", "mean" or "sum"."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from opplugin.dtypes import FLOATS, INT64, NUMBERS, REALS, UINT8, DType, DTypes
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import broadcast_result, broadcast_shape
from opplugin.meta.promotion import promote_types
from opplugin.meta.reduction import reduced
from opplugin.meta.tensor import Tensor, empty

REDUCTIONS = ("none", "mean", "sum")


def loss_result(operands: Sequence[Tensor], reduction: str, dtype: DType) -> Tensor:
    if reduction == "none":
        return broadcast_result(operands, dtype)
    broadcast_shape(operands)
    return empty((), dtype)


def shape_warning(input: Tensor, target: Tensor) -> str | None:
    if input.shape == target.shape:
        return None
    return (
        f"Using a target size ({list(target.shape)}) that is different to the input size "
        f"({list(input.shape)}). This will likely lead to incorrect results due to broadcasting. "
        "Please ensure they have the same size."
    )


def _with_weight(dtype: DType, input: Tensor, weight: Tensor | None, accepted: DTypes = FLOATS) -> DType:
    if weight is None:
        return dtype
    if weight.shape != input.shape:
        raise ValueError(f"weight has shape {list(weight.shape)}, but input has {list(input.shape)}")
    return checks.supported(promote_types(dtype, weight.dtype), accepted)


def _by_element(
    input: Tensor, target: Tensor, reduction: str, dtype: DType, result: DType, *others: Any
) -> Call:
    """A loss that reads the input and the target as `dtype`."""
    reduction = checks.choice("reduction", reduction, REDUCTIONS)
    return Call(
        dtype,
        (loss_result((input, target), reduction, result),),
        (input.to(dtype), target.to(dtype), reduction, *others),
        casts_out=True,
        in_place=InPlace.ANY if reduction == "none" else InPlace.NEVER,
        warning=shape_warning(input, target),
    )


def _common_float(input: Tensor, target: Tensor) -> DType:
    return checks.supported(promote_types(input.dtype, target.dtype), FLOATS)


def mse_loss(input: Tensor, target: Tensor, reduction: str, weight: Tensor | None) -> Call:
    dtype = _with_weight(_common_float(input, target), input, weight)
    return _by_element(input, target, reduction, dtype, dtype, weight and weight.to(dtype))


def l1_loss(input: Tensor, target: Tensor, reduction: str, weight: Tensor | None) -> Call:
    reduction = checks.choice("reduction", reduction, REDUCTIONS)
    dtype = promote_types(checks.supported(input.dtype, NUMBERS), checks.supported(target.dtype, NUMBERS))
    if reduction == "mean" and dtype.is_integer:
        raise RuntimeError(f"a mean needs a floating point or complex dtype, but got {dtype}")
    terms = _with_weight(dtype.real, input, weight, REALS)
    result = INT64 if reduction == "sum" and terms.is_integer else terms
    return _by_element(input, target, reduction, dtype, result, weight and weight.to(terms))


def smooth_l1_loss(input: Tensor, target: Tensor, reduction: str, beta: float) -> Call:
    if not checks.real("beta", beta) >= 0:
        raise RuntimeError(f"does not support negative values for beta, but got {beta}")
    dtype = _common_float(input, target)
    return _by_element(input, target, reduction, dtype, dtype, float(beta))


def huber_loss(input: Tensor, target: Tensor, reduction: str, delta: float, weight: Tensor | None) -> Call:
    if not checks.real("delta", delta) > 0:
        raise RuntimeError(f"does not support non-positive values for delta, but got {delta}")
    result = _with_weight(checks.supported(input.dtype, FLOATS), input, weight)
    dtype = promote_types(result, _common_float(input, target))
    return _by_element(input, target, reduction, dtype, result, float(delta), weight and weight.to(dtype))


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, pos_weight: Tensor | None
) -> Call:
    if target.shape != input.shape:
        raise ValueError(
            f"Target size ({list(target.shape)}) must be the same as input size ({list(input.shape)})"
        )
    dtype = promote_types(checks.supported(input.dtype, FLOATS), checks.supported(target.dtype, FLOATS))
    for name, factor in ("weight", weight), ("pos_weight", pos_weight):
        if factor is not None:
            checks.supported(factor.dtype, REALS)
            if broadcast_shape((input, factor)) != input.shape:
                raise RuntimeError(
                    f"{name} of shape {list(factor.shape)} does not broadcast to {list(input.shape)}"
                )
    factors = [factor and factor.to(dtype.compute) for factor in (weight, pos_weight)]
    return _by_element(input, target, reduction, dtype, target.dtype, *factors)


def class_dim(rank: int) -> int:
    return int(rank > 1)


def raise_bad_target(target: Any, classes: int, ignore_index: int) -> NoReturn:
    """Name the first target that is no class. Each tier finds out that there is one."""
    target = np.asarray(target, np.int64)
    first = target[((target < 0) | (target >= classes)) & (target != ignore_index)].flat[0]
    raise IndexError(f"Target {first} is out of bounds for {classes} classes")


def _by_row(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, dtype: DType, *others: Any
) -> Call:
    """A loss with one value for all the classes of a sample."""
    reduction, dim = checks.choice("reduction", reduction, REDUCTIONS), class_dim(input.ndim)
    if weight is not None and weight.shape != (input.shape[dim],):
        raise RuntimeError(
            f"weight tensor should be defined either for all {input.shape[dim]} classes or no classes, "
            f"but got weight tensor of shape {list(weight.shape)}"
        )
    result = reduced(input, (dim,), False, dtype) if reduction == "none" else empty((), dtype)
    return Call(dtype, (result,), (input.to(dtype), target, weight and weight.to(dtype), reduction, *others))


def _check_class_indices(input: Tensor, target: Tensor) -> None:
    if not input.shape:
        raise ValueError("Expected 1 or more dimensions (got 0)")
    if input.ndim > 1 and target.shape[:1] != input.shape[:1]:
        raise ValueError(
            f"Expected input batch_size ({input.shape[0]}) to match the target's, "
            f"but the target has shape {list(target.shape)}"
        )
    if input.ndim == 1 and target.ndim == 1 and target.size != 1:
        raise ValueError(f"For 1D input, 1D target must have size 1, but got target size: {target.size}")
    expected = input.shape[:1] + input.shape[2:] if input.ndim > 1 else (1,)[: target.ndim]
    if target.shape != expected:
        raise RuntimeError(f"Expected target size {list(expected)}, got {list(target.shape)}")
    if target.dtype not in (INT64, UINT8):
        raise RuntimeError(f"expected target dtype to be int64 or uint8, but got {target.dtype}")


def _ignore_index(value: int) -> int:
    if not INT64.min <= checks.integer("ignore_index", value) <= INT64.max:
        raise ValueError(f"ignore_index {value} does not fit 64 bits")
    return value


def nll_loss(input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str) -> Call:
    _check_class_indices(input, target)
    dtype = checks.supported(input.dtype, FLOATS)
    if weight is not None and weight.dtype is not dtype:
        raise RuntimeError(f"expected weight to be {dtype}, like the input, but got {weight.dtype}")
    return _by_row(input, target.to(INT64), weight, reduction, dtype, _ignore_index(ignore_index))


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    label_smoothing: float,
) -> Call:
    """Tiers tell probabilities from class indices by the target's dtype."""
    if not checks.real("label_smoothing", label_smoothing) <= 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {label_smoothing}")
    smoothing = max(float(label_smoothing), 0.0)  # PyTorch lets a negative one mean none
    if not input.shape:
        raise IndexError("Expected the input to have a dimension of classes, but it has no dimensions")
    if target.shape != input.shape:
        call = nll_loss(input, target, weight, ignore_index, reduction)
        call.arguments += (smoothing,)
        return call
    if not target.dtype.is_float:
        raise RuntimeError(
            f"Expected floating point type for target with class probabilities, got {target.dtype}"
        )
    if _ignore_index(ignore_index) >= 0:
        raise RuntimeError("ignore_index is not supported for floating point target")
    dtype = promote_types(checks.supported(input.dtype, FLOATS), target.dtype)
    dtype = dtype if weight is None else checks.supported(promote_types(dtype, weight.dtype), FLOATS)
    return _by_row(input, target.to(dtype), weight, reduction, dtype, ignore_index, smoothing)
