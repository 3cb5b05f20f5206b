"""The meaning that all pointwise operators share: broadcasting, promotion and the result's layout."""

from collections.abc import Callable, Sequence
from typing import Any

from opplugin import dtypes
from opplugin.dtypes import BOOL, DType, DTypes
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.promotion import Promote, result_type, to_float
from opplugin.meta.tensor import Shape, Tensor, empty


def broadcast_shape(operands: Sequence[Tensor]) -> Shape:
    shape = operands[0].shape
    for operand in operands:
        if operand.shape != shape:
            shape = checks.broadcast_shapes(shape, operand.shape)
    return shape


def broadcast_result(operands: Sequence[Tensor], dtype: DType) -> Tensor:
    """A result of the broadcast shape, laid out like the first operand that fills it."""
    shape = broadcast_shape(operands)
    for operand in operands:
        if operand.shape == shape and 0 not in operand.strides:
            return empty(shape, dtype, operand.strides)
    return empty(shape, dtype)


def pointwise(promote: Promote = Promote.DEFAULT, accepted: DTypes = dtypes.ALL) -> Callable[..., Call]:
    """The meta function of an operator whose tensors all promote together. Attributes pass through."""

    def infer(*arguments: Any) -> Call:
        operands = [argument for argument in arguments if type(argument) is Tensor]
        given = result_type(operands)
        dtype = checks.supported(to_float(given) if promote is Promote.INT_TO_FLOAT else given, accepted)
        result = (
            BOOL
            if promote is Promote.TO_BOOL
            else dtype.real
            if promote is Promote.COMPLEX_TO_REAL
            else dtype
        )
        read = tuple([argument.to(dtype) if type(argument) is Tensor else argument for argument in arguments])
        return Call(given, (broadcast_result(operands, result),), read, casts_out=True, in_place=InPlace.ANY)

    return infer


def is_out_of_range(operand: Tensor, dtype: DType) -> bool:
    """Whether an integer scalar is too large or too small for an integer dtype."""
    return (
        operand.scalar is not None
        and dtype.is_integer
        and (operand.stored.max > dtype.max or operand.stored.min < dtype.min)
        and not operand.scalar.fits(dtype)
    )


def bound(operand: Tensor, dtype: DType, is_upper: bool) -> Tensor | None:
    """An upper or lower limit on values, read as `dtype`; None if it lies beyond all of them.

    An integer scalar counts by its true value, where PyTorch would wrap it.
    """
    if not is_out_of_range(operand, dtype):
        return operand.to(dtype)
    assert operand.scalar is not None
    if (operand.scalar.value > 0) != is_upper:
        raise RuntimeError(f"the result would be {operand.scalar.value}, which {dtype} cannot hold")
    return None
