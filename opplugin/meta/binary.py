"""Operators of two operands."""

from collections.abc import Callable

from opplugin.dtypes import ALL, BOOL, FLOAT32, FLOAT64, FLOATS, INTEGERS, NUMBERS, REALS, UINT64, DTypes
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import bound, broadcast_result, is_out_of_range, pointwise
from opplugin.meta.promotion import Promote, result_type
from opplugin.meta.tensor import Scalar, Tensor

ORDERED = INTEGERS | FLOATS
"""What a rounding division takes."""
ZERO_DIVISION = "ZeroDivisionError: an integer was divided by zero"

_promoted = pointwise()
_in_floats = pointwise(Promote.INT_TO_FLOAT)
_ordered = pointwise(accepted=ORDERED)


def coefficient(name: str, value: Tensor) -> Scalar:
    if value.scalar is None:
        raise TypeError(f"argument '{name}' must be a number, not an array of shape {list(value.shape)}")
    return value.scalar


def unrounded(operand: Tensor) -> Tensor:
    """A scalar in half arithmetic keeps float32's precision and range."""
    return operand if operand.scalar is None else operand.to(operand.dtype.compute)


def add(input: Tensor, other: Tensor, alpha: Tensor) -> Call:
    """The tiers get None for an `alpha` of 1."""
    call = _promoted(input, other)
    dtype, given = call.dtype, alpha.dtype
    is_one = coefficient("alpha", alpha).notable() == 1
    if given is BOOL and dtype is not BOOL:
        raise RuntimeError("Boolean alpha only supported for Boolean results")
    if given.is_inexact and not dtype.is_inexact:
        raise RuntimeError("For integral input tensors, argument alpha must not be a floating point number")
    if given.is_complex and not dtype.is_complex:
        raise RuntimeError("For non-complex input tensors, argument alpha must not be a complex number")
    call.arguments += (None if is_one else checks.fill_value(alpha, dtype),)
    return call


def sub(input: Tensor, other: Tensor, alpha: Tensor) -> Call:
    if BOOL in (input.dtype, other.dtype):
        raise RuntimeError("Subtraction with a bool is not supported; use logical_xor or logical_not instead")
    return add(input, other, alpha)


def _with_unrounded_scalars(call: Call) -> Call:
    if call.dtype.is_half:
        call.arguments = tuple(map(unrounded, call.arguments))
    return call


def mul(input: Tensor, other: Tensor) -> Call:
    return _with_unrounded_scalars(_promoted(input, other))


def floor_divide(input: Tensor, other: Tensor) -> Call:
    return _with_unrounded_scalars(_ordered(input, other))


def div(input: Tensor, other: Tensor, rounding_mode: str | None) -> Call:
    if rounding_mode is None:
        call = _with_unrounded_scalars(_in_floats(input, other))
    elif isinstance(rounding_mode, str):
        rounding_mode = checks.choice("rounding_mode", rounding_mode, ("trunc", "floor"), RuntimeError)
        call = floor_divide(input, other)
    else:
        raise TypeError(f"argument 'rounding_mode' must be a str or None, not {type(rounding_mode).__name__}")
    call.arguments += (rounding_mode,)
    return call


def pow(input: Tensor, exponent: Tensor) -> Call:
    """The tiers also get the exponent's value if it is a notable number, and otherwise None."""
    call, notable = _promoted(input, exponent), None
    checks.supported(call.dtype, ALL if exponent.is_number else NUMBERS)
    if exponent.scalar is not None and exponent.is_number:
        if not call.dtype.is_inexact and not exponent.scalar.fits(UINT64):
            raise RuntimeError("Integers to negative integer powers are not allowed")
        if call.dtype is not FLOAT32:
            checks.fill_value(exponent, call.dtype)
        notable = exponent.scalar.notable()
    call.arguments += (notable,)
    return call


def extreme(smallest: bool) -> Callable[[Tensor, Tensor], Call]:
    """`minimum` or `maximum`: each operand is a limit on the other."""

    def infer(input: Tensor, other: Tensor) -> Call:
        dtype = checks.supported(result_type((input, other)), REALS)
        first, second = bound(input, dtype, smallest), bound(other, dtype, smallest)
        result = broadcast_result((input, other), dtype)
        return Call(
            dtype, (result,), (first or second, second or first), casts_out=True, in_place=InPlace.ANY
        )

    return infer


def comparison(accepted: DTypes) -> Callable[[Tensor, Tensor], Call]:
    promoted = pointwise(Promote.TO_BOOL, accepted)

    def infer(input: Tensor, other: Tensor) -> Call:
        call = promoted(input, other)
        # A scalar beyond the dtype's range compares with every value as it does with 0 or 1.
        if is_out_of_range(other, call.dtype):
            call.arguments = input.to(BOOL), other.to(FLOAT64)
        elif is_out_of_range(input, call.dtype):
            call.arguments = input.to(FLOAT64), other.to(BOOL)
        return call

    return infer


def logical(input: Tensor, other: Tensor) -> Call:
    call = _promoted(input.to(BOOL), other.to(BOOL))
    call.dtype = result_type((input, other))
    return call
