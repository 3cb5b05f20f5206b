"""APIs of one array."""

from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.l0 import unary as l0
from opplugin.meta.tensor import Tensor
from opplugin.meta.unary import decimal_scale

plan_pointwise(l0.absolute, "aclnnAbs")
plan_pointwise(l0.neg, "aclnnNeg")
plan_pointwise(l0.sign, "aclnnSign")
plan_pointwise(l0.reciprocal, "aclnnReciprocal")
plan_pointwise(l0.square, "aclnnSquare")
plan_pointwise(l0.sqrt, "aclnnSqrt")
plan_pointwise(l0.rsqrt, "aclnnRsqrt")
plan_pointwise(l0.exp, "aclnnExp")
plan_pointwise(l0.exp2, "aclnnExp2")
plan_pointwise(l0.expm1, "aclnnExpm1")
plan_pointwise(l0.log, "aclnnLog")
plan_pointwise(l0.log2, "aclnnLog2")
plan_pointwise(l0.log10, "aclnnLog10")
plan_pointwise(l0.log1p, "aclnnLog1p")
plan_pointwise(l0.sin, "aclnnSin")
plan_pointwise(l0.cos, "aclnnCos")
plan_pointwise(l0.tan, "aclnnTan")
plan_pointwise(l0.asin, "aclnnAsin")
plan_pointwise(l0.acos, "aclnnAcos")
plan_pointwise(l0.atan, "aclnnAtan")
plan_pointwise(l0.sinh, "aclnnSinh")
plan_pointwise(l0.cosh, "aclnnCosh")
plan_pointwise(l0.tanh, "aclnnTanh")
plan_pointwise(l0.erf, "aclnnErf")
plan_pointwise(l0.sigmoid, "aclnnSigmoid")
plan_pointwise(l0.floor, "aclnnFloor")
plan_pointwise(l0.ceil, "aclnnCeil")
plan_pointwise(l0.trunc, "aclnnTrunc")
plan_pointwise(l0.isnan, "aclnnIsNan")
plan_pointwise(l0.isinf, "aclnnIsInf")
plan_pointwise(l0.isfinite, "aclnnIsFinite")
plan_pointwise(l0.logical_not, "aclnnLogicalNot")
plan_pointwise(l0.bitwise_not, "aclnnBitwiseNot")


@api("aclnnRound", "aclnnRoundDecimals")
def round_(executor: Executor, out: Tensor, input: Tensor, decimals: int) -> None:
    if decimals == 0:
        executor.store(out, l0.round_to_whole(input))
    else:
        op = l0.round_to_fraction if decimals > 0 else l0.round_to_multiple
        executor.store(out, op(input, executor.constant(decimal_scale(decimals), input.dtype.compute)))


@api("aclnnNanToNum")
def nan_to_num(executor: Executor, out: Tensor, input: Tensor, *replacements: Tensor | None) -> None:
    real = input.dtype.real
    if not real.is_float:
        executor.store(out, input, name=l0.nan_to_num.name)
        return
    defaults = 0.0, real.max, real.min
    numbers = [
        given or executor.constant(default, real)
        for given, default in zip(replacements, defaults, strict=True)
    ]
    saturates = input.dtype.is_float and replacements[1:] == (None, None)
    executor.store(out, (l0.saturate if saturates else l0.nan_to_num)(input, *numbers))
