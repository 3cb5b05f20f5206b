"""APIs of the losses. None makes an array of losses only to reduce it."""

import functools
import math
from collections.abc import Callable

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.aclnn.normalization import launch_rows, log_normaliser
from opplugin.dtypes import INT64
from opplugin.l0 import loss as l0
from opplugin.l0.binary import mul
from opplugin.l0.expression import Check, Expression, Node, converted, source
from opplugin.l0.indexing import gather, is_out_of_range
from opplugin.l0.normalization import centred
from opplugin.l0.op_types import OpType, Reduction
from opplugin.l0.reduction import reduce_mean, reduce_sum, weighted_mean
from opplugin.l0.unary import neg
from opplugin.meta.checks import broadcast_shapes
from opplugin.meta.loss import class_dim, raise_bad_target
from opplugin.meta.tensor import Tensor, replaced

_CROSS_ENTROPY = OpType("CrossEntropyLoss")


def _weighted(loss: Expression, weight: Expression | None) -> Expression:
    return loss if weight is None else mul(loss, weight)


def _total(
    terms: Expression, reduction: str, count: float, shares: Expression | None
) -> tuple[Reduction, tuple[Expression, ...], list[float]]:
    """The op, values and parameters of a sum or a mean: over `count`, or over `sum(shares) / count`."""
    if reduction == "sum":
        return reduce_sum, (converted(terms, INT64) if terms.dtype.is_integer else terms,), []
    return (reduce_mean, (terms,), [count]) if shares is None else (weighted_mean, (terms, shares), [count])


def _reduce_loss(
    executor: Executor,
    name: str,
    out: Tensor,
    terms: Expression,
    reduction: str,
    count: float,
    shares: Expression | None = None,
) -> None:
    if reduction == "none":
        executor.store(out, terms, name=name)
    else:
        op, values, parameters = _total(terms, reduction, count, shares)
        executor.reduce([out], op, values, parameters=parameters, name=name)


def _count(input: Tensor, target: Tensor) -> int:
    return math.prod(broadcast_shapes(input.shape, target.shape))


def _plan_distance(name: str, formula: Callable[..., Node]) -> None:
    """Register a loss whose weighted mean divides by the sum of the weights."""

    @api(name)
    def plan(
        executor: Executor, out: Tensor, input: Tensor, target: Tensor, reduction: str, weight: Tensor | None
    ) -> None:
        loss, count = formula(input, target, dtype=input.dtype.real), float(_count(input, target))
        terms: Expression = loss
        if weight is not None:
            if loss.dtype is not weight.dtype:
                terms = converted(loss, weight.dtype.compute)
            terms = mul(terms, weight)
            count /= weight.size or 1  # PyTorch sums the weights before they are broadcast
        _reduce_loss(executor, loss.op.name, out, terms, reduction, count, weight)


_plan_distance("aclnnMseLoss", l0.mse_loss)
_plan_distance("aclnnL1Loss", l0.l1_loss)


@api("aclnnSmoothL1Loss")
def smooth_l1_loss(
    executor: Executor, out: Tensor, input: Tensor, target: Tensor, reduction: str, beta: float
) -> None:
    loss = l0.smooth_l1_loss(input, target, executor.constant(beta, input.dtype.compute))
    _reduce_loss(executor, loss.op.name, out, loss, reduction, _count(input, target))


@api("aclnnHuberLoss")
def huber_loss(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    target: Tensor,
    reduction: str,
    delta: float,
    weight: Tensor | None,
) -> None:
    loss = l0.huber_loss(input, target, executor.constant(delta, input.dtype.compute))
    _reduce_loss(executor, loss.op.name, out, _weighted(loss, weight), reduction, _count(input, target))


@api("aclnnBinaryCrossEntropyWithLogits")
def binary_cross_entropy_with_logits(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    target: Tensor,
    reduction: str,
    weight: Tensor | None,
    pos_weight: Tensor | None,
) -> None:
    loss = l0.logistic_loss(input, target, *([pos_weight] if pos_weight else []))
    _reduce_loss(executor, loss.op.name, out, _weighted(loss, weight), reduction, input.size)


class Targets:
    """Class indices, with an axis of size 1 where the input has its classes."""

    def __init__(
        self, executor: Executor, input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
    ) -> None:
        dim, slot = class_dim(input.ndim), target.slot
        classes, self._executor = input.shape[dim], executor
        self._target = target if target.ndim == input.ndim else target.unsqueeze(dim)
        self._ignored = executor.constant(ignore_index)
        invalid = self.counted(is_out_of_range(self._target, executor.constant(classes)))
        self.check = Check(invalid, functools.partial(_raise_bad_target, slot, classes, ignore_index))
        self.chosen = self.counted(self._target)
        self.scores = self._picked(input, dim)
        """The input at each target's class; at class 0 for an ignored one."""
        self.weights = None if weight is None else self._picked(_along_classes(weight, input), dim)
        one = executor.constant(1.0, input.dtype.compute)
        self.shares = self.counted(self.weights or one)
        """What each target adds to the divisor of a mean."""

    def counted(self, x: Expression) -> Node:
        return l0.unless_ignored(x, self._target, self._ignored)

    def checked(self, losses: Expression) -> Node:
        return self.counted(losses).unless(*self.check)

    def _picked(self, tensor: Tensor, dim: int) -> Expression:
        if not tensor.shape[dim]:  # every target is ignored or refused, and there is no class 0 to read
            return self._executor.constant(0.0, tensor.dtype)
        firsts = source(tensor, replaced(tensor.shape, dim, 1), replaced(tensor.strides, dim, 0))
        return gather(firsts, self.chosen, self._executor.constant(tensor.strides[dim]))


def _raise_bad_target(slot: int, classes: int, ignore_index: int, *objects: object) -> None:
    raise_bad_target(objects[slot - 1], classes, ignore_index)


def _along_classes(weight: Tensor, input: Tensor) -> Tensor:
    return weight.unsqueeze(*[dim for dim in range(input.ndim) if dim != class_dim(input.ndim)])


def for_each_row(out: Tensor, input: Tensor, reduction: str) -> Tensor:
    return out.unsqueeze(class_dim(input.ndim)) if reduction == "none" else out


@api("aclnnNLLLoss")
def nll_loss(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: str,
    ignore_index: int,
) -> None:
    targets = Targets(executor, input, target, weight, ignore_index)
    losses = targets.checked(_weighted(neg(targets.scores), targets.weights))
    out = for_each_row(out, input, reduction)
    _reduce_loss(executor, losses.op.name, out, losses, reduction, 1, targets.shares)


@api("aclnnCrossEntropyLoss")
def cross_entropy(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: str,
    ignore_index: int,
    smoothing: float,
) -> None:
    rows = launch_rows(executor, _CROSS_ENTROPY, input, (class_dim(input.ndim),))
    x, class_weights = rows.read(input), weight and _along_classes(weight, input)
    normaliser = log_normaliser(rows, x)
    surprises = _weighted(neg(centred(x, *normaliser)), class_weights)

    def smoothed(own: Expression, spread: Expression) -> Node:
        shares = smoothing, smoothing / (rows.length or 1)
        return l0.smoothed(own, spread, *[executor.constant(share, input.dtype.compute) for share in shares])

    losses: Expression
    if target.dtype.is_float:
        one = executor.constant(1.0, input.dtype.compute)
        terms = mul(surprises, smoothed(target, one) if smoothing else target)
        (losses,), count, shares = rows.statistics(reduce_sum, terms), rows.count if rows.length else 0, None
    else:
        targets = Targets(executor, input, target, weight, ignore_index)
        losses = _weighted(neg(centred(targets.scores, *normaliser)), targets.weights)
        if smoothing:
            losses = smoothed(losses, *rows.statistics(reduce_sum, surprises))
        losses, count, shares = targets.checked(losses), 1, targets.shares
    if reduction == "none":
        rows.store(for_each_row(out, input, reduction), losses)
    else:
        rows.total(out, *_total(losses, reduction, count, shares))
