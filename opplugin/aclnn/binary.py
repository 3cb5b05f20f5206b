"""APIs of two operands."""

import functools
from typing import Any, NoReturn

from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.l0 import binary as l0
from opplugin.l0 import division, power
from opplugin.meta.binary import ZERO_DIVISION
from opplugin.meta.tensor import Tensor

plan_pointwise(l0.mul, "aclnnMul", "aclnnMuls")
plan_pointwise(l0.minimum, "aclnnMinimum")
plan_pointwise(l0.maximum, "aclnnMaximum")
plan_pointwise(l0.fmin, "aclnnFmin")
plan_pointwise(l0.fmax, "aclnnFmax")
plan_pointwise(l0.atan2, "aclnnAtan2")
plan_pointwise(l0.hypot, "aclnnHypot")
plan_pointwise(l0.logaddexp, "aclnnLogAddExp")
plan_pointwise(l0.logaddexp2, "aclnnLogAddExp2")
plan_pointwise(l0.xlogy, "aclnnXLogYTensor", "aclnnXLogYScalarOther", "aclnnXLogYScalarSelf")
plan_pointwise(l0.eq, "aclnnEqTensor", "aclnnEqScalar")
plan_pointwise(l0.ne, "aclnnNeTensor", "aclnnNeScalar")
plan_pointwise(l0.lt, "aclnnLtTensor", "aclnnLtScalar")
plan_pointwise(l0.le, "aclnnLeTensor", "aclnnLeScalar")
plan_pointwise(l0.gt, "aclnnGtTensor", "aclnnGtScalar")
plan_pointwise(l0.ge, "aclnnGeTensor", "aclnnGeScalar")
plan_pointwise(l0.logical_and, "aclnnLogicalAnd")
plan_pointwise(l0.logical_or, "aclnnLogicalOr")
plan_pointwise(l0.ne, "aclnnLogicalXor")
plan_pointwise(l0.bitwise_and, "aclnnBitwiseAndTensor", "aclnnBitwiseAndScalar")
plan_pointwise(l0.bitwise_or, "aclnnBitwiseOrTensor", "aclnnBitwiseOrScalar")
plan_pointwise(l0.bitwise_xor, "aclnnBitwiseXorTensor", "aclnnBitwiseXorScalar")


@api("aclnnAdd", "aclnnAdds")
def add(executor: Executor, out: Tensor, x: Tensor, y: Tensor, alpha: Tensor | None) -> None:
    executor.store(out, l0.add(x, y) if alpha is None else l0.add_scaled(x, y, alpha))


@api("aclnnSub", "aclnnSubs")
def sub(executor: Executor, out: Tensor, x: Tensor, y: Tensor, alpha: Tensor | None) -> None:
    executor.store(out, l0.sub(x, y) if alpha is None else l0.sub_scaled(x, y, alpha))


def _raise_zero_division(*_: Any) -> NoReturn:
    raise RuntimeError(ZERO_DIVISION)


def _divide(op: division.Division, executor: Executor, out: Tensor, x: Tensor, y: Tensor) -> None:
    node = op.of(out.dtype)(x, y, dtype=out.dtype)
    if out.dtype.is_integer and out.size:
        node.unless(division.is_zero(y), _raise_zero_division)
    executor.store(out, node)


api("aclnnFloorDivide", "aclnnFloorDivides")(functools.partial(_divide, division.floor_div))
api("aclnnFmodTensor", "aclnnFmodScalar")(functools.partial(_divide, division.mod))
api("aclnnRemainderTensorTensor", "aclnnRemainderTensorScalar", "aclnnRemainderScalarTensor")(
    functools.partial(_divide, division.floor_mod)
)


@api("aclnnDiv", "aclnnDivs", "aclnnDivMod", "aclnnDivMods")
def div(executor: Executor, out: Tensor, x: Tensor, y: Tensor, rounding_mode: str | None) -> None:
    if rounding_mode is None:
        executor.store(out, division.real_div(x, y, dtype=out.dtype))
    else:
        _divide(
            division.floor_div if rounding_mode == "floor" else division.truncate_div, executor, out, x, y
        )


@api("aclnnPowTensorTensor", "aclnnPowTensorScalar", "aclnnPowScalarTensor")
def pow(executor: Executor, out: Tensor, x: Tensor, y: Tensor, notable: float | None) -> None:
    executor.store(out, power.of(out.dtype)(x, y) if notable is None else power.BY_EXPONENT[notable](x))
