"""Losses: a value for each element, then the `reduction` "none", "mean" or "sum"."""

from collections.abc import Sequence

from opplugin.dtypes import FLOATS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import broadcast_result, broadcast_shape
from opplugin.meta.promotion import promote_types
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


def mse_loss(input: Tensor, target: Tensor, reduction: str, weight: Tensor | None) -> Call:
    reduction = checks.choice("reduction", reduction, REDUCTIONS)
    dtype = checks.supported(promote_types(input.dtype, target.dtype), FLOATS)
    if weight is not None:
        if weight.shape != input.shape:
            raise ValueError(f"weight has shape {list(weight.shape)}, but input has {list(input.shape)}")
        dtype = checks.supported(promote_types(dtype, weight.dtype), FLOATS)
    return Call(
        dtype,
        (loss_result((input, target), reduction, dtype),),
        (input.to(dtype), target.to(dtype), reduction, weight and weight.to(dtype)),
        casts_out=True,
        in_place=InPlace.ANY if reduction == "none" else InPlace.NEVER,
        warning=shape_warning(input, target),
    )
