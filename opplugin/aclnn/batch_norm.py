"""Normalisation of each channel: its statistics, a factor for it, and one pass that applies them."""

import math

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import batch_norm as l0
from opplugin.l0.binary import add, mul
from opplugin.l0.expression import Expression
from opplugin.l0.reduction import reduce_mean, reduce_var
from opplugin.l0.unary import rsqrt
from opplugin.meta.tensor import Tensor, empty


@api("aclnnBatchNorm")
def batch_norm(
    executor: Executor,
    out: Tensor,
    saved_mean: Tensor,
    saved_rstd: Tensor,
    next_mean: Tensor,
    next_var: Tensor,
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> None:
    if not out.size:
        return
    dtype, spatial = input.dtype.compute, range(2, input.ndim)
    vector, count = empty(input.shape[1:2], dtype), input.size // input.shape[1]

    def per_channel(tensor: Tensor) -> Tensor:
        return tensor.to(dtype).unsqueeze(0, *spatial)

    def number(value: float) -> Tensor:
        return executor.constant(value, dtype)

    mean, var = running_mean, running_var
    if training:
        mean, var, dims = executor.temporary(vector), executor.temporary(vector), (0, *spatial)
        executor.reduce([mean], reduce_mean, (input,), dims, [count], "BNTrainingReduce")
        executor.reduce(
            [var], reduce_var, (input, per_channel(mean)), dims, [count, count], "BNTrainingReduce"
        )
    rstd, scale = rsqrt(add(var.to(dtype), number(eps))), executor.temporary(vector)
    outputs = [scale]
    values: list[Expression] = [rstd if weight is None else mul(rstd, weight.to(dtype))]
    if training:
        outputs += saved_mean, saved_rstd
        values += mean, rstd
    if next_mean.size:
        kept, unbiased = number(1 - momentum), count / (count - 1) if count > 1 else math.nan
        outputs += next_mean, next_var
        values += (
            l0.moved(running_mean.to(dtype), kept, mean, number(momentum)),
            l0.moved(running_var.to(dtype), kept, var, number(momentum * unbiased)),
        )
    executor.store(outputs, *values, name="BNTrainingUpdate" if training else "Rsqrt")
    shift = number(0.0) if bias is None else per_channel(bias)
    executor.store(out, l0.normalised(input, per_channel(mean), per_channel(scale), shift))
