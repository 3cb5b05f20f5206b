"""Each loss for one element."""

from opplugin.l0 import vmath
from opplugin.l0.op_types import elementwise
from opplugin.runtime.lang import Value, cast, select


@elementwise("MseLoss")
def mse_loss(x: Value, target: Value) -> Value:
    return (x - target) ** 2


@elementwise("LpLoss")
def l1_loss(x: Value, target: Value) -> Value:
    return abs(x - target)


@elementwise("SmoothL1LossV2", cost=2)
def smooth_l1_loss(x: Value, target: Value, beta: Value) -> Value:
    gap = abs(x - target)
    return select(gap < beta, 0.5 * gap * gap / beta, gap - 0.5 * beta)


@elementwise("HuberLoss")
def huber_loss(x: Value, target: Value, delta: Value) -> Value:
    gap = abs(x - target)
    capped = min(gap, delta)
    return capped * (gap - 0.5 * capped)


@elementwise("SigmoidCrossEntropyWithLogitsV2", cost=8)
def logistic_loss(x: Value, target: Value, pos_weight: Value = 1.0) -> Value:
    emphasis = 1.0 + (pos_weight - 1.0) * target
    return (1.0 - target) * x + emphasis * vmath.logaddexp(-x, cast(0, x))


@elementwise("NLLLoss")
def unless_ignored(x: Value, target: int, ignore_index: int) -> Value:
    return select(target == ignore_index, cast(0, x), x)


@elementwise("CrossEntropyLoss")
def smoothed(x: Value, spread: Value, share: Value, share_each: Value) -> Value:
    """A `share` of `x` gives way to a `share_each` of what is spread over every class."""
    return (1.0 - share) * x + share_each * spread
