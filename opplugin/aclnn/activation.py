"""APIs of the activations."""

import math

from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.l0 import activation as l0
from opplugin.meta.tensor import Tensor

plan_pointwise(l0.relu, "aclnnRelu")
plan_pointwise(l0.leaky_relu, "aclnnLeakyRelu")
plan_pointwise(l0.elu, "aclnnElu")
plan_pointwise(l0.silu, "aclnnSilu")
plan_pointwise(l0.softplus, "aclnnSoftplus")
plan_pointwise(l0.logsigmoid, "aclnnLogSigmoid")


@api("aclnnGelu", "aclnnGeluV2")
def gelu(executor: Executor, out: Tensor, input: Tensor, approximate: str) -> None:
    executor.store(out, (l0.gelu_tanh if approximate == "tanh" else l0.gelu)(input))


@api("aclnnHardtanh")
def hardtanh(executor: Executor, out: Tensor, input: Tensor, min_val: float, max_val: float) -> None:
    if math.isnan(min_val) or math.isnan(max_val):  # the formula would ignore such a limit
        input = executor.constant(math.nan, out.dtype)
    low, high = executor.constant(min_val, out.dtype), executor.constant(max_val, out.dtype)
    executor.store(out, l0.hardtanh(input, low, high))
