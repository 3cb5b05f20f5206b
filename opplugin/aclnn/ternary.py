"""APIs of three operands."""

from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.l0 import ternary as l0
from opplugin.l0.binary import maximum, minimum
from opplugin.meta.tensor import Tensor

plan_pointwise(l0.where, "aclnnSWhere")
plan_pointwise(l0.lerp, "aclnnLerp", "aclnnLerps")
plan_pointwise(l0.addcmul, "aclnnAddcmul")
plan_pointwise(l0.addcdiv, "aclnnAddcdiv")


@api("aclnnClamp", "aclnnClampTensor")
def clamp(executor: Executor, out: Tensor, input: Tensor, lower: Tensor | None, upper: Tensor | None) -> None:
    raised = input if lower is None else maximum(input, lower)
    executor.store(out, raised if upper is None else minimum(raised, upper), name="ClipByValueV2")
