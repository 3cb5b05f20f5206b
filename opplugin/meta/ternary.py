"""Operators of three operands."""

from opplugin.dtypes import BOOL, INEXACT, NUMBERS, REALS, UINT8, DType
from opplugin.meta import checks
from opplugin.meta.binary import ORDERED, coefficient
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import bound, broadcast_result, is_out_of_range, pointwise
from opplugin.meta.promotion import result_type
from opplugin.meta.tensor import Tensor

_numbers = pointwise(accepted=NUMBERS)
_inexact = pointwise(accepted=INEXACT)


def where(condition: Tensor, input: Tensor, other: Tensor) -> Call:
    if condition.dtype not in (BOOL, UINT8):
        raise RuntimeError(f"expected condition to be a boolean tensor, but got dtype {condition.dtype}")
    dtype = result_type((input, other))
    choices = [
        checks.fill_value(choice, dtype) if choice.is_number and not dtype.is_half else choice.to(dtype)
        for choice in (input, other)
    ]
    return Call(
        dtype,
        (broadcast_result((condition, input, other), dtype),),
        (condition.to(BOOL), *choices),
        in_place=InPlace.ANY,
        warning=None if condition.dtype is BOOL else "a uint8 condition is deprecated in where; use bool",
    )


def are_numbers(*limits: Tensor | None) -> bool:
    return all(limit is None or limit.is_number for limit in limits)


def _limit(limit: Tensor | None, dtype: DType, is_upper: bool) -> Tensor | None:
    if limit is None:
        return None
    if limit.is_number and dtype.is_float:
        return checks.fill_value(limit, dtype)
    return bound(limit, dtype, is_upper)


def _is_above(operand: Tensor | None, dtype: DType) -> bool:
    """Whether an integer scalar is larger than any value of a dtype."""
    return bool(operand and operand.scalar and is_out_of_range(operand, dtype) and operand.scalar.value > 0)


def clamp(input: Tensor, min: Tensor | None, max: Tensor | None) -> Call:
    """The tiers get None for a limit that can have no effect."""
    operands = [operand for operand in (input, min, max) if operand is not None]
    if len(operands) == 1:
        raise RuntimeError("At least one of 'min' or 'max' must not be None")
    by_numbers = are_numbers(min, max)
    dtype = checks.supported(result_type(operands), ORDERED if by_numbers or (min and max) else REALS)
    # A scalar that the dtype cannot hold is harmless if a limit is sure to replace it.
    upper = _limit(max, dtype, is_upper=True)
    lower = upper if upper and _is_above(min, dtype) else _limit(min, dtype, is_upper=False)
    is_above = _is_above(input, dtype)
    nearest = upper if is_above else lower
    values = bound(input, dtype, is_above if nearest else not is_above) or nearest
    result = broadcast_result(operands, dtype)
    return Call(dtype, (result,), (values, lower, upper), casts_out=not by_numbers, in_place=InPlace.ANY)


def _scaled(call: Call, factor: Tensor) -> Call:
    call.arguments += (checks.fill_value(factor, call.dtype.compute),)
    return call


def lerp(input: Tensor, end: Tensor, weight: Tensor) -> Call:
    for name, operand in (("end", end), ("weight", weight if weight.shape else input)):
        if operand.dtype is not input.dtype:
            raise RuntimeError(f"expected dtype {input.dtype} for `{name}` but got dtype {operand.dtype}")
    return _scaled(_inexact(input, end), weight) if weight.is_number else _inexact(input, end, weight)


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor) -> Call:
    coefficient("value", value)
    return _scaled(_numbers(input, tensor1, tensor2), value)


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Tensor) -> Call:
    if not (tensor1.dtype.is_inexact or tensor2.dtype.is_inexact):
        raise RuntimeError("Integer division with addcdiv is not supported; convert tensor1 to floats")
    return addcmul(input, tensor1, tensor2, value)
