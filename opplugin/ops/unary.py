"""Operators of one array, element by element."""

from __future__ import annotations

from opplugin.dtypes import FLOATS, INTEGERS, INTEGRAL, NUMBERS, REALS
from opplugin.meta import unary as meta
from opplugin.meta.pointwise import pointwise
from opplugin.meta.promotion import Promote
from opplugin.ops.declare import Array, Operand, in_place, operator

__all__ = [
    "abs", "abs_", "acos", "acos_", "asin", "asin_", "atan", "atan_", "bitwise_not", "bitwise_not_", "ceil",
    "ceil_", "cos", "cos_", "cosh", "cosh_", "erf", "erf_", "exp", "exp2", "exp2_", "exp_", "expm1", "expm1_",
    "floor", "floor_", "isfinite", "isinf", "isnan", "log", "log1p", "log1p_", "log2", "log2_", "log10",
    "log10_", "log_", "logical_not", "logical_not_", "nan_to_num", "nan_to_num_", "neg", "neg_", "reciprocal",
    "reciprocal_", "round", "round_", "rsqrt", "rsqrt_", "sigmoid", "sigmoid_", "sign", "sign_", "sin",
    "sin_", "sinh", "sinh_", "sqrt", "sqrt_", "square", "square_", "tan", "tan_", "tanh", "tanh_", "trunc",
    "trunc_",
]  # fmt: skip

_TO_FLOAT = pointwise(Promote.INT_TO_FLOAT)
_TO_BOOL = pointwise(Promote.TO_BOOL)
_ROUNDING = meta.same_dtype(INTEGERS | FLOATS)


@operator(meta.absolute, "aclnnAbs")
def abs(input: Array, *, out: Array | None = None) -> Array:
    """The absolute value of each element; for a complex one, its real magnitude."""


@operator(meta.same_dtype(NUMBERS), "aclnnNeg")
def neg(input: Array, *, out: Array | None = None) -> Array:
    """Each element with its sign changed. Integers wrap."""


@operator(meta.same_dtype(REALS), "aclnnSign")
def sign(input: Array, *, out: Array | None = None) -> Array:
    """-1, 0 or 1, by each element's sign; 0 for NaN."""


@operator(_TO_FLOAT, "aclnnReciprocal")
def reciprocal(input: Array, *, out: Array | None = None) -> Array:
    """`1 / input`."""


@operator(meta.square, "aclnnSquare")
def square(input: Array, *, out: Array | None = None) -> Array:
    """`input * input`."""


@operator(_TO_FLOAT, "aclnnSqrt")
def sqrt(input: Array, *, out: Array | None = None) -> Array:
    """The square root of each element."""


@operator(_TO_FLOAT, "aclnnRsqrt")
def rsqrt(input: Array, *, out: Array | None = None) -> Array:
    """`1 / sqrt(input)`."""


@operator(_TO_FLOAT, "aclnnExp")
def exp(input: Array, *, out: Array | None = None) -> Array:
    """`e ** input`."""


@operator(_TO_FLOAT, "aclnnExp2")
def exp2(input: Array, *, out: Array | None = None) -> Array:
    """`2 ** input`."""


@operator(_TO_FLOAT, "aclnnExpm1")
def expm1(input: Array, *, out: Array | None = None) -> Array:
    """`exp(input) - 1`, accurate near zero."""


@operator(_TO_FLOAT, "aclnnLog")
def log(input: Array, *, out: Array | None = None) -> Array:
    """The natural logarithm of each element."""


@operator(_TO_FLOAT, "aclnnLog2")
def log2(input: Array, *, out: Array | None = None) -> Array:
    """The logarithm of each element, to base 2."""


@operator(_TO_FLOAT, "aclnnLog10")
def log10(input: Array, *, out: Array | None = None) -> Array:
    """The logarithm of each element, to base 10."""


@operator(_TO_FLOAT, "aclnnLog1p")
def log1p(input: Array, *, out: Array | None = None) -> Array:
    """`log(1 + input)`, accurate near zero."""


@operator(_TO_FLOAT, "aclnnSin")
def sin(input: Array, *, out: Array | None = None) -> Array:
    """The sine of each element, an angle in radians."""


@operator(_TO_FLOAT, "aclnnCos")
def cos(input: Array, *, out: Array | None = None) -> Array:
    """The cosine of each element, an angle in radians."""


@operator(_TO_FLOAT, "aclnnTan")
def tan(input: Array, *, out: Array | None = None) -> Array:
    """The tangent of each element, an angle in radians."""


@operator(_TO_FLOAT, "aclnnAsin")
def asin(input: Array, *, out: Array | None = None) -> Array:
    """The inverse sine of each element, from -pi / 2 to pi / 2."""


@operator(_TO_FLOAT, "aclnnAcos")
def acos(input: Array, *, out: Array | None = None) -> Array:
    """The inverse cosine of each element, from 0 to pi."""


@operator(_TO_FLOAT, "aclnnAtan")
def atan(input: Array, *, out: Array | None = None) -> Array:
    """The inverse tangent of each element, from -pi / 2 to pi / 2."""


@operator(_TO_FLOAT, "aclnnSinh")
def sinh(input: Array, *, out: Array | None = None) -> Array:
    """The hyperbolic sine of each element."""


@operator(_TO_FLOAT, "aclnnCosh")
def cosh(input: Array, *, out: Array | None = None) -> Array:
    """The hyperbolic cosine of each element."""


@operator(_TO_FLOAT, "aclnnTanh")
def tanh(input: Array, *, out: Array | None = None) -> Array:
    """The hyperbolic tangent of each element."""


@operator(pointwise(Promote.INT_TO_FLOAT, FLOATS), "aclnnErf")
def erf(input: Array, *, out: Array | None = None) -> Array:
    """The error function of each element."""


@operator(_TO_FLOAT, "aclnnSigmoid")
def sigmoid(input: Array, *, out: Array | None = None) -> Array:
    """`1 / (1 + exp(-input))`."""


@operator(_ROUNDING, "aclnnFloor")
def floor(input: Array, *, out: Array | None = None) -> Array:
    """Each element rounded down to a whole number."""


@operator(_ROUNDING, "aclnnCeil")
def ceil(input: Array, *, out: Array | None = None) -> Array:
    """Each element rounded up to a whole number."""


@operator(meta.round, meta.ROUND_APIS)
def round(input: Array, *, decimals: int = 0, out: Array | None = None) -> Array:
    """Each element rounded to the nearest multiple of `10 ** -decimals`, ties to even."""


@operator(_ROUNDING, "aclnnTrunc")
def trunc(input: Array, *, out: Array | None = None) -> Array:
    """Each element rounded toward zero to a whole number."""


@operator(_TO_BOOL, "aclnnIsNan")
def isnan(input: Array, *, out: Array | None = None) -> Array:
    """Whether each element, or either part of a complex one, is NaN."""


@operator(_TO_BOOL, "aclnnIsInf")
def isinf(input: Array, *, out: Array | None = None) -> Array:
    """Whether each element, or either part of a complex one, is infinite."""


@operator(_TO_BOOL, "aclnnIsFinite")
def isfinite(input: Array, *, out: Array | None = None) -> Array:
    """Whether each element is neither infinite nor NaN."""


@operator(meta.nan_to_num, "aclnnNanToNum")
def nan_to_num(
    input: Array,
    nan: Operand | None = 0.0,
    posinf: Operand | None = None,
    neginf: Operand | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """Each NaN and infinity replaced by a number: by default, zero and the dtype's finite extremes."""


@operator(_TO_BOOL, "aclnnLogicalNot")
def logical_not(input: Array, *, out: Array | None = None) -> Array:
    """Whether each element is zero."""


@operator(meta.same_dtype(INTEGRAL), "aclnnBitwiseNot")
def bitwise_not(input: Array, *, out: Array | None = None) -> Array:
    """Each integer with its bits flipped; for bools, `logical_not`."""


abs_ = in_place(abs, meta.absolute_in_place)
neg_ = in_place(neg)
sign_ = in_place(sign)
reciprocal_ = in_place(reciprocal)
square_ = in_place(square)
sqrt_ = in_place(sqrt)
rsqrt_ = in_place(rsqrt)
exp_ = in_place(exp)
exp2_ = in_place(exp2)
expm1_ = in_place(expm1)
log_ = in_place(log)
log2_ = in_place(log2)
log10_ = in_place(log10)
log1p_ = in_place(log1p)
sin_ = in_place(sin)
cos_ = in_place(cos)
tan_ = in_place(tan)
asin_ = in_place(asin)
acos_ = in_place(acos)
atan_ = in_place(atan)
sinh_ = in_place(sinh)
cosh_ = in_place(cosh)
tanh_ = in_place(tanh)
erf_ = in_place(erf)
sigmoid_ = in_place(sigmoid)
floor_ = in_place(floor)
ceil_ = in_place(ceil)
round_ = in_place(round)
trunc_ = in_place(trunc)
nan_to_num_ = in_place(nan_to_num)
logical_not_ = in_place(logical_not)
bitwise_not_ = in_place(bitwise_not)
