"""Operators of two operands, which broadcast and promote together."""

from __future__ import annotations

from opplugin.dtypes import ALL, FLOATS, INEXACT, INTEGRAL, REALS
from opplugin.meta import binary as meta
from opplugin.meta.pointwise import pointwise
from opplugin.meta.promotion import Promote
from opplugin.meta.schema import Overloads, by_operand
from opplugin.ops.declare import Array, Operand, in_place, operator

__all__ = [
    "add",
    "add_",
    "atan2",
    "atan2_",
    "bitwise_and",
    "bitwise_and_",
    "bitwise_or",
    "bitwise_or_",
    "bitwise_xor",
    "bitwise_xor_",
    "div",
    "div_",
    "eq",
    "eq_",
    "floor_divide",
    "floor_divide_",
    "fmax",
    "fmin",
    "fmod",
    "fmod_",
    "ge",
    "ge_",
    "gt",
    "gt_",
    "hypot",
    "hypot_",
    "le",
    "le_",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_and_",
    "logical_or",
    "logical_or_",
    "logical_xor",
    "logical_xor_",
    "lt",
    "lt_",
    "maximum",
    "minimum",
    "mul",
    "mul_",
    "ne",
    "ne_",
    "pow",
    "pow_",
    "remainder",
    "remainder_",
    "sub",
    "sub_",
    "xlogy",
    "xlogy_",
]

_DIV_NAMES = "aclnnDiv", "aclnnDivs", "aclnnDivMod", "aclnnDivMods"
_DIV_APIS = Overloads(_DIV_NAMES, lambda _, other, mode: _DIV_NAMES[other.is_number + 2 * (mode is not None)])


def _by_either(tensors: str, second: str, first: str) -> Overloads:
    """One API for two arrays, one for a number in second place, and one for a number in first place."""
    return Overloads(
        (tensors, second, first), lambda x, y: second if y.is_number else first if x.is_number else tensors
    )


@operator(meta.add, by_operand(1, "aclnnAdd", "aclnnAdds"))
def add(input: Operand, other: Operand, *, alpha: Operand = 1, out: Array | None = None) -> Array:
    """`input + alpha * other`."""


@operator(meta.sub, by_operand(1, "aclnnSub", "aclnnSubs"))
def sub(input: Operand, other: Operand, *, alpha: Operand = 1, out: Array | None = None) -> Array:
    """`input - alpha * other`."""


@operator(meta.mul, by_operand(1, "aclnnMul", "aclnnMuls"))
def mul(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`input * other`."""


@operator(meta.div, _DIV_APIS)
def div(
    input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Array | None = None
) -> Array:
    """`input / other`, in floats; or in the operands' dtype, rounded by "trunc" or "floor"."""


@operator(meta.floor_divide, by_operand(1, "aclnnFloorDivide", "aclnnFloorDivides"))
def floor_divide(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`input / other`, rounded down. An integer divisor of zero is an error."""


@operator(
    pointwise(accepted=meta.ORDERED),
    _by_either("aclnnRemainderTensorTensor", "aclnnRemainderTensorScalar", "aclnnRemainderScalarTensor"),
)
def remainder(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """What a division rounded down leaves over; it has the sign of `other`."""


@operator(pointwise(accepted=meta.ORDERED), by_operand(1, "aclnnFmodTensor", "aclnnFmodScalar"))
def fmod(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """What a division rounded toward zero leaves over; it has the sign of `input`."""


@operator(meta.pow, _by_either("aclnnPowTensorTensor", "aclnnPowTensorScalar", "aclnnPowScalarTensor"))
def pow(input: Operand, exponent: Operand, *, out: Array | None = None) -> Array:
    """`input ** exponent`."""


@operator(meta.extreme(smallest=True), "aclnnMinimum")
def minimum(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """The smaller of each pair of elements; NaN if either is NaN."""


@operator(meta.extreme(smallest=False), "aclnnMaximum")
def maximum(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """The larger of each pair of elements; NaN if either is NaN."""


@operator(meta.extreme(smallest=True), "aclnnFmin")
def fmin(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """The smaller of each pair of elements; NaN only if both are NaN."""


@operator(meta.extreme(smallest=False), "aclnnFmax")
def fmax(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """The larger of each pair of elements; NaN only if both are NaN."""


@operator(pointwise(Promote.INT_TO_FLOAT, FLOATS), "aclnnAtan2")
def atan2(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """The angle of the point whose y is `input` and whose x is `other`, from -pi to pi."""


@operator(pointwise(accepted=FLOATS), "aclnnHypot")
def hypot(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`sqrt(input**2 + other**2)`, without overflow."""


@operator(pointwise(accepted=INEXACT), "aclnnLogAddExp")
def logaddexp(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`log(exp(input) + exp(other))`, without overflow."""


@operator(pointwise(accepted=FLOATS), "aclnnLogAddExp2")
def logaddexp2(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`log2(2**input + 2**other)`, without overflow."""


@operator(
    pointwise(Promote.INT_TO_FLOAT, FLOATS),
    _by_either("aclnnXLogYTensor", "aclnnXLogYScalarOther", "aclnnXLogYScalarSelf"),
)
def xlogy(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`input * log(other)`, but 0 where `input` is 0 and `other` is not NaN."""


@operator(meta.comparison(ALL), by_operand(1, "aclnnEqTensor", "aclnnEqScalar"))
def eq(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether `input == other`."""


@operator(meta.comparison(ALL), by_operand(1, "aclnnNeTensor", "aclnnNeScalar"))
def ne(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether `input != other`."""


@operator(meta.comparison(REALS), by_operand(1, "aclnnLtTensor", "aclnnLtScalar"))
def lt(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether `input < other`."""


@operator(meta.comparison(REALS), by_operand(1, "aclnnLeTensor", "aclnnLeScalar"))
def le(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether `input <= other`."""


@operator(meta.comparison(REALS), by_operand(1, "aclnnGtTensor", "aclnnGtScalar"))
def gt(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether `input > other`."""


@operator(meta.comparison(REALS), by_operand(1, "aclnnGeTensor", "aclnnGeScalar"))
def ge(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether `input >= other`."""


@operator(meta.logical, "aclnnLogicalAnd")
def logical_and(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether both elements are nonzero."""


@operator(meta.logical, "aclnnLogicalOr")
def logical_or(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether either element is nonzero."""


@operator(meta.logical, "aclnnLogicalXor")
def logical_xor(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """Whether exactly one of the two elements is nonzero."""


@operator(pointwise(accepted=INTEGRAL), by_operand(1, "aclnnBitwiseAndTensor", "aclnnBitwiseAndScalar"))
def bitwise_and(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`input & other`, for integers and bools."""


@operator(pointwise(accepted=INTEGRAL), by_operand(1, "aclnnBitwiseOrTensor", "aclnnBitwiseOrScalar"))
def bitwise_or(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`input | other`, for integers and bools."""


@operator(pointwise(accepted=INTEGRAL), by_operand(1, "aclnnBitwiseXorTensor", "aclnnBitwiseXorScalar"))
def bitwise_xor(input: Operand, other: Operand, *, out: Array | None = None) -> Array:
    """`input ^ other`, for integers and bools."""


add_ = in_place(add)
sub_ = in_place(sub)
mul_ = in_place(mul)
div_ = in_place(div)
floor_divide_ = in_place(floor_divide)
remainder_ = in_place(remainder)
fmod_ = in_place(fmod)
pow_ = in_place(pow)
atan2_ = in_place(atan2)
hypot_ = in_place(hypot)
xlogy_ = in_place(xlogy)
eq_ = in_place(eq)
ne_ = in_place(ne)
lt_ = in_place(lt)
le_ = in_place(le)
gt_ = in_place(gt)
ge_ = in_place(ge)
logical_and_ = in_place(logical_and)
logical_or_ = in_place(logical_or)
logical_xor_ = in_place(logical_xor)
bitwise_and_ = in_place(bitwise_and)
bitwise_or_ = in_place(bitwise_or)
bitwise_xor_ = in_place(bitwise_xor)
