"""APIs of the losses. Each is one pass, with no array of per-element losses."""

import math

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import loss as l0
from opplugin.l0.expression import Node
from opplugin.l0.reduction import reduce_mean, reduce_sum, weighted_mean
from opplugin.meta.checks import broadcast_shapes
from opplugin.meta.tensor import Tensor


def reduce_loss(
    executor: Executor, out: Tensor, loss: Node, count: int, reduction: str, weight: Tensor | None
) -> None:
    name = loss.op.name
    terms = loss if weight is None else l0.weighted(loss, weight)
    if reduction == "none":
        executor.store(out, terms, name=name)
    elif reduction == "sum":
        executor.reduce([out], reduce_sum, (terms,), name=name)
    elif weight is None:
        executor.reduce([out], reduce_mean, (terms,), parameters=[count], name=name)
    else:
        repeats = count / (weight.size or 1)  # PyTorch divides by the weights' sum before they are broadcast
        executor.reduce([out], weighted_mean, (terms, weight), parameters=[repeats], name=name)


@api("aclnnMseLoss")
def mse_loss(
    executor: Executor, out: Tensor, input: Tensor, target: Tensor, reduction: str, weight: Tensor | None
) -> None:
    count = math.prod(broadcast_shapes(input.shape, target.shape))
    reduce_loss(executor, out, l0.mse_loss(input, target), count, reduction, weight)
