"""Each loss for one element."""

from opplugin.l0.op_types import elementwise
from opplugin.runtime.lang import Value


@elementwise("MseLoss")
def mse_loss(x: Value, target: Value) -> Value:
    return (x - target) ** 2


@elementwise("Mul")
def weighted(loss: Value, weight: Value) -> Value:
    return loss * weight
